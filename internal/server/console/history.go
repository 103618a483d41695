package console

import (
	"html/template"
	"slices"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/core/action"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/policy"
	"github.com/deed/deed/internal/core/replay"
)

// What a card shows of the decisions and rulings that later ones have replaced.

type earlierHold struct {
	Time    time.Time
	Reasons []namedMessage
}

// earlierHolds returns the holds that came before an action's latest decision.
func earlierHolds(chain []evidence.Entry) (holds []earlierHold) {
	latest := action.Fold(chain).Decided
	for _, e := range chain[:latest.Seq] {
		decided, ok := e.Body.(evidence.Decided)
		if !ok || decided.Decision != evidence.Hold {
			continue
		}
		hold := earlierHold{Time: e.Time}
		reasons := action.Payload[[]evidence.Reason](e, evidence.PayloadReasons) // none once they are erased
		for i, rule := range decided.Rules {
			hold.Reasons = append(hold.Reasons, namedMessage{Name: rule})
			if i < len(reasons) {
				hold.Reasons[i].Message = visibleText(reasons[i].Message)
			}
		}
		holds = append(holds, hold)
	}
	return holds
}

type earlierRuling struct {
	Time    time.Time
	Status  evidence.Outcome
	Reason  string
	Message template.HTML
}

// earlierRulings returns the rulings before the latest, newest first. One that the next only repeats is left out.
func earlierRulings(chain []evidence.Entry) (rulings []earlierRuling) {
	for _, e := range slices.Backward(chain) {
		if ruled, ok := e.Body.(evidence.Ruled); ok {
			said := action.Payload[outcome.Ruling](e, evidence.PayloadRuling)
			rulings = append(rulings, earlierRuling{e.Time, ruled.Status, ruled.Reason, visibleText(said.Message)})
		}
	}
	rulings = slices.CompactFunc(rulings, func(a, b earlierRuling) bool {
		return a.Status == b.Status && a.Reason == b.Reason && a.Message == b.Message
	})
	return rulings[min(1, len(rulings)):]
}

// holdNotice says what stands in the way of a hold, or what became of one that has ended unanswered or unused.
func (k *card) holdNotice(agents []api.Agent) string {
	ended := k.Action.Approval == api.ApprovalExpired
	stopped := slices.ContainsFunc(agents, func(a api.Agent) bool { return a.Name == k.Action.Agent && !a.Revoked.IsZero() })
	switch {
	case k.Action.Approval == api.ApprovalAsked:
		return "This hold was left to the client's own permission prompt. A result is only the client's word that its user agreed."
	case k.Action.Approval == api.ApprovalLifted:
		return "This hold was lifted when the tool's new definition was accepted."
	case k.Action.ResumedBy != "":
		return "The approval was spent in a later run, by " + k.Action.ResumedBy + "."
	case k.Action.Resumes != "":
		return "This call was approved in an earlier run, as " + k.Action.Resumes + "."
	case !ended && !k.Held() && k.Action.Approval != api.ApprovalApproved:
		return ""
	case k.Action.Execution != evidence.ExecutionNone:
		return "This hold ended when the agent reported that it had run the call. There is nothing left to approve."
	case stopped:
		return "This agent is stopped, so the call is denied until an admin restores it."
	case replay.Has[evidence.RunRevoked](k.run):
		return "This hold ended when its run was revoked. No further call of that run is allowed."
	case ended:
		return "This hold has ended and can no longer be approved. If the agent still wants the call, it must send it again."
	case k.Action.Approval == api.ApprovalApproved:
		return "This approval is outstanding: the call runs only when its agent sends it again."
	}
	return ""
}

// ChangedTool returns the page of the tool's new definition, if that is why the call is held.
func (k *card) ChangedTool() string {
	if !slices.ContainsFunc(k.Reasons, func(reason namedMessage) bool { return reason.Name == policy.RuleToolChanged }) {
		return ""
	}
	return inboxPath(evidence.ToolStream(k.Action.Tool))
}

// lacking returns the word for a text that a page cannot show. A chain that names the payload has had it erased.
func lacking(payload string, chains ...[]evidence.Entry) string {
	for _, e := range slices.Concat(chains...) {
		if _, named := e.Payloads[payload]; named && e.Payload(payload) == nil {
			return "Erased"
		}
	}
	return "None stated"
}
