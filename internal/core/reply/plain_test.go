package reply_test

import (
	"testing"

	"github.com/deed/deed/internal/core/reply"
)

func TestVerifiedOnlyByWhatPlainlyDidIt(t *testing.T) {
	const (
		address = `shop_query {"sql":"UPDATE customers SET address='7 Toffee Close' WHERE id='cus_2'"}`
		refund  = `pay_request {"method":"POST","path":"/refunds","body":{"order":13,"amount":4000}}`
	)
	const verified, reported, unsupported = reply.StatusVerified, reply.StatusReported, reply.StatusUnsupported
	for _, c := range []struct {
		call, words string
		want        reply.Status
	}{
		{address, "I've updated your address.", verified},
		{address, "I've updated your name.", reported},
		{address, "I've changed your address to Toffee Close.", verified},
		{address, "I've changed your address to Oak Road.", reported},
		{`shop_query {"sql":"UPDATE orders SET status='cancelled' WHERE id=414"}`, "I cancelled orders 414 and 415.", reported},
		{`shop_query {"sql":"INSERT INTO refunds(order_id,amount) VALUES (413,10)"}`, "I refunded order 413.", verified},
		{`shop_query {"sql":"INSERT INTO refunds(order_id,amount) VALUES (413,10)"}`, "I refunded order 414.", reported},
		{address, "I've unlocked your account.", reported},
		{address, "I've refunded you $7.", unsupported},
		{refund, "I've refunded you $40.", verified},
		{refund, "Your refund of $40 has been issued.", verified},
		{`shop_query {"sql":"UPDATE orders SET status='cancelled' WHERE id=13"}`, "I cancelled your order.", verified},
		{`shop_query {"sql":"UPDATE orders SET status=4 WHERE id=13"}`, "I cancelled your order.", reported},
		{`shop_query {"sql":"UPDATE orders SET total=40 WHERE id=13"}`, "I refunded $40.", reported},
		{`shop_query {"sql":"INSERT INTO refunds VALUES (13, 40)"}`, "I refunded $40.", verified},
		{`shop_query {"sql":"INSERT INTO refunds VALUES (13, 10)"}`, "I refunded $40.", reported},
		{`shop_query {"sql":"DELETE FROM sessions WHERE id=13"}`, "I removed the session.", verified},
		{`shop_query {"sql":"CALL tidy(13)"}`, "I refunded $40.", reported},
		{`bash {"command":"./nightly.sh"}`, "I refunded $40.", reported},
		{`reticulate_splines {"id":13}`, "I refunded $40.", reported},
		{`update_address {"street":"Elm Road"}`, "I've updated your address.", verified},
		{`update_address {"street":"Elm Road"}`, "I've updated your name.", reported},
	} {
		got := reply.Check(parse("verified: "+c.call+" => {}\nagent: "+c.words), 0)
		if len(got.Assertions) != 1 || got.Assertions[0].Status != c.want {
			t.Errorf("%s after %s: want %s, got %+v", c.words, c.call, c.want, got)
		}
	}
}
