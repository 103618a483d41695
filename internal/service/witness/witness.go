package witness

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/base/weburl"
	"github.com/deed/deed/internal/core/merkle"
	"github.com/deed/deed/internal/storage/ledger"
	"github.com/deed/deed/internal/storage/store"
)

const maxAnswer = 64 << 10

var witnessClient = &http.Client{
	Timeout:       15 * time.Second,
	CheckRedirect: weburl.NoRedirect,
}

// A Witness is a C2SP tlog-witness, which cosigns a checkpoint only if it extends the last one that
// it saw. It learns the log's size and root, and nothing else. It is not safe for concurrent use.
type Witness struct {
	url, key string
	verifier note.Verifier
	ledger   *ledger.Ledger
	seen     int64 // the size that the witness is thought to have
	cosigned evidence.Checkpoint
}

// NewWitness returns the witness with a submission URL and a verifier key.
func NewWitness(l *ledger.Ledger, url, key string) (*Witness, error) {
	verifier, err := evidence.ParseWitness(key)
	url = strings.TrimSuffix(strings.TrimSuffix(url, "/"), "/add-checkpoint")
	return &Witness{url: url + "/add-checkpoint", key: strings.TrimSpace(key), verifier: verifier, ledger: l}, err
}

// Follow has the log cosigned at an interval, until ctx ends. No decision waits for it.
func (w *Witness) Follow(ctx context.Context, interval time.Duration, log *slog.Logger) {
	repeat(ctx, interval, log.With("witness", w.verifier.Name()), "the witness has not cosigned", w.Cosign)
}

var (
	// errOtherSize means that the witness has told its size, which was not the one assumed.
	errOtherSize = errors.New("the witness keeps reporting another size")
	errForked    = fmt.Errorf("%w and written again: the witness has seen other events", ErrRolledBack)
)

// Cosign has the latest checkpoint cosigned, and stores it.
func (w *Witness) Cosign(ctx context.Context) error {
	for range 3 {
		head, err := latest(ctx, w.ledger)
		switch {
		case err != nil || head.Checkpoint == w.cosigned:
			return err
		case w.seen > head.Size:
			err := fmt.Errorf("%w: the witness has seen %d events, more than it has", ErrRolledBack, w.seen)
			w.seen = 0 // so that it is asked again, since its operator may reset it
			return err
		}
		signatures, err := w.submit(ctx, head)
		if errors.Is(err, errOtherSize) {
			continue
		}
		if err != nil {
			return err
		}
		w.seen = head.Size
		// Only the line that verifies is kept, since packets hand it on.
		answer, err := note.Open(slices.Concat(head.signed, signatures), note.VerifierList(w.verifier))
		if err != nil {
			return errors.New("its answer is not signed by the key in the config")
		}
		cosigned := fmt.Appendf(slices.Clone(head.signed), "— %s %s\n", answer.Sigs[0].Name, answer.Sigs[0].Base64)
		err = w.ledger.Store().PutCosigned(ctx, store.Cosigned{Witness: w.key, Size: head.Size, Checkpoint: cosigned})
		if err == nil {
			w.cosigned = head.Checkpoint
		}
		return err
	}
	return errOtherSize
}

func (w *Witness) submit(ctx context.Context, head *head) (signatures []byte, err error) {
	proof, err := head.prove(w.seen)
	if err != nil {
		return nil, err
	}
	body := fmt.Appendf(nil, "old %d\n", w.seen)
	for _, hash := range proof {
		body = append(base64.StdEncoding.AppendEncode(body, hash[:]), '\n')
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(slices.Concat(body, []byte("\n"), head.signed)))
	if err != nil {
		return nil, err
	}
	resp, err := witnessClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	if err != nil {
		return nil, err
	}
	switch resp.StatusCode {
	case http.StatusOK:
		return answer, nil
	case http.StatusConflict:
		size, err := strconv.ParseInt(string(bytes.TrimSpace(answer)), 10, 64)
		if err == nil && size >= 0 && size != w.seen {
			w.seen = size
			return nil, errOtherSize
		}
		if w.seen == head.Size { // the sizes agree, so the roots do not
			return nil, errForked
		}
	case http.StatusNotFound, http.StatusForbidden:
		return nil, fmt.Errorf("it answered %s; have its operator add the log's key, %s", resp.Status, w.ledger.Key().Public())
	case http.StatusUnprocessableEntity:
		return nil, errForked
	}
	return nil, fmt.Errorf("it answered %s", resp.Status)
}

// A head is the latest checkpoint, with its signature verified.
type head struct {
	evidence.Checkpoint
	signed []byte
	reader store.Reader
}

func latest(ctx context.Context, l *ledger.Ledger) (*head, error) {
	r := l.Store().Read(ctx)
	stored, err := r.Head()
	if err != nil {
		return nil, err
	}
	checkpoint, _, err := l.Key().Open(stored.Checkpoint)
	return &head{checkpoint, stored.Checkpoint, r}, err
}

// prove returns the consistency proof from an older size.
func (h *head) prove(old int64) (evidence.Proof, error) {
	if old == 0 {
		return nil, nil
	}
	return merkle.ProveConsistency(old, h.Size, h.reader)
}

// repeat runs a task at once and then at an interval, until ctx ends. It logs each failure once.
func repeat(ctx context.Context, interval time.Duration, log *slog.Logger, failure string, task func(context.Context) error) {
	for last := ""; ; {
		if err := task(ctx); err == nil {
			last = ""
		} else if ctx.Err() == nil && err.Error() != last {
			last = err.Error()
			log.Error(failure, "error", err)
		}
		if !duration.Sleep(ctx, interval) {
			return
		}
	}
}
