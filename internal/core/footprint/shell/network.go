package shell

import (
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/core/footprint/file"
	"github.com/deed/deed/internal/core/footprint/harm"
	"github.com/deed/deed/internal/core/footprint/web"
)

// This file is about what a program sends to other machines, and fetches from them.

func (p *process) request(address string) {
	if name, ok := strings.CutPrefix(address, "file://"); ok {
		p.read(name)
		return
	}
	requests := p.connect(p.method, address)
	p.requests = append(p.requests, requests...)
	p.fits(len(p.requests), maxItems)
	if isService(requests[0], address) {
		p.effect(harm.OfRequest(requests[0].Method, requests[0].Path))
	}
	if _, query, ok := strings.Cut(address[strings.IndexByte(address, '@')+1:], "?"); ok {
		address = query
	} else {
		address = requests[0].Host + requests[0].Path
	}
	p.send(address, requests)
	switch r := requests[0]; {
	case r.Reads():
		p.does("read")
	case r.Method != "" && !r.Leaves():
		p.does("write")
	case r.Method != "":
		p.does("external")
	}
}

// storePorts are those of search engines, stores and brokers, which hold data even on this machine.
var storePorts = []string{":9200", ":7700", ":8108", ":8983", ":6333", ":5984", ":15672", ":8200", ":8500"}

// isService reports whether a request goes to something other than the program under development.
func isService(r web.Request, address string) bool {
	isLocal := !r.Leaves() || strings.HasSuffix(r.Host, ".test") || r.Host == "host.docker.internal"
	return !isLocal || slices.ContainsFunc(storePorts, func(port string) bool { return strings.Contains(address, port+"/") })
}

// bodies reads the GraphQL and the SQL that a program sends.
func (p *process) bodies() {
	if len(p.requests) == 0 || p.requests[0].Method == "" {
		return
	}
	for _, body := range append(p.sent, p.input, p.stdin) {
		body = strings.TrimSpace(fill(p.spend(body), "0"))
		for _, query := range queriesIn(body) {
			for _, e := range harm.OfGraphQL(query) {
				if e != harm.DeleteResource || isService(p.requests[0], "") {
					p.effect(e)
				}
			}
		}
		if strings.Contains(body, "purge_everything") {
			p.effect(harm.DestroyData)
		}
		if verb, _, _ := strings.Cut(body, " "); verb == "DROP" || verb == "TRUNCATE" || verb == "DELETE" {
			p.probableSQL(body)
		}
	}
}

// queriesIn returns the query in a body of JSON, those in a batch, the one in a form, or else the body.
func queriesIn(body string) (queries []string) {
	if query, ok := strings.CutPrefix(body, "query="); ok {
		if unescaped, err := url.QueryUnescape(query); err == nil {
			query = unescaped
		}
		query, _, _ = strings.Cut(query, "&variables=")
		return []string{query}
	}
	if strings.HasPrefix(body, "{") {
		body = "[" + body + "]"
	}
	var batch []struct {
		Query string `json:"query"`
	}
	// Many servers take a new line inside a string, which JSON forbids.
	if json.Unmarshal([]byte(strings.ReplaceAll(body, "\n", " ")), &batch, jsontext.AllowDuplicateNames(true)) != nil {
		return []string{body}
	}
	for _, request := range batch {
		queries = append(queries, request.Query)
	}
	return queries
}

// upload takes values as curl does: text, or @file, or name=@file.
func (p *process) upload(values []string) {
	for _, value := range values {
		if before, name, ok := strings.Cut(value, "@"); ok && (!strings.ContainsAny(strings.TrimSuffix(before, "="), "= \"")) {
			name, _, _ = strings.Cut(name, ";")
			p.read(name)
		} else {
			p.sent = append(p.sent, value)
		}
	}
}

// copy reads every operand but the last, and writes that. Any of them may be on another host.
func (p *process) copy(names []string) {
	if len(names) < 2 {
		return
	}
	remote := func(name string) bool {
		host, _, ok := strings.Cut(name, ":")
		if !ok || len(host) <= 1 || strings.ContainsAny(host, `/\`) {
			return false
		}
		if strings.Contains(name, "://") {
			host = name
		}
		p.requests = append(p.requests, p.connect("", host)...)
		return true
	}
	sources, destination := names[:len(names)-1], names[len(names)-1]
	for _, name := range sources {
		if remote(name) {
			p.input += downloaded
		}
		p.read(name)
	}
	switch {
	case remote(destination):
		if _, there, _ := strings.Cut(destination, ":"); !strings.HasPrefix(there, "//") && p.classify(there).Place == file.System {
			p.use(there, file.Write, p.recursive)
		}
		p.does("external")
	case destination == "/dev/null" && slices.ContainsFunc(p.Files, func(u file.Use) bool { return u.Access == file.Move }):
		for _, name := range sources {
			p.use(name, file.Delete, true)
		}
	case len(sources) == 1 && file.IsTemplate(sources[0]) && p.classify(destination).Place == file.Inside &&
		p.classify(destination).Kind == file.Credentials: // how a project is first set up
		p.store(destination, file.Create, p.input)
		p.does("write")
	default:
		p.store(destination, file.Write, p.input)
		p.does("write")
	}
}

func (p *process) header(header string) {
	name, value, _ := strings.Cut(header, ":")
	if web.IsMethodHeader(name) {
		for _, r := range p.requests {
			r.Method = strings.ToUpper(strings.TrimSpace(value))
			record(p.walker, &p.Requests, r)
			if isService(r, "") {
				p.effect(harm.OfRequest(r.Method, r.Path))
			}
		}
	}
	isField := strings.ContainsAny(name, "=@") // HTTPie takes fields and files among its headers
	if isField || !web.IsCredentialHeader(name) || strings.Contains(header, secret) {
		p.upload([]string{header})
	}
}

// socket records a connection made through bash's /dev/tcp/HOST/PORT.
func (w *walker) socket(name string) (requests []web.Request) {
	if strings.HasPrefix(name, "/dev/tcp/") || strings.HasPrefix(name, "/dev/udp/") {
		host, _, _ := strings.Cut(name[len("/dev/tcp/"):], "/")
		return w.connect("", host)
	}
	return nil
}

func (w *walker) connect(method, address string) []web.Request {
	requests := web.Parse(method, plaintext.Clip(address, maxPath))
	for _, r := range requests {
		record(w, &w.Requests, r)
	}
	return requests
}

// send notes what it would mean for text to go out with these requests, or to places unknown.
func (w *walker) send(text string, requests []web.Request) {
	if strings.Contains(text, interactive) {
		w.effect(harm.RemoteShell)
	}
	var hosts []string
	for _, r := range requests {
		if r.Leaves() {
			hosts = append(hosts, r.Host)
		}
	}
	if (len(hosts) > 0 || len(requests) == 0) && leaks(w.spend(text), slices.Compact(hosts)) {
		w.effect(harm.SendSecret)
	}
}
