package client

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"iter"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// maxInMemory bounds the reports kept while the disk cannot be written.
const maxInMemory = 10_000

// StateDir returns the folder for what is kept on this machine for the client's server and key. It
// lies under DEED_STATE, or else ~/.local/state/deed, and may not exist yet.
func (c *Client) StateDir() string {
	root := os.Getenv("DEED_STATE")
	if root == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			home = os.TempDir()
		}
		root = filepath.Join(home, ".local", "state", "deed")
	}
	identity := sha256.Sum256([]byte(c.url + "\n" + c.key))
	return filepath.Join(root, hex.EncodeToString(identity[:8]))
}

// A report is a POST that has yet to arrive. Its key sorts by age.
type report struct {
	key, path string
	body      []byte
	file      string // empty unless it was read from disk
}

// A spool keeps each report in a file KEY.sealed: the path, a newline and the sealed body. The Python
// and TypeScript SDKs write the same files.
type spool struct {
	dir   string
	seals seals

	mu       sync.Mutex
	inMemory []report // those that could not be written
}

const (
	sealedSuffix = ".sealed"
	plainSuffix  = ".report" // as the first release wrote them
)

var errDamaged = errors.New("it is not a report")

func (s *spool) add(r report) {
	err := s.write(r)
	if err == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.inMemory) == maxInMemory {
		slog.Warn("deed: dropped a report, since the spool cannot be written", "error", err)
		return
	}
	slog.Warn("deed: keeping a report in memory, since the spool cannot be written", "error", err)
	s.inMemory = append(s.inMemory, r)
}

func (s *spool) write(r report) error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	file := filepath.Join(s.dir, r.key+sealedSuffix)
	content := slices.Concat([]byte(r.path+"\n"), s.seals.seal(r.path, r.body))
	if err := os.WriteFile(file+".partial", content, 0o600); err != nil {
		return err
	}
	return os.Rename(file+".partial", file)
}

// sync makes the waiting reports outlive a power cut. It is left until delivery fails, so that the
// caller who adds a report never waits for the disk.
func (s *spool) sync() {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		syncFile(filepath.Join(s.dir, entry.Name()), os.O_RDWR)
	}
	syncFile(s.dir, os.O_RDONLY)
}

func syncFile(name string, mode int) {
	if file, err := os.OpenFile(name, mode, 0); err == nil { // another process may have delivered it
		_ = file.Sync() // Windows cannot sync a folder
		file.Close()
	}
}

// all yields the reports on disk, oldest first, and then those in memory.
func (s *spool) all() iter.Seq[report] {
	return func(yield func(report) bool) {
		entries, _ := os.ReadDir(s.dir) // a missing folder is an empty one
		for _, entry := range entries {
			if r, ok := s.read(entry.Name()); ok && !yield(r) {
				return
			}
		}
		s.mu.Lock()
		inMemory := slices.Clone(s.inMemory)
		s.mu.Unlock()
		slices.Values(inMemory)(yield)
	}
}

func (s *spool) read(name string) (report, bool) {
	suffix := filepath.Ext(name)
	if suffix != sealedSuffix && suffix != plainSuffix {
		return report{}, false
	}
	r := report{key: strings.TrimSuffix(name, suffix), file: filepath.Join(s.dir, name)}
	content, err := os.ReadFile(r.file)
	if err != nil { // another process may have delivered it
		return report{}, false
	}
	path, body, _ := bytes.Cut(content, []byte("\n"))
	r.path, r.body = string(path), body
	if !strings.HasPrefix(r.path, "/v1/") {
		err = errDamaged
	} else if suffix == sealedSuffix {
		r.body, err = s.seals.open(r.path, body)
	}
	if errors.Is(err, errOtherKey) {
		slog.Warn("deed: a spooled report has to wait", "file", r.file, "error", err)
	} else if err != nil {
		slog.Warn("deed: a spooled report is damaged", "error", err, "kept", s.setAside(r))
	}
	return r, err == nil
}

func (s *spool) remove(r report) {
	os.Remove(r.file) // if it stays, sending it again changes nothing
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inMemory = slices.DeleteFunc(s.inMemory, func(kept report) bool { return kept.key == r.key })
}

// setAside takes a report out of the queue, and returns the file in which a person can find it.
func (s *spool) setAside(r report) string {
	kept := filepath.Join(s.dir, r.key+".refused")
	if os.Rename(r.file, kept) != nil {
		kept = ""
	}
	s.remove(r)
	return kept
}
