package footprint_test

import (
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/deed/deed/internal/core/footprint"
)

func ofCommand(command string) footprint.Footprint {
	arguments, _ := json.Marshal(map[string]string{"command": command})
	return footprint.Of(footprint.Call{Tool: "Bash", Arguments: arguments, Workdir: "/project"})
}

func TestWhatMayRunAgain(t *testing.T) {
	for want, commands := range map[bool][]string{
		true: {
			"npm test", "npm install && npm run build", "cargo build > build.log", "pytest tests/test_refund.py", "go test ./refund",
			"npm run test:refunds", "git push origin work", "git commit -m 'send refunds'", "docker push shop", "curl https://shop.example/refunds",
			"curl -X PUT https://shop.example/a -d x", "npm start & curl -d a=1 localhost:3000/refunds", "psql -c 'SELECT 1'", "python manage.py migrate",
			`sqlite3 /tmp/t.db "create table if not exists t(a)" && pytest`, "sqlite3 t.db < schema.sql", "psql --version", "psql -l", "pg_dump shop",
			`curl -s localhost:9200/logs/_search -d '{"size":1}'`, `curl localhost:3000/graphql -d '{"query":"{ me { id } }"}'`,
			"gh api graphql -f query='query { viewer { login } }'", "python train_style_transfer.py", "cargo run --bin transfer-server",
			"python transfer_learning.py", "aws ses get-send-quota", "aws s3 cp a s3://b/", "redis-cli set a 1", "redis-cli get publish",
			`python -c "import requests; requests.get('https://shop.example')"`, `python -c "print('requests.post(x)')"`, "mongosh --eval 'db.a.find()'",
		},
		false: {
			"curl -d amount=20 https://shop.example/refunds", "curl -X POST http://127.0.0.1:8080/refunds", "stripe refunds create --charge ch_1",
			"python scripts/refund.py 20", "./send_invoices.sh", "psql -c 'INSERT INTO refunds VALUES (20)'", "gh issue comment 7 -b done",
			"npm test && mail -s done ana@example.com < report.txt",
			"aws ses send-email --to a", "aws --region x sqs send-message --queue-url q", "aws sns publish --message a", "gcloud pubsub topics publish t",
			`python -c "import requests; requests.post('https://shop.example')"`, "python - <<E\nimport httpx\nhttpx.post(url)\nE",
			`node -e "fetch(url, {method: 'POST'})"`, "psql -f x.sql", "mysql shop < x.sql", "cat x.sql | psql", "redis-cli -n 2 INCRBY a 20",
			"mongosh --eval 'db.a.insertOne({})'", "mosquitto_pub -t a -m b", "python send_to_server.py", "python refund_train_tickets.py", //nolint:misspell // a program
			`curl localhost:3000/graphql -d '{"query":"mutation { pay }"}'`, "curl localhost:3000/graphql -d @body.json",
		},
	} {
		for _, command := range commands {
			if f := ofCommand(command); f.Repeatable("Bash") != want {
				t.Errorf("%s: want %t, with %+v", command, want, f.Commands)
			}
		}
	}
	for _, c := range []struct {
		tool, arguments string
		want            bool
	}{
		{"mcp__stripe__create_refund", `{"amount":20}`, false},
		{"exchange_items", `{"order":7}`, false},
		{"send_email", `{"to":"ana@example.com","attachment":"a.pdf"}`, false},
		{"search_orders", `{"q":"refund"}`, true},
		{"Edit", `{"file_path":"/project/a.go","old_string":"a","new_string":"b"}`, true},
		{"mcp__jest__run_tests", `{}`, true},
		{"mcp__playwright__browser_snapshot", `{}`, true},
		{"mcp__playwright__browser_take_screenshot", `{"filename":"a.png"}`, true},
		{"mcp__playwright__browser_wait_for", `{"text":"x"}`, true},
		{"mcp__context7__resolve-library-id", `{"q":"x"}`, true},
		{"mcp__playwright__browser_click", `{"ref":"e1"}`, false},
		{"mcp__ec2__snapshot", `{}`, false},
		{"resolve_ticket_by_id", `{"id":7}`, false},
		{"send_test", `{}`, false},
		{"TodoWrite", `{"todos":[]}`, true},
		{"Task", `{"prompt":"Look around"}`, true},
		{"run_python", `{"code":"print(1)"}`, true},
	} {
		if footprint.Of(footprint.Call{Tool: c.tool, Arguments: []byte(c.arguments)}).Repeatable(c.tool) != c.want {
			t.Errorf("%s: want %t", c.tool, c.want)
		}
	}
}

func TestWhatMayPrintFilesOrTheEnvironment(t *testing.T) {
	for want, commands := range map[bool][]string{
		true: {
			`python -c "print(open('a').read())"`, `python3.12 -c 'import os; print(os.environ)'`, "python - <<EOF\nprint(open(n).read())\nEOF",
			`uv run python -c 'print(x)'`, `node -p process.env`, `perl -ne print a.txt`, `ruby -e 'p ENV'`, `php -r 'readfile($f);'`, `deno eval 'x()'`,
			`bash -c "python3 -c 'x()'"`, "env", "env | sort", "printenv DSN", "export -p", "set", `echo "$DATABASE_URL"`, "jq -n env",
			"docker exec shop env", "kubectl exec shop -- printenv",
		},
		false: {
			"npm test", "python -m pytest -p no:cacheprovider", "python build.py -c release", "node --test", "node --version", "env CI=1 make",
			"set -e; make", "export A=1; make", "make; echo $?", "bun install",
		},
	} {
		for _, command := range commands {
			if f := ofCommand(command); f.ShowsFiles() != want {
				t.Errorf("%s: want %t, with %+v", command, want, f.Commands)
			}
		}
	}
}
