package cli_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/deed/deed/client"
	"github.com/deed/deed/internal/testing/prooftest"
)

func TestAFirstStartOnATerminalPrintsAKeyAndALink(t *testing.T) {
	t.Parallel()
	screen := prooftest.Must(os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0))
	defer screen.Close()
	prooftest.Must(0, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number := prooftest.Must(unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN))
	terminal := prooftest.Must(os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0))

	server := exec.Command("deed", "serve", "--listen", "127.0.0.1:0")
	server.Dir, server.Env, server.Stdout, server.Stderr = t.TempDir(), []string{"HOME=" + t.TempDir()}, terminal, terminal
	prooftest.Must(0, server.Start())
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()
	terminal.Close()

	var shown, key, url string
	for lines := bufio.NewScanner(screen); url == "" && lines.Scan(); {
		shown += lines.Text() + "\n"
		if _, after, ok := strings.Cut(lines.Text(), "DEED_KEY="); ok {
			key = after
		}
		_, url, _ = strings.Cut(lines.Text(), "listening on ")
	}
	if err := client.New(url, key).Do(t.Context(), "GET", "/v1/keys", nil, nil); err != nil || !strings.Contains(shown, "Console, by a link") {
		t.Errorf("%v, after\n%s", err, shown)
	}
}
