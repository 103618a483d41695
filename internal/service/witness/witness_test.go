package witness_test

import (
	"bufio"
	"crypto/ed25519"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/mod/sumdb/note"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/config/datadir"
	"github.com/deed/deed/internal/service/ledgercheck"
	"github.com/deed/deed/internal/service/witness"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/testing/loopback"
	"github.com/deed/deed/internal/testing/prooftest"
	"github.com/deed/deed/internal/testing/testdb"
)

func must[T any](value T, err error) T { return prooftest.Must(value, err) }

// fork returns another log that has the shop's key and first event, and then some others.
func fork(t *testing.T, shop *prooftest.Shop, events int) *ledger.Ledger {
	dir := datadir.Dir{Path: t.TempDir()}
	must(0, os.WriteFile(dir.KeyPath(), must(os.ReadFile(shop.Data.KeyPath())), 0o600))
	l := must(dir.Open(t.Context(), time.Now))
	t.Cleanup(func() { l.Close(); must(0, l.Store().Close()) })
	must(0, l.Append(t.Context(), func(tx *ledger.Tx) error {
		for range events {
			tx.Add(ledger.Draft{Stream: evidence.RevealStream, Body: evidence.Revealed{}})
		}
		return nil
	}))
	return l
}

func TestMirror(t *testing.T) {
	t.Parallel()
	shop := prooftest.Open(t, "", "")
	shop.Do(prooftest.Note("", "hello"), `{}`)
	latest := must(shop.Exporter().Checkpoint(t.Context()))
	path := filepath.Join(shop.Data.Path, "checkpoint")
	must(0, shop.Ledger().Await(t.Context(), ledger.AnyStream, func() (bool, error) {
		mirrored, err := witness.ReadMirror(path)
		return string(mirrored) == latest, err
	}))
	shop.Close()

	for _, events := range []int{1, 50} {
		mirror := witness.Mirror{Path: filepath.Join(t.TempDir(), "checkpoint"), Ledger: fork(t, shop, events)}
		must(0, os.WriteFile(mirror.Path, []byte(strings.ReplaceAll(latest, "\n", "\r\n")), 0o600))
		if err := mirror.Update(t.Context()); !errors.Is(err, witness.ErrRolledBack) || string(must(witness.ReadMirror(mirror.Path))) != latest {
			t.Errorf("a fork of %d events gives %v", events, err)
		}
		options := ledgercheck.Options{Keys: shop.Keys(), Since: map[string][]byte{"the mirror": []byte(latest)}}
		if _, err := ledgercheck.Verify(t.Context(), mirror.Ledger.Store(), options); err == nil {
			t.Errorf("a fork of %d events verifies against the mirror", events)
		}
		lost := must(mirror.AcceptRollback(t.Context(), "ada", "restored")).Lost
		must(0, mirror.Update(t.Context()))
		if summary := must(ledgercheck.Verify(t.Context(), mirror.Ledger.Store(), ledgercheck.Options{Keys: shop.Keys()})); len(summary.Rollbacks) != 1 || summary.Rollbacks[0] != lost {
			t.Errorf("lost %v, and the log admits to %v", lost, summary.Rollbacks)
		}
	}
}

func TestRevocationsOutlastAMirrorThatIsMovedAside(t *testing.T) {
	t.Parallel()
	shop := prooftest.Open(t, "", "")
	shop.Close()
	lost := witness.Mirror{Path: filepath.Join(t.TempDir(), "checkpoint"), Ledger: fork(t, shop, 1)}
	must(0, lost.Ledger.Append(t.Context(), func(tx *ledger.Tx) error {
		tx.Add(ledger.Draft{Stream: evidence.AgentStream("eve"), Body: evidence.AgentRevoked{Agent: "eve", By: "ada"}})
		return nil
	}))
	must(0, lost.Update(t.Context()))
	must(0, os.Remove(lost.Path))

	restored := witness.Mirror{Path: lost.Path, Ledger: fork(t, shop, 1)}
	must(0, restored.Update(t.Context()))
	if must(restored.Ledger.Store().Read(t.Context()).Agent("eve")).Revoked.IsZero() {
		t.Error("the agent is no longer stopped")
	}
}

// A litewitness is the real program, on loopback, with its key in an SSH agent of the test's own.
type litewitness struct{ url, key, db string }

func startWitness(t *testing.T) litewitness {
	for _, program := range []string{"litewitness", "witnessctl"} {
		if _, err := exec.LookPath(program); err != nil {
			testdb.Missing(t, program+"; go install filippo.io/torchwood/cmd/"+program+"@v0.6.1")
		}
	}
	dir := must(os.MkdirTemp("", "w")) // the path of a socket must be short
	t.Cleanup(func() { os.RemoveAll(dir) })
	public, private, _ := ed25519.GenerateKey(nil)
	keyring, socket := agent.NewKeyring(), must(net.Listen("unix", filepath.Join(dir, "agent")))
	must(0, keyring.Add(agent.AddedKey{PrivateKey: private}))
	t.Cleanup(func() { socket.Close() })
	go func() {
		if conn, err := socket.Accept(); err == nil {
			_ = agent.ServeAgent(keyring, conn) // it ends with the witness
		}
	}()

	address := loopback.Reserve(t) // it cannot be given port 0 and tell which it got
	w := litewitness{url: "http://" + address, db: filepath.Join(dir, "witness.db")}
	cmd := exec.CommandContext(t.Context(), "litewitness", "-name", "witness.test", "-db", w.db, "-listen", address,
		"-ssh-agent", socket.Addr().String(), "-key", ssh.FingerprintSHA256(must(ssh.NewPublicKey(public))))
	log := bufio.NewReader(must(cmd.StderrPipe()))
	must(0, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	for w.key == "" {
		if match := regexp.MustCompile(`vkey="?([^"\s]+)`).FindStringSubmatch(must(log.ReadString('\n'))); match != nil {
			w.key = match[1]
		}
	}
	go io.Copy(io.Discard, log) //nolint:errcheck // it ends with the witness
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil || time.Now().After(deadline) {
			must(conn, err).Close()
			return w
		}
	}
}

func (w litewitness) control(t *testing.T, verb string, args ...string) {
	if out, err := exec.Command("witnessctl", append([]string{verb, "-db", w.db}, args...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestRealWitness(t *testing.T) {
	t.Parallel()
	lite, shop := startWitness(t), prooftest.Open(t, "", "")
	verifier, origin := shop.Verifier(), shop.Ledger().Key().Name()
	verifier.Witnesses = []note.Verifier{must(evidence.ParseWitness(lite.key))}
	witnessed := func(id string) bool { return len(must(verifier.Packet(shop.Packet(id))).Witnesses) == 1 }
	cosign := func(l *ledger.Ledger) error {
		return must(witness.NewWitness(l, lite.url, lite.key)).Cosign(t.Context())
	}

	if err := cosign(shop.Ledger()); err == nil || !strings.Contains(err.Error(), shop.Ledger().Key().Public()) {
		t.Errorf("a witness that does not know the log gives %v", err)
	}
	lite.control(t, "add-log", "-origin", origin)
	lite.control(t, "add-key", "-origin", origin, "-key", shop.Ledger().Key().Public())
	first := shop.Do(prooftest.Note("", "first"), `{}`)
	must(0, cosign(shop.Ledger()))
	second := shop.Do(prooftest.Note("", "second"), `{}`)
	if !witnessed(first) || witnessed(second) {
		t.Errorf("only the first is cosigned, but witnessed are %v and %v", witnessed(first), witnessed(second))
	}
	cosigned := int(must(shop.Ledger().Store().Read(t.Context()).Cosigned())[0].Size)
	for _, events := range []int{1, cosigned - 1, 50} { // shorter, as long, and longer
		if err := cosign(fork(t, shop, events)); !errors.Is(err, witness.ErrRolledBack) {
			t.Errorf("a fork of %d events gives %v", events, err)
		}
	}

	// A witness that was ahead is asked again, in case it has been reset.
	behind := must(witness.NewWitness(fork(t, shop, 1), lite.url, lite.key))
	if err := behind.Cosign(t.Context()); !errors.Is(err, witness.ErrRolledBack) {
		t.Errorf("a log that is behind gives %v", err)
	}
	lite.control(t, "del-key", "-origin", origin, "-key", shop.Ledger().Key().Public())
	if err := behind.Cosign(t.Context()); err == nil || !strings.Contains(err.Error(), "have its operator add") {
		t.Errorf("the second time it gives %v", err)
	}

	// The server does it by itself, and goes on under a new key.
	lite.control(t, "add-key", "-origin", origin, "-key", must(shop.Ledger().Key().Prepare()).Public.String())
	must(0, shop.Ledger().Rotate(t.Context(), "ada"))
	must(ledgercheck.Verify(t.Context(), shop.Ledger().Store(), ledgercheck.Options{Keys: verifier.Keys}))
	shop.WriteConfig(prooftest.Config + `ledger: {witness_every: 50ms, witnesses: [{url: "` + lite.url + `", key: "` + lite.key + `"}]}`)
	shop.Restart()
	must(0, shop.Ledger().Await(t.Context(), ledger.AnyStream, func() (bool, error) { return witnessed(second), nil }))

	_, impostor, _ := note.GenerateKey(nil, "witness.test")
	verifier.Witnesses[0] = must(evidence.ParseWitness(impostor))
	if witnessed(second) {
		t.Error("another key with the same name is taken for the witness")
	}
}

func TestARevocationIsMirroredBeforeItIsAnswered(t *testing.T) {
	t.Parallel()
	shop := prooftest.Open(t, "", "")
	shop.Close()
	mirror := witness.Mirror{Path: filepath.Join(t.TempDir(), "checkpoint"), Ledger: fork(t, shop, 1)}
	must(0, mirror.Update(t.Context()))
	mirror.KeepAtOnce(slog.New(slog.DiscardHandler))
	must(0, mirror.Ledger.Append(t.Context(), func(tx *ledger.Tx) error {
		tx.Add(ledger.Draft{Stream: evidence.AgentStream("eve"), Body: evidence.AgentRevoked{Agent: "eve", By: "ada"}})
		return nil
	}))
	restored := witness.Mirror{Path: mirror.Path, Ledger: fork(t, shop, 1)}
	if got := must(restored.AcceptRollback(t.Context(), "ada", "restored")).Revocations; got != 1 {
		t.Errorf("%d revocations were made again", got)
	}
}
