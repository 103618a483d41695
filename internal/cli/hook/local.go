package hook

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/base/files"
	"github.com/deed/deed/internal/config"
)

// A Local is the data folder of a server for one developer. A hook starts the server when it finds
// none, and the server stops when the last hook that uses it is uninstalled.
type Local struct{ Dir string }

const (
	urlFile     = "hooks.url"
	installsDir = "installs" // has a file for each client's settings that use the server
	usePoll     = time.Second
)

// UserLocal returns the user's own folder. It lies in one that the built-in rules keep agents out of.
func UserLocal() (Local, error) {
	home, err := os.UserHomeDir()
	return Local{filepath.Join(home, ".deed", "local")}, err
}

// URL returns the address that the first installation chose, or "" if there was none.
func (l Local) URL() string {
	content, _ := os.ReadFile(filepath.Join(l.Dir, urlFile))
	return strings.TrimSpace(string(content))
}

// KeyFile returns where a client's agent key is kept.
func (l Local) KeyFile(d *Dialect) string { return filepath.Join(l.Dir, d.Name+".key") }

// LogFile returns where the server writes its log.
func (l Local) LogFile() string { return filepath.Join(l.Dir, "serve.log") }

// CanServe reports whether the folder's server may have a URL. It must be the one that the server
// has already or, if it has none, a free address on loopback.
func (l Local) CanServe(ctx context.Context, serverURL string) bool {
	if own := l.URL(); own != "" {
		return own == serverURL
	}
	address, err := loopbackAddress(serverURL)
	return err == nil && !listening(ctx, address)
}

func loopbackAddress(serverURL string) (string, error) {
	u, err := url.Parse(serverURL)
	if err != nil || u.Scheme != "http" || u.Port() == "" || u.Path != "" || !config.IsLoopback(u.Hostname()) {
		return "", fmt.Errorf("a local server needs a URL such as http://127.0.0.1:7433, not %q", serverURL)
	}
	return u.Host, nil
}

func listening(ctx context.Context, address string) bool {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// Register notes that the hooks in a settings file use the server, at a URL.
func (l Local) Register(settings, serverURL string) error {
	if err := os.MkdirAll(filepath.Join(l.Dir, installsDir), 0o700); err != nil {
		return err
	}
	return errors.Join(files.Replace(filepath.Join(l.Dir, urlFile), []byte(serverURL+"\n")), files.Replace(l.install(settings), nil))
}

// Unregister undoes [Local.Register], and reports whether that left the server with no user.
func (l Local) Unregister(settings string) (last bool, err error) {
	err = os.Remove(l.install(settings))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !l.used(), err
}

func (l Local) install(settings string) string {
	whole, _ := filepath.Abs(settings) // the file could not have been written without a current folder
	return filepath.Join(l.Dir, installsDir, digest(whole))
}

func (l Local) used() bool {
	entries, err := os.ReadDir(filepath.Join(l.Dir, installsDir))
	return len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist)
}

// AwaitDisuse returns when no hook uses the server. It also returns when the program or the config
// has changed, so that the next hook starts the server with the new one.
func (l Local) AwaitDisuse(ctx context.Context) {
	program, _ := os.Executable() // one that cannot be found never changes
	rules := filepath.Join(l.Dir, config.FileName)
	programTime, rulesTime := modified(program), modified(rules)
	for duration.Sleep(ctx, usePoll) {
		if !l.used() || !modified(program).Equal(programTime) || !modified(rules).Equal(rulesTime) {
			return
		}
	}
}

// modified returns the zero time for a missing file.
func modified(name string) time.Time {
	info, err := os.Stat(name)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Start returns once the server listens at a URL. If it does not yet, Start runs it as a process that
// outlives this one.
func (l Local) Start(ctx context.Context, serverURL string) error {
	address, err := loopbackAddress(serverURL)
	if err != nil || listening(ctx, address) {
		return err
	}
	lock := flock.New(filepath.Join(l.Dir, "start.lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return fmt.Errorf("start the local server: %w", err)
	}
	if listening(ctx, address) { // another hook started it meanwhile
		return nil
	}
	exited, err := l.spawn(address)
	if err != nil {
		return fmt.Errorf("start the local server: %w", err)
	}
	for !listening(ctx, address) {
		select {
		case <-exited:
			return fmt.Errorf("the local server did not start; %s says why", l.LogFile())
		case <-ctx.Done():
			return fmt.Errorf("the local server is slow to start; see %s", l.LogFile())
		case <-time.After(lockPoll):
		}
	}
	return nil
}

func (l Local) spawn(address string) (exited <-chan error, err error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(l.Dir)
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(l.LogFile(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	server := exec.Command(program, "hook", "serve", "--data", dir, "--listen", address)
	server.Dir = dir // so that it reads this folder's deed.yaml, and never a project's
	server.Env = append(server.Environ(), "DEED_DATABASE=")
	server.Stderr, server.SysProcAttr = log, detached()
	if err := server.Start(); err != nil {
		return nil, err
	}
	done := make(chan error, 1)
	go func() { done <- server.Wait() }()
	return done, nil
}
