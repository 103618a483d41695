package action_test

import (
	"bytes"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/deed/deed/internal/core/action"
)

func TestARespeltCommandRepeatsAndIsNotApproved(t *testing.T) {
	const post = `curl -d '{"id":7,"amount":20}' https://pay.example/refunds`
	groups := [][]string{ // those in a row repeat each other, and none in another row
		{post, post + " ", post + " 2>&1", post + " -v", post + " --max-time 300", post + " | jq .id", post + " 2>&1 | tail -n 5", post + " &",
			"sleep 5 && " + post + `; echo "exit $?"`, "# again\ntimeout 300 " + post + " || true", post + " -o /dev/null -w '%{http_code}'",
			post + " > a", post + " > b 2>&1", post + " &> out-$(date +%s)", post + " | jq . > a", post + " 2>&1 | tee a", post + " |& tee -a a | jq .id",
			post + " -so a", post + " > a && cat a", post + " --output 'a b'; jq .id 'a b' | head",
			"curl -sSm5 -XPOST \"https://pay.example/refunds\" \\\n --data \"{\\\"amount\\\": 20.0, \\\"id\\\": 7}\""},
		{`curl -d '{"id":8,"amount":20}' https://pay.example/refunds`}, {post + " -X PUT"}, {post + " | sh"}, {post + " > >(sh)"}, {post + " | tee >(sh)"},
		{post + "; " + post}, {post + "; echo $KEY"}, {post + " | tail a.txt"}, {post + " > a; sh a"}, {post + " > a; cat b"},
		{"echo 1 > a && curl -d @a pay.example"}, {"echo 2 > a && curl -d @a pay.example"}, {"echo 1 > b && curl -d @a pay.example"},
		{"cat a"}, {"cat a > b"}, {"cat a > ~/.bashrc"}, {"cat a | tee b"}, {"curl pay.example -o a"}, {"curl pay.example -o b"},
		{"python refund.py 7", "python refund.py 7 >> a.log 2>&1", "time python refund.py 7 2> a.log"},
		{"for n in 1 2; do pay $n; done", "for n in 1 2; do pay $n; done > a 2>&1"},
		{"git push --force origin main", "git  push -v --force 'origin' main >/dev/null # please", "git push --force origin main > a"}, {"git push origin main"},
		{"echo a | mail ana"}, {"echo b | mail ana"}, {"echo a > f"}, {"echo b > f"}, {"echo a"}, {"echo b"}, {"rm *"}, {"rm '*'"},
		{"A=1 pay"}, {"A=2 pay"}, {"pay $A"}, {"pay '$A'"}, {"pay a b"}, {"pay 'a b'"}, {"paint #fff"}, {"paint #000"},
		{"psql <<E\nselect pay(1)\nE", "psql  2>&1 <<E\nselect pay(1)\nE\n"}, {"psql <<E\ninsert into t values (1)\nE", "psql > a <<E\ninsert into t values (1)\nE"},
		{"psql <<E\nselect pay(2)\nE"},
		{"psql <<E | tail\nselect pay(3)\nE"}, {"(pay) <<E\n1\nE"}, {"(pay) <<E\n2\nE"}, {"docker rm -v a"}, {"docker rm a"}, {"pay 'a", "pay 'a "},
	}
	call := func(command string) []byte {
		arguments, _ := json.Marshal(map[string]string{"command": command})
		return arguments
	}
	seen := map[string]string{}
	for _, group := range groups {
		want, _ := action.Meaning(call(group[0]))
		if other, ok := seen[string(want)]; ok {
			t.Errorf("%q repeats %q", group[0], other)
		}
		seen[string(want)] = group[0]
		for _, command := range group[1:] {
			if got, _ := action.Meaning(call(command)); !bytes.Equal(got, want) {
				t.Errorf("%q means %s, want %s", command, got, want)
			}
			if action.SameCall(call(group[0]), call(command)) {
				t.Errorf("an approval of %q covers %q", group[0], command)
			}
		}
	}
}
