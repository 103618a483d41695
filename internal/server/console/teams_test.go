package console_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/server/console"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/testing/servertest"
)

const teamsConfig = `
teams:
  north: {agents: ["north-*"]}
  south: {agents: ["south-*"]}
  finance: {agents: ["north-*"]}
`

// withApprovers leaves large refunds to finance.
var withApprovers = strings.Replace(shopConfig, "then: hold,", "then: hold, approvers: [finance],", 1) + teamsConfig

func (s *shop) reload(config string) {
	s.t.Helper()
	s.WriteConfig(config)
	if err := s.Reload(s.t.Context(), auth.Operator); err != nil {
		s.t.Fatal(err)
	}
}

// as returns the shop with another agent.
func (s *shop) as(agent string) *shop {
	other := *s
	other.agent = s.Client(evidence.Agent, agent)
	return &other
}

func (s *shop) teamKey(role evidence.Role, team string) api.Key {
	return must(s.Auth().CreateKey(s.t.Context(), auth.Operator, api.KeyRequest{Name: team + "-" + string(role), Role: role, Team: team}))
}

func (s *shop) linkOf(key api.Key) string {
	return must(s.SignInLink(s.t.Context(), must(s.Auth().Authenticate(s.t.Context(), key.Secret)))).URL
}

func (s *shop) holder(key api.Key) *visitor {
	v := s.visitor()
	v.redeem(s.linkOf(key)).is(http.StatusSeeOther)
	v.csrf = v.get("/").is(http.StatusOK).find(`name="csrf" value="(.*?)"`)
	return v
}

// request sends one to the API.
func (s *shop) request(secret, method, path, body string) (status int, answer string) {
	req := must(http.NewRequestWithContext(s.t.Context(), method, s.URL()+path, strings.NewReader(body)))
	req.Header.Set("Authorization", "Bearer "+secret)
	req.Header.Set("Content-Type", "application/json")
	resp := must(http.DefaultClient.Do(req))
	defer resp.Body.Close()
	return resp.StatusCode, string(must(io.ReadAll(resp.Body)))
}

// work gives a team's agent a hold, a mismatch, a run and an unsupported reply, and returns their ids.
func (s *shop) work(team, currency string) (ids []string) {
	bot := s.as(team + "-bot")
	run := must(bot.agent.OpenRun(s.t.Context(), api.RunRequest{Task: "task of " + team + "-customer", Subject: team + "-customer"}))
	held := must(bot.agent.Decide(s.t.Context(), api.ActionRequest{Run: run.ID, Tool: "ask_" + team + "-tool", Arguments: jsontext.Value(`{"text": "` + team + `-customer", "order": "shared-1"}`)}))
	message := map[string]string{"role": "assistant", "text": "I have refunded $40 to " + team + "-customer."}
	var check api.ReplyCheck
	if err := bot.agent.Do(s.t.Context(), http.MethodPost, "/v1/runs/"+run.ID+"/messages", message, &check); err != nil || check.Verdict != evidence.Unsupported {
		s.t.Fatalf("the reply is %+v, %v", check, err)
	}
	mismatch := bot.refund("500", "900", currency)
	return []string{run.ID, held.ID, mismatch.ID, mismatch.Run}
}

// fill returns a route's path with each value in the place of its parameter.
func fill(path string, values []string) (paths []string) {
	before, rest, open := strings.Cut(strings.TrimSuffix(path, "{$}"), "{")
	if !open {
		return []string{before}
	}
	_, after, _ := strings.Cut(rest, "}")
	for _, value := range values {
		paths = append(paths, before+value+after)
	}
	return paths
}

// validBodies pass a route's checks of form, so that only the caller's team can refuse them.
var validBodies = map[string]string{
	"approval": `{"approve": true}`, "review": `{"resolution": "accepted", "note": "x"}`, "result": `{"status": "ok"}`,
	"messages": `{"role": "user", "text": "x"}`, "plan": `{"plan": "x"}`, "certificate": `{"status": "revoked"}`,
}

// random matches hashes, signatures and tokens, in which three letters can spell a currency by chance.
var random = regexp.MustCompile(`[\w+/-]{22,}`)

func shows(answer, sign string) bool {
	if len(sign) == 3 && strings.Contains(answer, sign) {
		answer = random.ReplaceAllString(answer, "")
	}
	return strings.Contains(answer, sign)
}

// Each team tries in a ledger of its own, since what it does to its own runs has effects that come later.
func TestNoRouteShowsOrChangesAnotherTeams(t *testing.T) {
	t.Parallel()
	for team, other := range map[string]string{"north": "south", "south": "north"} {
		t.Run(team, func(t *testing.T) {
			servertest.EachStore(t, func(t *testing.T, database string) { tryEveryRoute(t, openShop(t, database, teamsConfig), team, other) })
		})
	}
}

func tryEveryRoute(t *testing.T, s *shop, team, other string) {
	currencies := map[string]string{"north": "NOK", "south": "ZAR"}
	ids, keys := map[string][]string{}, map[string][]api.Key{}
	for team, currency := range currencies {
		ids[team] = s.work(team, currency)
		agent := api.Key{Role: evidence.Agent, Secret: s.Key(evidence.Agent, team+"-bot")}
		keys[team] = []api.Key{s.teamKey(evidence.Reviewer, team), s.teamKey(evidence.Auditor, team), agent}
	}
	theirs := slices.Concat(ids[other], []string{other + "-bot", "ask_" + other + "-tool", keys[other][0].ID})
	signs := slices.Concat(theirs, []string{other + "-customer", other + "-reviewer", other + "-auditor", currencies[other]})
	before := s.versions(ids[other])
	for _, key := range keys[team] {
		var seen strings.Builder
		s.walk(key, slices.Concat(ids[team], theirs), other, func(method, path string, status int, answer string) {
			seen.WriteString(answer)
			if status >= 500 {
				t.Errorf("%s of %s: %s %s: status %d", key.Role, team, method, path, status)
			}
			for _, sign := range signs {
				asked := strings.Contains(path, sign)
				if asked && status < 400 && !strings.Contains(path, "?") || !asked && shows(answer, sign) {
					t.Errorf("%s of %s: %s %s answers %d, with %s", key.Role, team, method, path, status, sign)
				}
			}
		})
		for _, own := range append([]string{team + "-customer", currencies[team]}, ids[team]...) {
			if !shows(seen.String(), own) {
				t.Errorf("%s of %s never saw its own %s", key.Role, team, own)
			}
		}
	}
	if after := s.versions(ids[other]); !slices.Equal(before, after) {
		t.Errorf("%s has changed what is %s's, from %v events to %v", team, other, before, after)
	}
}

// versions returns the number of events in some streams and in their conversations.
func (s *shop) versions(ids []string) (lengths []int) {
	r := s.Ledger().Store().Read(s.t.Context())
	for _, id := range ids {
		lengths = append(lengths, len(must(r.Records(id))), len(must(r.Records(evidence.ConversationOf(id)))))
	}
	return lengths
}

// walk asks every route of the API and the console about each value, and searches for another team.
func (s *shop) walk(key api.Key, values []string, other string, visit func(method, path string, status int, answer string)) {
	queries := []string{"", "?agent=" + other + "-bot", "?ref=" + other + "-customer", "?ref=shared-1"}
	for _, route := range s.Routes() {
		for _, path := range fill(route.Path, values) {
			body := validBodies[path[strings.LastIndex(path, "/")+1:]]
			for _, query := range queries {
				if query == "" || route.Method == http.MethodGet && path == route.Path {
					status, answer := s.request(key.Secret, route.Method, path+query, body)
					visit(route.Method, path+query, status, answer)
				}
			}
			if path == "/v1/export" && key.Role != evidence.Agent { // whose signs are compressed
				if status, _ := s.request(key.Secret, route.Method, path, ""); status != http.StatusForbidden {
					s.t.Errorf("a team's %s gets an archive: %d", key.Role, status)
				}
			}
		}
	}
	if key.Role == evidence.Agent {
		return
	}
	v := s.holder(key)
	queries = append(queries, "?q="+other+"-customer", "?q=shared-1")
	for _, route := range console.Routes() {
		method, pattern, _ := strings.Cut(route.Pattern, " ")
		if route.May == nil || pattern == "/signout" {
			continue
		}
		for _, path := range fill(pattern, append(values, s.Gate().Policy().Hash().String())) {
			if method == http.MethodPost {
				p := v.post(path, "approve", "true", "resolution", "accepted", "note", "x", "seen", "2")
				visit(method, path, p.StatusCode, p.html+p.Header.Get("Location"))
				continue
			}
			for _, query := range queries {
				if query == "" || path == pattern {
					p := v.get(path + query)
					visit(method, path+query, p.StatusCode, p.html)
				}
			}
		}
	}
}

func TestAnotherTeamsWorkChangesNoCount(t *testing.T) {
	t.Parallel()
	servertest.EachStore(t, func(t *testing.T, database string) {
		s := openShop(t, database, teamsConfig)
		s.work("north", "USD")
		v := s.holder(s.teamKey(evidence.Reviewer, "north"))
		counts := func() (all []string) {
			for _, path := range []string{"/", "/?period=all", "/inbox", "/actions", "/actions?outcome=mismatch", "/agents", "/tools"} {
				all = append(all, v.get(path).is(http.StatusOK).all(`(?:<title>\(|>)(\d[\d,.]*(?:%|\)| USD| actions?| held| review| conv|<))`)...)
			}
			return all
		}
		before := counts()
		s.work("south", "USD")
		if after := counts(); !slices.Equal(before, after) || !slices.Contains(before, "2 actions") {
			t.Errorf("the counts were %q\nand are %q", before, after)
		}
		s.reload(shopConfig + "teams: {north: {agents: ['*-bot']}}")
		v.get("/actions").says("4 actions")
		s.reload(shopConfig)
		v.get("/actions").says("0 actions")
	})
}

func TestOnlyApproversAnswerAHold(t *testing.T) {
	t.Parallel()
	s := openShop(t, "", "")
	s.reload(withApprovers)
	north, south := s.as("north-bot").hold(), s.as("south-bot").hold()
	for _, c := range []struct {
		secret, action string
		want           int
	}{
		{s.teamKey(evidence.Reviewer, "north").Secret, north.ID, http.StatusForbidden},
		{s.Key(evidence.Reviewer, "everybody's"), north.ID, http.StatusForbidden},
		{s.teamKey(evidence.Auditor, "finance").Secret, north.ID, http.StatusForbidden},
		{s.teamKey(evidence.Reviewer, "finance").Secret, south.ID, http.StatusNotFound},
		{s.teamKey(evidence.Reviewer, "finance").Secret, north.ID, http.StatusOK},
		{s.Key(evidence.Admin, "ada"), south.ID, http.StatusOK},
	} {
		if status, answer := s.request(c.secret, http.MethodPost, "/v1/actions/"+c.action+"/approval", `{"approve": true}`); status != c.want {
			t.Errorf("status %d, want %d: %s", status, c.want, answer)
		}
	}
	for want, key := range map[string]api.KeyRequest{
		`did you mean "north"`: {Name: "x", Role: evidence.Reviewer, Team: "nort"}, "only a reviewer or an auditor": {Name: "x", Role: evidence.Admin, Team: "north"},
	} {
		if _, err := s.Auth().CreateKey(t.Context(), auth.Operator, key); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %s", key, err, want)
		}
	}
	for want, config := range map[string]string{
		"rules[0].approvers": strings.Replace(withApprovers, "[finance]", "[finanse]", 1),
		"then: hold":         strings.Replace(withApprovers, "then: hold,", "then: deny,", 1),
		"list its agents":    shopConfig + "teams: {north: {}}",
		"notify.x.team":      withApprovers + "notify: {x: {team: west, slack: {url: 'http://127.0.0.1:1'}}}",
	} {
		s.WriteConfig(config)
		if err := s.Reload(t.Context(), auth.Operator); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %s", err, want)
		}
	}
}

func TestATeamsChannelHearsOnlyOfItsAgents(t *testing.T) {
	t.Parallel()
	heard := make(chan string, 8)
	slack := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		heard <- r.URL.Path + " " + string(must(io.ReadAll(r.Body)))
	}))
	defer slack.Close()
	s := openShop(t, "", teamsConfig+fmt.Sprintf(`
notify:
  north: {team: north, slack: {url: %[1]s/north}}
  south: {team: south, slack: {url: %[1]s/south}}`, slack.URL))
	for _, team := range []string{"north", "south", "north", "south"} {
		held := s.as(team+"-bot").call("ask", fmt.Sprintf(`{"text": %q}`, s.Ledger().Now()))
		if message := <-heard; !strings.HasPrefix(message, "/"+team) || !strings.Contains(message, held.ID) {
			t.Errorf("a hold of %s gave %s", team, message)
		}
	}
}

// answerAsATeam makes a team's key in the browser, and follows its inbox live.
func answerAsATeam(t *testing.T, s *shop, b tab) {
	s.reload(withApprovers)
	b.signIn(s.link(evidence.Admin, "ada"))
	b.visit(s.URL() + "/keys")
	b.MustElementR("button", "New key").MustClick()
	b.MustElement("#new-key [name=name]").MustInput("dana")
	b.MustElement("[name=role]").MustSelect("Reviewer")
	b.MustElement("[name=team]").MustSelect("north")
	b.look("team-key-form")
	b.press("Make the key")
	b.says("table", "Reviewer · north")
	b.look("team-keys")

	b.signIn(s.linkOf(api.Key{Secret: b.MustElement("#secret").MustText()}))
	b.press("^Inbox")
	s.as("south-bot").hold()
	held := s.as("north-bot").hold()
	b.await("leaves this hold to the team finance")
	if page := b.MustHTML(); strings.Contains(page, "south-bot") || strings.Contains(page, "data-answer>") || strings.Contains(page, `href="/ledger"`) {
		t.Errorf("the page has more than is the team's: %s", page)
	}
	b.MustElementR("#open", "^1$") // the count may come with the next live update
	b.visit(s.URL() + "/inbox/" + held.ID)
	b.look("team-hold")

	finance := s.teamKey(evidence.Reviewer, "finance")
	b.signIn(s.linkOf(finance))
	b.press("^Inbox")
	b.awaitAnswers()
	b.press("^Approve$")
	if a := must(client.New(s.URL(), finance.Secret).Action(t.Context(), held.ID)); a.Approval != api.ApprovalApproved {
		t.Errorf("the hold is %s", a.Approval)
	}
}
