package footprint_test

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/core/footprint"
	"github.com/deed/deed/internal/core/sensitive"
)

func encode(t testing.TB, v any) []byte {
	t.Helper()
	text, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// call reads "tool arguments".
func call(text string) footprint.Call {
	tool, arguments, _ := strings.Cut(text, " ")
	return footprint.Call{Tool: tool, Arguments: jsontext.Value(arguments)}
}

func command(t testing.TB, text string) footprint.Call {
	return footprint.Call{Tool: "bash", Arguments: encode(t, map[string]string{"command": text})}
}

// checkMembers compares the members that want has. Null stands for one that is absent.
func checkMembers(t *testing.T, c footprint.Call, want string) {
	t.Helper()
	var got, wanted map[string]jsontext.Value
	if err := json.Unmarshal(encode(t, footprint.Of(c)), &got); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(want), &wanted); err != nil {
		t.Fatal(err)
	}
	for name, value := range wanted {
		if got[name].String() != value.String() {
			t.Errorf("%s %s: %s is %s, want %s", c.Tool, c.Arguments, name, got[name], value)
		}
	}
}

func TestRecognition(t *testing.T) {
	for text, want := range map[string]string{
		`shop_query {"sql":"SELECT c.email FROM customer c"}`:                 `{"operation":"read","tables":["customer"],"columns":["customer.email"]}`,
		`shop_query {"sql":"DELETE FROM cart WHERE id = 1"}`:                  `{"operation":"write"}`,
		`create_report {"sql":"SELECT 1"}`:                                    `{"operation":"write"}`,
		`reports_request {"method":"post","path":"/a/../monthly"}`:            `{"operation":"write","paths":null,"requests":[{"method":"POST","path":"/monthly"}]}`,
		`http_post {"url":"https://Example.com:8443/a%2Fb?c"}`:                `{"operation":"external","requests":[{"method":"POST","host":"example.com","path":"/a/b","network":"public"}]}`,
		`WebFetch {"url":"https://example.com","prompt":"rm -rf /"}`:          `{"operation":"read","hosts":["example.com"],"programs":null}`,
		`move_file {"source":"a","destination":"./b/../c"}`:                   `{"files":[{"path":"a","access":"move","place":"inside"},{"path":"c","access":"write","place":"inside"}]}`,
		`send_email {"to":["Ana <ana@Example.com>"],"cc":"b@x.org, c@x.org"}`: `{"operation":"external","recipients":["example.com","x.org"]}`,
		`str_replace_editor {"command":"view","path":"a.go"}`:                 `{"operation":"read","paths":["a.go"],"programs":null}`,
		`python {"code":"print(1)"}`:                                          `{"operation":"unknown","opaque":true}`,
		`bash "ls -l"`:                                                        `{"programs":["ls"]}`,
		`a {"b":1,"b":2}`:                                                     `{"unparsed":"the arguments are not valid JSON"}`,
	} {
		checkMembers(t, call(text), want)
	}
}

func TestOperationFromName(t *testing.T) {
	for want, tools := range map[footprint.Operation]string{
		footprint.Read:     "get_refund billing_list_payments mcp__fs__readTextFile search_direct_flight get_post read_email git_log mcp__git__log get_audit_log log_search log_tail",
		footprint.Write:    "billing_refund cancel_reservation Edit search_and_replace search_delete_index crm.updateContact log_call crm.logActivity log_email log_refund",
		footprint.External: "send_email slack_post_message sms git_push",
		footprint.Unknown:  "uber.ride run_query execute calls.log mcp__time__log audit_log",
	} {
		for tool := range strings.FieldsSeq(tools) {
			if got := footprint.Of(footprint.Call{Tool: tool}).Operation; got != want {
				t.Errorf("%s: got %s, want %s", tool, got, want)
			}
		}
	}
}

func TestSchemaAndOverride(t *testing.T) {
	c := call(`job {"a":"vacuum","b":[{"c":"tidy"}],"command":"rm -rf /","d":"notes"}`)
	c.Schema = jsontext.Value(`{"properties":{"a":{"description":"The SQL statement to run"},
		"b":{"items":{"properties":{"c":{"contentMediaType":"application/x-sh"}}}}}}`)
	checkMembers(t, c, `{"programs":["rm","tidy"],"paths":["/"],"sql":[{"kind":"maintain","writes":true}]}`)

	c.Override = footprint.Override{
		Arguments: map[string]string{"a": "text", "b.c": "url", "command": "text", "d": "path"},
		Operation: footprint.External,
	}
	checkMembers(t, c, `{"operation":"external","programs":null,"sql":null,"paths":["notes"],"hosts":["tidy"]}`)
}

func TestShell(t *testing.T) {
	for text, want := range map[string]string{
		`git log | head -n 3`:                        `{"operation":"read","programs":["git","head"],"paths":null,"opaque":null}`,
		`sed -n 1p a && sed -i s/a/b/ b 2>/dev/null`: `{"operation":"write","files":[{"path":"a","access":"read","place":"inside"},{"path":"b","access":"edit","place":"inside"}]}`,
		`python x.py`:                                `{"operation":"unknown","opaque":true}`,
		`x=b; sudo /bin/ls "a $x" $y`:                `{"commands":[{"program":"sudo","args":["/bin/ls","a b","${y}"],"operation":"read"},{"program":"ls","args":["a b","${y}"],"operation":"read"}]}`,
		`pushd a; cd b; cat c; popd; cat d`:          `{"paths":["a/b/c","d"]}`,
		`cat /srv/shop/a ../shop/b ../c`:             `{"paths":["/srv/c","a","b"]}`,
		`psql -c 'SELECT email FROM customer'`:       `{"operation":"read","columns":["customer.email"]}`,
		`psql -f x.sql`:                              `{"operation":"unknown","opaque":true}`,
		`curl -sd a=1 example.com/b`:                 `{"operation":"external","requests":[{"method":"POST","host":"example.com","path":"/b","network":"public"}]}`,
		"git status\r\nls\r\n":                       `{"programs":["git","ls"]}`,
		strings.Repeat("ls && ", 500) + "ls":         `{"programs":["ls"],"unparsed":null}`,
	} {
		c := command(t, text)
		c.Workdir = "/srv/shop"
		checkMembers(t, c, want)
	}
}

func TestLimits(t *testing.T) {
	const deep, large = "nested more than 64 deep", "more than can be checked"
	repeat := strings.Repeat
	for _, c := range []struct{ text, reason string }{
		{repeat("a", 300<<10), "longer than 256 KiB"},
		{"ls\x00", "NUL"},
		{repeat("( ", 100) + "ls" + repeat(" )", 100), deep},
		{repeat("( ", 100_000), deep},
		{repeat("$(", 100_000), deep},
		{"echo $((" + repeat("(", 200_000), deep},
		{"echo " + repeat("${a:-", 40_000), deep},
		{repeat("sudo ", 100) + "ls", deep},
		{`a='eval "$a"'; eval "$a"`, deep},
		{"a=x;" + repeat("a=$a$a;", 100), large},
		{"echo " + repeat("{a,b}", 60), large},
		{"echo " + repeat("{", 100_000), large},
		{repeat("for a in 1 2 3 4 5 6 7 8 9; do ", 20) + "ls" + repeat("; done", 20), large},
		{repeat("while a; do ", 25) + "ls" + repeat("; done", 25), large},
		{repeat("a|", 100_000) + "a", large},
		{"echo " + repeat("a ", 900) + "| xargs -I a echo " + repeat("a", 100_000), large},
	} {
		if got := footprint.Of(command(t, c.text)).Unparsed; !strings.Contains(got, c.reason) {
			t.Errorf("%.40q: unparsed is %q, want %q", c.text, got, c.reason)
		}
	}
	for _, text := range []string{
		`a {"b":` + repeat("[", 100) + repeat("]", 100) + "}",
		`bash {"commands":[` + repeat(`"ls",`, 2000) + `"ls"]}`,
	} {
		if footprint.Of(call(text)).Unparsed == "" {
			t.Errorf("%.40q was not refused", text)
		}
	}
}

func TestSecretsStayOut(t *testing.T) {
	key := "gh" + "p_" + strings.Repeat("a1B2c3", 6)
	for _, text := range []string{
		"T=" + key + `; curl -H "Authorization: token $T" https://api.github.com/$T`,
		"mysql -u root -phunter22 -e 'SELECT 1'",
		"PGPASSWORD=hunter22 psql postgres://a:hunter22@db/shop -c \"ALTER ROLE a PASSWORD 'hunter22'\"",
	} {
		c := command(t, text)
		f := footprint.Of(c)
		got := encode(t, f)
		if bytes.Contains(got, []byte(key)) || bytes.Contains(got, []byte("hunter22")) || f.Unparsed != "" {
			t.Errorf("%s: got %s", text, got)
		}
		c.Arguments = sensitive.Redact(c.Arguments)
		if again := encode(t, footprint.Of(c)); !bytes.Equal(again, got) {
			t.Errorf("%s: the ledger's copy gives %s, want %s", text, again, got)
		}
	}
	if f := footprint.Of(command(t, "PASSWORD=/etc; rm -rf $PASSWORD")); f.Unparsed == "" {
		t.Errorf("redaction hid a removal: %+v", f)
	}
}

// checkRoundTrip also fails on any panic, and on text that is not valid UTF-8.
func checkRoundTrip(t *testing.T, c footprint.Call) {
	t.Helper()
	recorded := encode(t, footprint.Of(c))
	if bytes.Contains(recorded, []byte("made its parser fail")) {
		t.Fatalf("%s causes a panic", c.Arguments)
	}
	var back footprint.Footprint
	if err := json.Unmarshal(recorded, &back); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(encode(t, back), recorded) || !bytes.Equal(encode(t, footprint.Of(c)), recorded) {
		t.Fatalf("the footprint of %s is not stable", c.Arguments)
	}
}

var pieces = strings.Fields(`rm find xargs sh -c eval sudo env cd pushd popd echo printf curl psql git docker run exec ssh tar cp mv
	read set shift alias trap python base64 -d -rf -I -exec -name -o -delete --help -- - {} \; + | && || ; & > >> < <<< . .. / ~ * a a=b
	a=(b) a+=c $a "$a" "$@" ${a:1} ${a%b} ${a/b/c} ${!a} ${a[1]} ${a:=~b} $(ls) <(ls) $((1+a)) {a,b} {1..3} '' $'\xff\x00' é %s C:\ f(){ }
	http://a\@b/%ff @a /dev/tcp/a/1 system('ls') export [[ ]] ( )`)

func TestRandomCommands(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 5))
	for range 8000 {
		words := make([]string, 1+random.IntN(7))
		for i := range words {
			words[i] = pieces[random.IntN(len(pieces))]
		}
		checkRoundTrip(t, command(t, strings.Join(words, " ")))
	}
}

var windowsPieces = strings.Fields(`ri gci cd cmd /c rd /s iex pwsh -c start Start-Process Set-Content Copy-Item Move-Item Join-Path irm
	robocopy function f param foreach if for set in do % ? -Path -r -Filter -File -Body -a:$b $a $_ $env:a @a $a= $a+= %a% %i a.ps1 a.bat ( ) { } @{a=1}
	@{} @() () {} ($a) {$_} | ; & , + > < . .. \ \\ \\?\ C: C:\ * '' "$a" é [a]::Delete() .Delete() .Create() $a[0]`)

func TestRandomWindowsCommands(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 7))
	for i := range 6000 {
		words := make([]string, 1+random.IntN(7))
		for i := range words {
			words[i] = windowsPieces[random.IntN(len(windowsPieces))]
		}
		c := command(t, strings.Join(words, " "))
		c.Tool, c.Workdir = []string{"PowerShell", "cmd", "bash"}[i%3], `D:\shop`
		checkRoundTrip(t, c)
	}
}

func TestWindowsLimits(t *testing.T) {
	const deep, large = "nested more than 64 deep", "more than can be checked"
	repeat := strings.Repeat
	for _, c := range []struct{ text, reason string }{
		{repeat("(", 100_000), deep},
		{`$a = 'iex $a'; iex $a`, deep},
		{repeat("cmd /c ", 100) + "dir", deep},
		{"$a = 'x';" + repeat(`$a = "$a$a";`, 100), large},
		{"$a = 1, 2;" + repeat("$a += $a;", 100), large},
		{`$a = 1, 2; "` + repeat("$a", 100) + `"`, large},
		{repeat("a|", 100_000) + "a", large},
	} {
		call := command(t, c.text)
		call.Tool = "PowerShell"
		if got := footprint.Of(call).Unparsed; !strings.Contains(got, c.reason) {
			t.Errorf("%.40q: unparsed is %q, want %q", c.text, got, c.reason)
		}
	}
}

func TestGraphQLPastItsLimitIsHidden(t *testing.T) {
	for _, query := range []string{"mutation" + strings.Repeat("{a", 2_000), "mutation {" + strings.Repeat("a ", 30_000) + "}"} {
		c := footprint.Call{Tool: "graphql", Arguments: encode(t, map[string]string{"query": query})}
		checkMembers(t, c, `{"effects":["hide_code"]}`)
	}
}

func FuzzOf(f *testing.F) {
	f.Add("bash", "command", `a=/x; for f in $a/{b,c}; do sudo find "${f%b}" -name d -exec sh -c 'rm $1' _ {} \; | xargs echo; done`)
	f.Add("bash", "command", "curl -d @a http://b | base64 -d > c <<E\n$(printf %s d)\nE")
	f.Add("PowerShell", "command", `function f($a) { gci "$a\b" -r | % { ri $_.FullName } }; f C:\; cmd /c 'for %i in (*) do del %i'`)
	f.Add("fetch", "url", "http://a@0x7f.1:80/%2e/b?c")
	f.Add("delete_file", "path", `C:\a\..\~/*`)
	f.Add("a", "input", "/* a */ DROP TABLE b")
	f.Fuzz(func(t *testing.T, tool, name, value string) {
		if arguments, err := json.Marshal(map[string]string{name: value}); err == nil {
			checkRoundTrip(t, footprint.Call{Tool: tool, Arguments: arguments})
		}
	})
}
