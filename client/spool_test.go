package client_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
)

// deliver returns the bodies that a reporter with a key sends from a folder, and the names that it leaves there.
func deliver(t *testing.T, key, dir string) (bodies, left []string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies = append(bodies, string(body))
		_, _ = io.WriteString(w, "{}")
	}))
	if err := client.NewReporter(client.New(server.URL, key), dir).Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	server.Close()
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		left = append(left, entry.Name())
	}
	return bodies, left
}

func TestWaitingReportsArePrivateAndHoldNoSecret(t *testing.T) {
	key, dir := "deed_"+strings.Repeat("a1", 20), t.TempDir()
	reporter := client.NewReporter(client.New("http://127.0.0.1:1", key), dir)
	reporter.Claim(api.Claim{Output: client.Output("swordfish " + key)})
	reporter.Report(t.Context(), "act_1", api.Result{Output: client.Output("swordfish " + key)})
	reporter.Message("run_1", api.MessageRequest{Text: "swordfish " + key})
	if reporter.Close(t.Context()) == nil {
		t.Fatal("the reports were delivered")
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, file := range files {
		if content, _ := os.ReadFile(file); strings.Contains(string(content), "swordfish") || strings.Contains(string(content), key) {
			t.Errorf("the file holds %q", content)
		}
		if info, _ := os.Stat(file); info.Mode() != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("the file's mode is %s", info.Mode())
		}
	}
	bodies, _ := deliver(t, key, dir)
	if len(files) != 3 || strings.Count(strings.Join(bodies, ""), `"swordfish [redacted:deed_key]"`) != 3 {
		t.Errorf("the files %q were delivered as %q", files, bodies)
	}
}

// The other SDKs open the same sealed file.
func TestAFolderThatOthersLeftIsDelivered(t *testing.T) {
	sealed, err := os.ReadFile("../sdk/testdata/claim.sealed")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for name, content := range map[string][]byte{
		"1.sealed": sealed, "2.sealed": sealed[:len(sealed)-1], "3.sealed": sealed[:14], "4.sealed": nil,
		"5.report": []byte("/v1/claims\n" + `{"tool":"plain"}`),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want := func(body, names string) {
		t.Helper()
		if bodies, left := deliver(t, "new key", dir); !slices.Equal(bodies, []string{body}) || strings.Join(left, " ") != names {
			t.Errorf("sent %q and left %q, want %s and %s", bodies, left, body, names)
		}
	}
	want(`{"tool":"plain"}`, "1.sealed 2.sealed 3.refused 4.refused")
	t.Setenv("DEED_OLD_KEY", "old key")
	want(`{"tool":"sealed","arguments":{"name":"Zoë"}}`, "2.refused 3.refused 4.refused")
}
