package client_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
)

func TestAWaitingReportIsPrivateAndHoldsNoKey(t *testing.T) {
	key, dir := "deed_"+strings.Repeat("a1", 20), t.TempDir()
	reporter := client.NewReporter(client.New("http://127.0.0.1:1", key), dir)
	reporter.Claim(api.Claim{Output: client.Output("printed " + key)})
	if reporter.Close(t.Context()) == nil {
		t.Fatal("the report was delivered")
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	if len(files) != 1 {
		t.Fatalf("got the files %v", files)
	}
	if content, _ := os.ReadFile(files[0]); !strings.Contains(string(content), `"printed [redacted:deed_key]"`) {
		t.Errorf("the file holds %s", content)
	}
	if info, _ := os.Stat(files[0]); info.Mode() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the file's mode is %s", info.Mode())
	}
}
