package gate_test

import (
	"testing"
	"time"

	"github.com/deed/deed/api"
	"github.com/deed/deed/client"
	"github.com/deed/deed/evidence"
)

func (d desk) createKey(name string) (key api.Key, err error) {
	err = d.admin.Do(d.t.Context(), "POST", "/v1/keys", api.KeyRequest{Name: name, Role: evidence.Agent}, &key)
	return key, err
}

func TestNoAgentsNamePassesForAnothers(t *testing.T) {
	onEachStore(t, refunds, func(t *testing.T, d desk) {
		for _, name := range []string{"support ", "Support", "supp\u043ert", "\uff53upport", "support\ufe0f", "support\u3164", "help  desk", "Jose\u0301"} {
			equal(t, name, status(d.createKey(name)), 400)
		}
		for _, name := range []string{"support", "help desk", "José", "поддержка-eu", "copy"} {
			equal(t, name, status(d.createKey(name)), 200)
		}
		equal(t, "copy in Cyrillic", status(d.createKey("\u0441\u043e\u0440\u0443")), 400)
	})
}

func TestACallWithARevokedKeyLeavesATrace(t *testing.T) {
	onEachStore(t, refunds, func(t *testing.T, d desk) {
		key := must(d.createKey("support"))(t)
		d.administer("/v1/keys/" + key.ID + "/revoke")
		lastTried := func() time.Time {
			equal(t, "status", status(client.New(d.URL(), key.Secret).Decide(t.Context(), small)), 401)
			var list api.KeyList
			must(0, d.admin.Do(t.Context(), "GET", "/v1/keys", nil, &list))(t)
			return list.Keys[len(list.Keys)-1].Refused
		}
		first := lastTried()
		equal(t, "no trace", first.IsZero(), false)
		equal(t, "within the minute", lastTried(), first)
		d.Advance(2 * time.Minute)
		equal(t, "later", lastTried().After(first), true)
		equal(t, "the archive passes", d.archived().Passed(), true)
	})
}
