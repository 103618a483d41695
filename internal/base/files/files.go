// Package files reads text files, and writes files that only their owner can read and that appear
// whole or not at all, even after a crash.
package files

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/deed/deed/internal/base/plaintext"
)

// Create writes a new file. If it exists already, the error is [os.ErrExist].
func Create(path string, content []byte) error { return write(path, os.Link, all(content)) }

// Replace writes a file in place of any that is there.
func Replace(path string, content []byte) error { return Stream(path, all(content)) }

// Stream is [Replace] for content that fill writes. If fill fails, nothing is changed.
func Stream(path string, fill func(io.Writer) error) error { return write(path, os.Rename, fill) }

// Append durably adds to the end of a file that exists. Unlike the others, it may leave a part of the
// content after a crash.
func Append(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close())
}

func all(content []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}
}

func write(path string, move func(from, to string) error, fill func(io.Writer) error) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		failure.Path = path
	}
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(fill(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := move(draft.Name(), path); err != nil {
		return err
	}
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Sync() // Windows cannot sync a folder
		folder.Close()
	}
	return nil
}

// ReadText returns a file of at most limit bytes, decoded as by [plaintext.Decode].
func ReadText(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > limit {
		return nil, fmt.Errorf("%s is %w", path, plaintext.TooLong(limit))
	}
	raw, err := io.ReadAll(io.LimitReader(f, limit+1)) // a pipe has no size
	if err != nil {
		return nil, err
	}
	if int64(len(raw)) > limit {
		return nil, fmt.Errorf("%s is %w", path, plaintext.TooLong(limit))
	}
	text, err := plaintext.Decode(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}
