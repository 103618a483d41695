package view

import (
	"fmt"
	"strings"

	"github.com/deed/deed/evidence"
)

// Event says in a few words what an event records.
func Event(body evidence.Body) string {
	with := func(text string, details ...string) string {
		return strings.TrimSuffix(text+": "+strings.Join(details, ", "), ": ")
	}
	switch e := body.(type) {
	case evidence.RunOpened:
		return "Contract issued to " + e.Agent
	case evidence.RunPlanned:
		return "The agent revised its plan"
	case evidence.RunReissued:
		return "Contract reissued under a new policy"
	case evidence.RunRejoined:
		return "The agent went on waiting for the hold of " + e.Action
	case evidence.RunRevoked:
		return e.By + " revoked the run"
	case evidence.RunClosed:
		if e.Aborted {
			return e.By + " aborted the run"
		}
		return e.By + " closed the run"
	case evidence.Requested:
		if e.Via == evidence.ViaClaim {
			return e.Agent + " said that it had called " + e.Tool
		}
		if e.Resumes.Action != "" {
			return e.Agent + " asked to call " + e.Tool + ", as " + e.Resumes.ApprovedBy + " approved in " + e.Resumes.Action
		}
		if e.Way == evidence.WayProxy {
			return "The model asked " + e.Agent + " to call " + e.Tool
		}
		return e.Agent + " asked to call " + e.Tool
	case evidence.Decided:
		if e.Would != "" && e.Would != e.Decision {
			return with("Let through, where the decision would be "+string(e.Would), e.Rules...)
		}
		if e.Asked {
			return with("Left to the client's own permission prompt", e.Rules...)
		}
		return with("Decided to "+string(e.Decision), e.Rules...)
	case evidence.Joined:
		return "The same call came " + way(e.Way, e.Via)
	case evidence.ModelAsked:
		return "The agent asked a model at " + e.Provider
	case evidence.ModelAnswered:
		return with("The model answered", Tokens(e.Tokens))
	case evidence.Incomplete:
		return "Some calls of this conversation are not in this run"
	case evidence.Judged:
		return with("With a model's opinion", string(e.Intent))
	case evidence.Answered:
		if e.Approved {
			return e.By + " approved"
		}
		return e.By + " rejected"
	case evidence.HoldEnded:
		if e.Lifted {
			return "The hold was lifted"
		}
		return "The hold ended"
	case evidence.HoldTaken:
		return "The approval was spent by " + e.Action
	case evidence.Reported:
		return with("The agent reported", string(e.Status))
	case evidence.Returned:
		return with("Deed made the call, and the tool answered", string(e.Status))
	case evidence.Lost:
		return "No result came in time"
	case evidence.Planned:
		return "Noted the records to read back"
	case evidence.Observed:
		return "Read back from " + e.Source
	case evidence.Ruled:
		return with("Ruled "+string(e.Status), e.Reason)
	case evidence.Traced:
		return "A trace was tied to the run"
	case evidence.MessageRecorded:
		return "A message of the " + string(e.Role)
	case evidence.ReplyChecked:
		return with("Checked a reply", string(e.Verdict))
	case evidence.ReplyJudged:
		return "A model gave its opinion of a reply"
	case evidence.ClaimChecked:
		return with("Checked the agent's claim", string(e.Verdict))
	case evidence.Reviewed:
		return with(e.By+" resolved the review", e.Resolution)
	case evidence.KeyRefused:
		return "A request came with the revoked key " + e.Key + " of " + e.Name
	case evidence.Erased:
		return with(e.By+" erased the payloads", e.Cause)
	case evidence.CertificateSet:
		return with(e.By+" set the certificate", string(e.Status))
	case evidence.Revealed:
		return e.By + " saw the masked data of " + e.Of
	case evidence.KeyCreated:
		return fmt.Sprintf("%s made a key for %s, with the role %s", e.By, e.Name, e.Role)
	case evidence.KeyRevoked:
		return e.By + " revoked a key"
	case evidence.AgentRevoked:
		return e.By + " stopped " + e.Agent
	case evidence.AgentRestored:
		return e.By + " restored " + e.Agent
	case evidence.ToolAccepted:
		return e.By + " accepted the new definition of " + e.Tool
	case evidence.PolicyLoaded:
		return e.By + " loaded a policy"
	case evidence.PolicyRefused:
		return e.By + " tried to load a config that has mistakes"
	case evidence.LogRotated:
		return e.By + " replaced the signing key"
	case evidence.LogRekeyed:
		return e.By + " handed a restored log over to a later signing key"
	case evidence.LogRolledBack:
		return fmt.Sprintf("%s accepted a rollback from %d events", e.By, e.Lost.Size)
	}
	return body.Type()
}

func way(w evidence.Way, via evidence.Via) string {
	switch {
	case w == evidence.WayProxy:
		return "through the model proxy"
	case w == evidence.WayTrace:
		return "in a trace"
	case via == evidence.ViaDeed:
		return "for Deed to execute"
	}
	return "from the agent"
}

// Tokens says how many tokens were spent.
func Tokens(t evidence.Tokens) string {
	text := fmt.Sprintf("%d tokens in, %d out", t.Input, t.Output)
	if t.Estimated {
		return "about " + text
	}
	return text
}
