package files

import (
	"errors"
	"io"
	"os"
)

// A TempFile is gone once it is closed.
type TempFile struct {
	*os.File
	named bool
}

// CreateTemp returns an empty file under [os.TempDir]. Outside Windows it has no name, so nothing is left
// of it even if the process is killed.
func CreateTemp() (TempFile, error) {
	file, err := os.CreateTemp("", "deed-")
	if err != nil {
		return TempFile{}, err
	}
	return TempFile{file, os.Remove(file.Name()) != nil}, nil
}

// Close closes the file and removes it.
func (f TempFile) Close() error {
	err := f.File.Close()
	if f.named {
		err = errors.Join(err, os.Remove(f.Name()))
	}
	return err
}

// A Scratch is written at its end, and read anywhere.
type Scratch = interface {
	io.Writer
	io.ReaderAt
	io.Closer
}

// Temp is [CreateTemp] for the packages that know nothing of files.
func Temp() (Scratch, error) {
	file, err := CreateTemp()
	if err != nil {
		return nil, err
	}
	return file, nil
}
