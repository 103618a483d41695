package testdb

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/deed/deed/internal/testing/loopback"
)

// PgBouncer returns a PostgreSQL database as it is reached through a pooler in transaction mode. The
// pooler uses its server connections again in the order last in, first out, so clients that take turns
// share one, and see whatever another left on it.
func PgBouncer(t testing.TB, db Database) Database {
	t.Helper()
	const program = "/usr/sbin/pgbouncer"
	if _, err := os.Stat(program); err != nil {
		Missing(t, program)
	}
	u, err := url.Parse(db.URL)
	if err != nil {
		t.Fatal(err)
	}
	address := loopback.Reserve(t)
	_, port, _ := net.SplitHostPort(address)

	server := fmt.Sprintf("host=%s port=%s user=%s", u.Hostname(), cmp.Or(u.Port(), "5432"), u.User.Username())
	if password, ok := u.User.Password(); ok {
		server += " password=" + password
	}
	config := fmt.Sprintf("[databases]\n* = %s\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %s\n"+
		"unix_socket_dir =\nauth_type = any\npool_mode = transaction\n", server, port)
	if os.Getuid() == 0 {
		config += "user = nobody\n" // it refuses to run as root
	}
	path := filepath.Join(t.TempDir(), "pgbouncer.ini")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	process := exec.Command(program, path)
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = process.Process.Kill()
		_ = process.Wait()
	})

	u.Host = address
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		conn, err := net.Dial("tcp", u.Host)
		if err == nil {
			conn.Close()
			break
		}
	}
	unprepared := *u
	options := u.Query()
	options.Set("default_query_exec_mode", "exec")
	unprepared.RawQuery = options.Encode()
	return Database{open(t, "pgx", unprepared.String()), u.String()}
}
