package report

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/archive"
	"github.com/deed/deed/internal/storage/store"
	"github.com/deed/deed/verify"
)

// FromArchive fills a report from an archive, which must verify. The report's period is the archive's
// unless its filter names a part of that, and the filter may otherwise ask only what [store.Filter.Match]
// can tell. mask returns an action's events as the page is to show them.
func (r *Report) FromArchive(file io.ReadSeeker, verifier *verify.Verifier, mask func([]evidence.Entry) []evidence.Entry) error {
	verified, read := sha256.New(), sha256.New()
	proof, err := verifier.Archive(io.TeeReader(file, verified))
	if err != nil {
		return err
	}
	if !proof.Authentic() {
		return fmt.Errorf("the archive is not authentic (%s); deed verify says why", proof.Verdict)
	}
	if err := r.fitTo(*proof.Period); err != nil {
		return err
	}
	for _, check := range proof.Checks {
		if check.Status == verify.Unchecked {
			r.cautions = append(r.cautions, fmt.Sprintf("The archive's %s check could not be made in full; deed verify says why.", check.Check))
		}
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	reader, err := archive.NewReader(io.TeeReader(file, read))
	if err != nil {
		return err
	}
	defer reader.Close()
	reader.Shelf.Open = verifier.Temp
	r.Filter.Now, r.Checkpoint, r.Key = reader.Header.Time, reader.Header.Checkpoint, proof.Key
	r.Policies.Document = func(hash evidence.Hash) ([]byte, error) { return reader.Document(hash), nil }
	for err == nil {
		var section archive.Section
		section, err = reader.Next()
		err = cmp.Or(err, r.addSection(section.Entries, mask), reader.Shelf.Clear())
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if !bytes.Equal(verified.Sum(nil), read.Sum(nil)) {
		return errors.New("the archive changed while it was being read")
	}
	r.Archive = fmt.Sprintf("%x", read.Sum(nil))
	return nil
}

func (r *Report) fitTo(held verify.Period) error {
	f := &r.Filter
	f.Since, f.Until = cmp.Or(f.Since, held.Since), cmp.Or(f.Until, held.Until)
	if f.Since.Before(held.Since) || f.Until.After(held.Until) || !f.Since.Before(f.Until) {
		start := "the start of the log"
		if !held.Since.IsZero() {
			start = held.Since.Format(time.RFC3339)
		}
		return fmt.Errorf("the archive holds only the period from %s to %s", start, held.Until.Format(time.RFC3339))
	}
	return nil
}

// addSection relies on an archive's having each run whole, in one section.
func (r *Report) addSection(entries []evidence.Entry, mask func([]evidence.Entry) []evidence.Entry) error {
	chains := map[string][]evidence.Entry{}
	for _, e := range entries {
		switch {
		case strings.HasPrefix(e.Stream, evidence.ActionPrefix), strings.HasPrefix(e.Stream, evidence.ConversationPrefix):
			chains[e.Stream] = append(chains[e.Stream], e)
		case r.Covers(e.Time), r.MayHaveLost(e):
			if err := r.AddEvent(e); err != nil {
				return err
			}
		}
	}
	for stream, chain := range chains {
		fetched := func(string) ([]evidence.Entry, error) {
			whole := make([]evidence.Entry, len(chain))
			for i, e := range chain {
				whole[i] = e.Fetched()
			}
			return whole, nil
		}
		if strings.HasPrefix(stream, evidence.ConversationPrefix) {
			whole, _ := fetched(stream)
			if err := r.AddConversation(mask(whole)); err != nil {
				return err
			}
			continue
		}
		a := action.Fold(chain).State
		if !r.Covers(a.Time) {
			continue
		}
		asked, err := r.Policies.Asked(a, fetched)
		if err != nil {
			return err
		}
		a.Money = cmp.Or(a.Money, asked)
		if !r.Filter.Match(new(store.ClassOf(a))) {
			continue
		}
		err = r.Add(a, func() ([]evidence.Entry, error) {
			whole, err := fetched(a.ID)
			return mask(whole), err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
