package main

import (
	"fmt"
	"testing"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/testing/deedproc"
	"github.com/deed/deed/internal/testing/servertest"
	"github.com/deed/deed/internal/testing/testdb"
)

// BenchmarkActions puts the same load on a server in this process, where -cpuprofile can see it.
func BenchmarkActions(b *testing.B) {
	for _, store := range []string{"sqlite", "postgres"} {
		for _, n := range []int{1, clients} {
			b.Run(fmt.Sprintf("%s/%d/bare", store, n), func(b *testing.B) { loadActions(b, store, n, style{}) })
			b.Run(fmt.Sprintf("%s/%d/sdk", store, n), func(b *testing.B) { loadActions(b, store, n, style{sdk: true}) })
		}
	}
}

func loadActions(b *testing.B, store string, clients int, style style) {
	options := servertest.Options{Config: policy}
	if store == "postgres" {
		options.Database = testdb.Postgres(b).URL
	}
	server := servertest.Start(b, options)
	s := site{key: server.Key(evidence.Agent, "agent"), servers: []*deedproc.Server{{URL: server.URL()}}}
	actions, err := s.actions(clients, style, mixedCall)
	if err == nil {
		b.ResetTimer()
		_, err = actions.times(b.N)
		b.StopTimer()
	}
	if err != nil {
		b.Fatal(err)
	}
}

// BenchmarkToolCalls does the same for calls through the MCP gateway.
func BenchmarkToolCalls(b *testing.B) {
	upstream := slowTool()
	b.Cleanup(upstream.Close)
	server := servertest.Start(b, servertest.Options{Config: policy + fmt.Sprintf(slowToolConfig, upstream.URL)})
	calls, err := toolCalls(server.URL(), server.Key(evidence.Agent, "agent"), plannedOrder)
	if err == nil {
		b.ResetTimer()
		_, err = calls.times(b.N)
		b.StopTimer()
	}
	if err != nil {
		b.Fatal(err)
	}
}
