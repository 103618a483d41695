package loopback_test

import (
	"net"
	"testing"

	"github.com/deed/deed/internal/testing/loopback"
)

func TestAReservedAddressGoesOnlyToWhoeverNamesIt(t *testing.T) {
	listen := func(address string) string {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		return listener.Addr().String()
	}
	reserved := map[string]bool{}
	for range 100 {
		reserved[listen(loopback.Reserve(t))] = true
	}
	for range 1000 { // on Linux, about 14 of them would get a port that was only found free
		if address := listen("127.0.0.1:0"); reserved[address] {
			t.Fatalf("%s was given out again", address)
		}
	}
}
