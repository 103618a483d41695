package verify_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/archive"
	"github.com/deed/deed/internal/service/erasure"
	"github.com/deed/deed/internal/service/export"
	"github.com/deed/deed/internal/testing/prooftest"
	"github.com/deed/deed/internal/testing/servertest"
	"github.com/deed/deed/verify"
)

func archiveOf(t testing.TB, shop *prooftest.Shop, x export.Export) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := shop.Exporter().Archive(t.Context(), &out, x); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestArchiveOfAnyPeriodIsComplete(t *testing.T) {
	t.Parallel()
	servertest.EachStore(t, func(t *testing.T, database string) {
		shop := prooftest.Open(t, database, "")
		ids := shop.Live()
		must(erasure.Erase(t.Context(), shop.Ledger(), "admin", api.ErasureRequest{IDs: []string{ids["caused"]}}, false))
		all := must(shop.Ledger().Store().Read(t.Context()).Entries(0, 1000))
		times := []time.Time{{}, all[9].Time, all[len(all)/2].Time, all[len(all)-1].Time, all[len(all)-1].Time.Add(time.Hour)}
		for i, since := range times {
			for _, until := range append([]time.Time{{}}, times[i+1:]...) {
				x := export.Export{Since: since, Until: until, Withhold: i == 2}
				want := slices.DeleteFunc(slices.Clone(all), func(e evidence.Entry) bool {
					return e.Time.Before(since) || !until.IsZero() && !e.Time.Before(until)
				})
				r, err := shop.Verifier().Archive(bytes.NewReader(archiveOf(t, shop, x)))
				if err != nil || !r.Authentic() || r.Events != int64(len(want)) {
					t.Fatalf("from %v until %v, of %d events: %v, %+v", since, until, len(want), err, r)
				}
			}
		}
		r := must(shop.Verifier().Archive(bytes.NewReader(archiveOf(t, shop, export.Export{}))))
		if failed := prooftest.Checks(r, verify.Failed); r.Verdict != verify.Violation || failed != "scope null_effect" || r.Outcomes[evidence.Verified] != 2 {
			t.Errorf("the whole log is %s, failing %q, with %v", r.Verdict, failed, r.Outcomes)
		}
	})
}

func TestAlteredArchives(t *testing.T) {
	t.Parallel()
	shop := prooftest.Open(t, "", "")
	ids := shop.Live()
	at := func(name string) time.Time {
		return must(shop.Ledger().Store().Read(t.Context()).Action(ids[name])).Time
	}
	honest := archiveOf(t, shop, export.Export{Since: at("denied"), Until: at("held")})
	of := func(sections []archive.Section, name string) int {
		return slices.IndexFunc(sections, func(s archive.Section) bool {
			return slices.ContainsFunc(s.Entries, func(e evidence.Entry) bool { return e.Stream == ids[name] })
		})
	}

	// Each of these is signed again with the real key.
	for says, edit := range map[string]func(*archive.Header, []archive.Section) []archive.Section{
		"": func(_ *archive.Header, s []archive.Section) []archive.Section { return s },
		"is incomplete": func(_ *archive.Header, s []archive.Section) []archive.Section {
			i := of(s, "violation")
			s[i] = archive.Section{Documents: s[i].Documents} // a later run may share its contract
			return s
		},
		"is repeated": func(_ *archive.Header, s []archive.Section) []archive.Section {
			return append(s, s[of(s, "alone")])
		},
		"the period begins": func(h *archive.Header, s []archive.Section) []archive.Section {
			h.Since = h.Since.Add(-time.Hour)
			return s
		},
		"the period ends": func(h *archive.Header, s []archive.Section) []archive.Section {
			h.Until = time.Time{}
			return s
		},
		"not those that the checkpoint commits to": func(_ *archive.Header, s []archive.Section) []archive.Section {
			entries := s[of(s, "alone")].Entries
			entries[len(entries)-1].Held["output"] = evidence.Payload{Text: []byte(`"other"`)}
			return s
		},
		"nothing records its erasure": func(_ *archive.Header, s []archive.Section) []archive.Section {
			delete(s[of(s, "alone")].Entries[1].Held, "arguments")
			return s
		},
		"apart from their chains": func(_ *archive.Header, s []archive.Section) []archive.Section {
			i := of(s, "violation")
			entries := s[i].Entries
			s[i].Entries = entries[:3]
			return append(s, archive.Section{Entries: entries[3:]})
		},
	} {
		reader := must(archive.NewReader(bytes.NewReader(honest)))
		var sections []archive.Section
		for s, err := reader.Next(); !errors.Is(err, io.EOF); s, err = reader.Next() {
			sections = append(sections, must(s, err))
		}
		sections = edit(&reader.Header, sections)
		var altered bytes.Buffer
		w := must(archive.NewWriter(&altered, reader.Header))
		for _, s := range sections {
			must(0, w.Write(s))
		}
		must(0, w.Sign(shop.Ledger().Key().Signer()))
		r := must(shop.Verifier().Archive(&altered))
		if findings := r.Result(verify.Integrity).Findings; r.Authentic() != (says == "") || says != "" && !strings.Contains(findings[0].Message, says) {
			t.Errorf("want %q, got %s: %v", says, r.Verdict, findings)
		}
	}

	lines := decompress(honest)
	for says, text := range map[string][]byte{
		"breaks off":          honest[:len(honest)-20],
		"truncated":           compress(lines[:bytes.LastIndex(lines, []byte(`{"signature"`))]),
		"after its signature": compress(append(lines, "{}\n"...)),
		"altered, or is written in a newer format": compress(bytes.Replace(lines, []byte(`"key.created"`), []byte(`"key.renamed"`), 1)),
		"a later one wrote it":                     compress(bytes.Replace(lines, []byte(`"key.created"`), []byte(`"key.created","more":1`), 1)),
		"newer format":                             compress(bytes.Replace(lines, []byte(`"v":1`), []byte(`"v":2,"more":1`), 1)),
	} {
		if _, err := shop.Verifier().Archive(bytes.NewReader(text)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want an error with %q", err, says)
		}
	}
	claimsWithheld := compress(bytes.Replace(lines, []byte(`"v":1`), []byte(`"v":1,"withheld":true`), 1))
	if r := must(shop.Verifier().Archive(bytes.NewReader(claimsWithheld))); r.Authentic() {
		t.Error("the header was changed unnoticed")
	}
}
