// Package loopback gives tests addresses that no other test can take.
package loopback

import (
	"net"
	"testing"
)

// Reserve returns an address that refuses connections until a server listens on it, and again after that
// server stops. A port that is merely found free can go to the next listener on port 0. This one cannot
// until the test ends, because a connection to it stays open.
func Reserve(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	keep := func(conn net.Conn, err error) {
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
	}
	keep(net.Dial("tcp", listener.Addr().String()))
	keep(listener.Accept())
	return listener.Addr().String()
}
