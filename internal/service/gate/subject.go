package gate

import (
	"cmp"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/search"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/storage/ledger"
)

// A subject is recorded only as tags. One is of its exact spelling. The other is of its folded one, by
// which a search and an erasure find it.

func (g *Gate) foldedSubject(name string) evidence.Tag {
	folded := search.Fold(name)
	if folded == name {
		return ""
	}
	return g.subject(folded)
}

func (g *Gate) runOpened(c auth.Caller, subject string) evidence.RunOpened {
	return evidence.RunOpened{Agent: c.Name, Subject: g.subject(subject), Folded: g.foldedSubject(subject)}
}

// runReopened is runOpened for a run that goes on from an earlier one, whose subject it keeps unless it is given another.
func (g *Gate) runReopened(tx *ledger.Tx, c auth.Caller, subject string, earlier action.Run) (evidence.RunOpened, error) {
	opened := g.runOpened(c, subject)
	if subject != "" || earlier.Subject == "" {
		return opened, nil
	}
	chain, err := tx.Chain(earlier.ID)
	if err != nil {
		return opened, err
	}
	first, _ := chain[0].Body.(evidence.RunOpened)
	opened.Subject, opened.Folded = first.Subject, first.Folded
	return opened, nil
}

// subjectOfRun returns the tag of the folded subject with which a run was opened, or "".
func subjectOfRun(tx *ledger.Tx, run action.Run) (evidence.Tag, error) {
	if run.Subject == "" {
		return "", nil
	}
	chain, err := tx.Chain(run.ID)
	if err != nil {
		return "", err
	}
	opened, _ := chain[0].Body.(evidence.RunOpened)
	return cmp.Or(opened.Folded, opened.Subject), nil
}
