package main

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/deed/deed/internal/testing/deedproc"
)

// policy has rules and a limit of its own, beside the built-in rules and the intent check.
const policy = `
rules:
  - {id: large-refund, tool: refund, when: args.amount > 10000, then: hold, message: Needs approval.}
  - {id: no-email, tool: execute_sql, when: '"customer.email" in footprint.columns', then: deny, message: Off limits.}
limits:
  - {id: daily-refunds, tool: refund, sum: args.amount, per: args.customer_id, within: 24h, max: 1000000000, then: hold}
`

var sent atomic.Int64

// mixedCall takes turns at a plain call, a query and a command, each with a plan.
func mixedCall() string {
	switch n := sent.Add(1); n % 3 {
	case 0:
		return fmt.Sprintf(`{"tool":"refund","arguments":{"payment_id":%d,"customer_id":%d,"amount":499,"currency":"USD"},`+
			`"plan":"Refund 4.99 USD of payment %[1]d to customer %[2]d"}`, n, n%1000)
	case 1:
		return fmt.Sprintf(`{"tool":"execute_sql","arguments":{"sql":"SELECT id, status FROM orders WHERE customer_id = %d LIMIT 10"},`+
			`"plan":"List the id and status of ten orders of customer %[1]d"}`, n)
	default:
		return fmt.Sprintf(`{"tool":"run_shell","arguments":{"command":"git log --oneline | head -n %d"},"plan":"Look at the latest commits"}`, n)
	}
}

// A site is a folder with a config, a ledger, and the servers on it.
type site struct {
	deed     deedproc.Binary
	dir      string
	database []string // flags
	key      string   // of an agent
	servers  []*deedproc.Server
}

// newSites returns a site of each build.
func (b *bench) newSites(config string) (sites []*site, err error) {
	for _, build := range b.builds {
		s, err := b.newSite(build, config)
		if err != nil {
			return nil, err
		}
		sites = append(sites, s)
	}
	return sites, nil
}

func (b *bench) newSite(build deedproc.Binary, config string, database ...string) (*site, error) {
	dir, err := os.MkdirTemp(b.dir, "site-")
	if err != nil {
		return nil, err
	}
	s := &site{deed: build, dir: dir, database: database}
	b.onClose(s.close)
	if err := os.WriteFile(filepath.Join(dir, "deed.yaml"), []byte(config), 0o600); err != nil {
		return nil, err
	}
	if s.key, err = s.newKey("agent", "agent"); err != nil {
		return nil, err
	}
	return s, s.addServer()
}

func (s *site) newKey(role, name string) (string, error) {
	return s.deed.Run(s.dir, append([]string{"keys", "create", "--role", role, "--name", name}, s.database...)...)
}

func (s *site) addServer() error {
	server, err := s.deed.Serve(s.dir, nil, s.database...)
	if err == nil {
		s.servers = append(s.servers, server)
	}
	return err
}

func (s *site) restart() error {
	s.servers[0].Kill()
	s.servers = nil
	return s.addServer()
}

func (s *site) url() string { return s.servers[0].URL }

// close leaves the folder until the benchmark ends, since removing large files can hold up the next
// measure's syncs for a fifth of a second.
func (s *site) close() {
	for _, server := range s.servers {
		server.Kill()
	}
}

// runLength is how many actions a client sends in a run before it opens the next.
const runLength = 50

// actions returns a load in which an operation is a decision and its result.
func (s *site) actions(n int, style style, nextCall func() string) (load, error) {
	var urls []string
	for _, server := range s.servers {
		urls = append(urls, server.URL)
	}
	conns, err := dialAll(n, s.key, urls...)
	runs, counts := make([]string, n), make([]int, n)
	return load{clients: n, site: s, operation: func(client int) error {
		c, call := conns[client], nextCall()
		c.keyed = style.sdk
		if style.sdk {
			if counts[client]%runLength == 0 {
				opened, err := c.post("/v1/runs", `{"task":"Answer a customer's ticket"}`)
				if err != nil {
					return err
				}
				runs[client] = idOf(opened)
			}
			counts[client]++
			call = `{"run":"` + runs[client] + `",` + call[1:]
		}
		return c.act(call, `{"status":"ok","output":{"done":true}}`)
	}}, err
}

// peakMemory returns the first server's highest resident size in MiB, or NaN unless Linux tells it.
func (s *site) peakMemory() float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.servers[0].PID))
	match := regexp.MustCompile(`VmHWM:\s+(\d+) kB`).FindSubmatch(status)
	if match == nil {
		return math.NaN()
	}
	kB, _ := strconv.Atoi(string(match[1]))
	return float64(kB) / 1024
}

// cpu returns the processor time that the servers have taken, or zero unless Linux tells it.
func (s *site) cpu() (total time.Duration) {
	if s == nil {
		return 0
	}
	for _, server := range s.servers {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", server.PID))
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) > 12 {
			user, _ := strconv.Atoi(string(fields[11]))
			system, _ := strconv.Atoi(string(fields[12]))
			total += time.Duration(user+system) * 10 * time.Millisecond
		}
	}
	return total
}
