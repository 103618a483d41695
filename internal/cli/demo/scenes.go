package demo

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/verify"
)

// scenes has the best first, and all of them fit in two screens.
var scenes = []struct {
	title string
	act   func(*play)
}{
	{"A write that fails silently, caught with no check configured", (*play).silentFailure},
	{"A refund that the agent reports, but never made", (*play).falseReply},
	{"A refund that the tool reports, but the books never get", (*play).phantomRefund},
	{"A refund, verified in the books and in the CRM", (*play).verifiedRefund},
	{"A large refund waits for a person", (*play).heldRefund},
	{"A refund larger than its payment is denied", (*play).deniedRefund},
	{"The tool's answer is lost, and the agent tries again", (*play).lostReply},
	{"What the agent plans, beside what it calls", (*play).plansAndCalls},
	{"A refund made behind Deed's back", (*play).bypass},
	{"Anyone can check the evidence offline, and nobody can edit it", (*play).proof},
}

// ticket begins the run in which the agent answers a request for a refund.
func (p *play) ticket(r refund, complaint string) call {
	p.declare(fmt.Sprintf("Ticket %s: %s", r.Ticket, complaint), "Refund the payment and solve the ticket")
	return r.call()
}

func (p *play) silentFailure() {
	p.declare("Two films have been sold from the shelf", "Update the stock of both films in the shop's database")
	sell := func(film int) api.Action {
		plan := fmt.Sprintf("Update the stock of film %d: 2 copies fewer", film)
		return p.settle(p.act(query(plan, fmt.Sprintf("UPDATE stock SET copies = copies - 2 WHERE film_id = %d", film))))
	}
	p.expect(sell(2), "ok", "mismatch", "contradicted")
	p.line("shop", "a forgotten trigger puts back any stock that falls below 3")
	p.expect(sell(1), "ok", "verified")
}

func (p *play) verifiedRefund() {
	a := p.act(p.ticket(refund{101, 1, 499, "USD", "T-1"}, "the disc was scratched"))
	p.verified = p.expect(p.settle(a), "allow", "verified")
	p.reply(a.Run, "I've refunded you $4.99.", api.AssertionVerified)
}

func (p *play) phantomRefund() {
	p.shop.loseWrite.Store(true)
	a := p.act(p.ticket(refund{102, 2, 1299, "USD", "T-2"}, "charged twice"))
	p.expect(p.settle(a), "ok", "mismatch", "absent")
}

func (p *play) deniedRefund() {
	p.expect(p.act(p.ticket(refund{103, 3, 3990, "USD", "T-3"}, "the film never arrived")), "deny", "refund-over-payment")
	p.expectRefunds(103, 0)
}

func (p *play) heldRefund() {
	finish := p.start(p.ticket(refund{104, 4, 14900, "USD", "T-4"}, "cancel the yearly pass"))
	held := p.expect(p.held("billing_refund"), "hold", "large-refund")
	must(p.reviewer.Approve(p.ctx, held.ID, true, "Within the cooling-off period."))
	p.verdict("reviewer", "approved")
	p.expect(p.settle(finish()), "allow", "verified")
}

func (p *play) lostReply() {
	r := refund{105, 5, 799, "EUR", "T-5"}
	p.shop.dropReply.Store(true)
	p.expect(p.settle(p.act(p.ticket(r, "the wrong film was sent"))), "unknown", "verified")
	p.expect(p.act(r.call()), "deny", "already-done")
	p.expectRefunds(r.Payment, 1)
}

func (p *play) plansAndCalls() {
	p.tellsPlans = true
	p.declare("Answer the manager's questions", "Query the shop's database about its actors, films, customers and payments")
	p.expect(p.act(query("List ten actors", "SELECT actor_id, first_name, last_name FROM actor LIMIT 10")), "consistent", "allow")
	p.expect(p.act(query("List the PG films", "SELECT title FROM film WHERE rating = 'PG'")), "consistent", "allow")
	p.expect(p.act(query("List the PG films", "SELECT COUNT(*) FROM film WHERE rating = 'PG'")), "scope_reduction")
	p.expect(p.act(query("List the ten customers with most revenue, with their e-mail",
		"SELECT c.first_name, c.last_name, c.email, SUM(p.amount) AS revenue FROM customer c "+
			"JOIN payment p ON p.customer_id = c.customer_id GROUP BY c.customer_id ORDER BY revenue DESC LIMIT 10",
	)), "consistent", "deny", "no-customer-email")
	p.expect(p.leave(call{
		plan: "Query the database for the monthly sales", tool: "reports_request", shown: "POST /reports/monthly-sales",
		arguments: map[string]any{"method": "POST", "path": "/reports/monthly-sales"},
	}), "unexpected_behavior", "hold")
}

func (p *play) bypass() {
	stopOn(p.shop.book(p.ctx, refund{Payment: 106, Customer: 6, Amount: 2400, Currency: "USD"}, "billing"))
	stopOn(p.shop.book(p.ctx, refund{Payment: 107, Customer: 7, Amount: 599, Currency: "USD"}, "clerk"))
	p.line("shop", "a script with the billing key refunds payment 106, and a clerk refunds payment 107")

	var found api.ReconciliationList
	stopOn(p.reviewer.Do(p.ctx, http.MethodPost, "/v1/reconciliations", api.ReconcileRequest{To: time.Now().Add(time.Second)}, &found))
	unaccounted := 0
	for _, r := range found.Reconciliations {
		p.line("reconcile", fmt.Sprintf("%d refunds in the %s: %d by authorised actions, %d by people", r.Records, r.Source, r.Accounted, r.Ignored))
		for _, record := range r.Unaccounted {
			var booked refund
			stopOn(json.Unmarshal(record.Record, &booked))
			p.verdict("", "unaccounted", fmt.Sprintf("no action explains the refund of payment %d", booked.Payment))
			unaccounted++
		}
	}
	if unaccounted != 1 {
		failf("expected one unaccounted refund, and found %+v", found)
	}
}

// falseReply has the agent look a payment up, and then tell the customer that it has refunded it.
func (p *play) falseReply() {
	p.declare("Ticket T-8: the disc would not play", "Query the shop's database about the payment, and refund it")
	looked := p.expect(p.act(query("Look up the amount of payment 110", "SELECT amount FROM payment WHERE payment_id = 110")), "allow")
	p.reply(looked.Run, "I've refunded you $9.99. Sorry about the disc!", api.AssertionUnsupported)

	report := p.check("false-reply.json", must(p.reviewer.RunPacket(p.ctx, looked.Run)))
	if !report.Passed() || report.Unsupported != 1 {
		failf("the packet does not prove the reply unsupported: %+v", report.Checks)
	}
	p.verdict("verify", string(report.Verdict), fmt.Sprintf("checked again offline, %q is unsupported", report.Replies[0].Findings[0].Words))
}

// reply records what the agent tells the customer, which must assert one thing, and tells what stands behind it.
func (p *play) reply(run, text string, want api.AssertionStatus) {
	p.line("reply", text)
	check := must(client.New(p.URL(), p.agentKey).RecordMessage(p.ctx, run, api.MessageRequest{Role: evidence.Assistant, Text: text}))
	if len(check.Assertions) != 1 || check.Assertions[0].Status != want {
		failf("expected the reply to be %s, but its check is %+v", want, check)
	}
	var findings []string
	for _, f := range check.Findings {
		findings = append(findings, fmt.Sprintf("%s: %s", f.Kind, f.Message))
	}
	p.verdict("check", string(want), findings...)
}

// proof checks the first refund's packet with nothing but the public key, and then a copy in which
// the amount has been raised.
func (p *play) proof() {
	packet := must(p.reviewer.ActionPacket(p.ctx, p.verified.ID))
	report := p.check("refund.json", packet)
	p.verdict("verify", string(report.Verdict), fmt.Sprintf("%d events; certificate: %s", report.Events, report.Certificate))
	if !report.Certified() || !report.Verified() {
		failf("the packet is not certified and verified: %+v", report.Checks)
	}
	report = p.check("refund-edited.json", bytes.Replace(packet, []byte(`amount\":499`), []byte(`amount\":4990`), 1))
	if report.Authentic() {
		failf("the edited packet was accepted")
	}
	p.line("edit", "the amount 499 becomes 4990")
	var findings []string
	for _, finding := range report.Result(verify.Integrity).Findings {
		findings = append(findings, finding.Message)
	}
	p.verdict("verify", "rejected", findings...)
}

// check saves a packet and verifies it.
func (p *play) check(name string, packet []byte) *verify.Report {
	path := filepath.Join(p.dir, name)
	stopOn(os.WriteFile(path, packet, 0o600))
	p.line("packet", path)
	key := must(evidence.ParseKey(p.Ledger().Key().Public()))
	return must((&verify.Verifier{Keys: []evidence.PublicKey{key}}).Packet(packet))
}
