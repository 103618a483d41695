// Package scripted measures derived checks on small REST APIs and MCP servers that testdata describes.
//
//	go test ./internal/testing/scripted -v
//
// Each write is made through a real server, once as it should be and once with each fault that changes
// what the system holds. Every such trial has a copy of the system to itself, so no ruling depends on
// another call or on how fast the machine is. The tests share no code with the checks.
//
// The checks may be tuned on testdata/tuned. They must not be tuned on the misses of testdata/held-out.
//
//	system_test.go    what a file describes, and how a system answers a call
//	template_test.go  the values that a file computes
//	fault_test.go     how a write goes wrong
//	serve_test.go     a system as an API or an MCP server
//	score_test.go     the trials and their score
package scripted
