package source_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/outcome/query"
	"github.com/deed/deed/internal/testing/testdb"
)

// stripe-mock holds each request against Stripe's OpenAPI description.
func TestStripeAcceptsOurRequests(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("stripe-mock"); err != nil {
		testdb.Missing(t, "stripe-mock")
	}
	mock := exec.CommandContext(t.Context(), "stripe-mock", "-http-addr", "127.0.0.1:0", "-https-addr", "127.0.0.1:0")
	output, err := mock.StdoutPipe()
	if err == nil {
		err = mock.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = mock.Wait() })
	var address []string
	for lines := bufio.NewScanner(output); address == nil && lines.Scan(); {
		address = regexp.MustCompile(`HTTP .*(127\.0\.0\.1:\d+)`).FindStringSubmatch(lines.Text())
	}
	if address == nil {
		t.Fatal("stripe-mock gave no address")
	}
	go io.Copy(io.Discard, output) //nolint:errcheck // it ends with the process

	set := open(t, `{"stripe": {"base_url": "http://`+address[1]+`", "key": "sk_test_123", "account": "acct_1"}}`, nil)
	if err := set.Ping(t.Context(), "s"); err != nil {
		t.Error(err)
	}
	const period = `"from": "2026-01-01T00:00:00Z", "to": "2026-02-01T00:00:00Z"`
	for object, c := range map[string]struct{ filters, expand string }{
		"refund":         {`"charge": "ch_1", "payment_intent": "pi_1"`, `"charge", "payment_intent", "balance_transaction"`},
		"payment_intent": {`"customer": "cus_1"`, `"customer", "latest_charge", "payment_method"`},
		"subscription":   {`"customer": "cus_1", "price": "price_1", "collection_method": "send_invoice"`, `"latest_invoice"`},
		"invoice":        {`"customer": "cus_1", "subscription": "sub_1", "status": "paid", "collection_method": "send_invoice"`, `"customer"`},
	} {
		for _, params := range []string{`"id": "x_1"`, c.filters, period} {
			got, err := read(t, set, fmt.Sprintf(`"object": %q, "include": [%s], "params": {%s}`, object, c.expand, params))
			if !strings.Contains(got, `"object":"`+object+`"`) {
				t.Errorf("%s by %s: %.100s (%v)", object, params, got, err)
			}
		}
	}
	if _, err := read(t, set, `"object": "refund", "params": {"colour": "red"}`); err == nil {
		t.Error("stripe-mock accepts anything, so this test proves nothing")
	}
}

func TestVendorFixtures(t *testing.T) {
	data := os.Getenv("DEED_DATA")
	if data == "" {
		t.Skip("DEED_DATA is not set")
	}
	fixture := func(path string) string {
		text, err := os.ReadFile(filepath.Join(data, path))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	for _, version := range []string{"2023-09", "2026-08"} {
		resources := query.Members(query.Members(jsontext.Value(fixture("stripe/fixtures3." + version + ".json")))["resources"])
		for _, object := range []string{"refund", "payment_intent", "subscription", "invoice"} {
			set := open(t, apis["stripe"].spec, reply(http.StatusOK, string(resources[object])))
			got, err := read(t, set, `"object": "`+object+`", "params": {"id": "x"}`)
			if err != nil || !strings.Contains(got, `"status":"`) || !strings.Contains(got, `"created":1`) {
				t.Errorf("%s of %s: %v", object, version, err)
			}
		}
	}
	// The fixtures are two pages of a longer search.
	page := func(name string) http.HandlerFunc {
		return reply(http.StatusOK, regexp.MustCompile(`"total": *\d+`).ReplaceAllString(fixture("hubspot/fixtures/search/contacts/"+name), `"total": 2`))
	}
	first, second := page("1-first-page.json"), page("2-second-page.json")
	set := open(t, apis["hubspot"].spec, inTurn(first, second, first, second))
	got, err := read(t, set, `"object": "contacts", "params": {"lastname": "x"}`)
	if records := query.Elements(jsontext.Value(got)); len(records) != 2 || query.Text(query.Members(records[0])["firstname"]) != "Johnnie" {
		t.Errorf("%s (%v)", got, err)
	}
}
