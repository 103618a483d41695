// Package stripe reads refunds, payment intents, subscriptions and invoices. It never uses Stripe's
// search, which lags.
package stripe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/yamlfile"
	"github.com/deed/deed/internal/connector/source/driver"
	"github.com/deed/deed/internal/connector/source/meter"
	"github.com/deed/deed/internal/connector/source/rest"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/query"
)

const defaultVersion = "2026-07-29.dahlia"

// A Spec says how to reach a Stripe account.
type Spec struct {
	Key     string `json:"key"`               // a restricted key that can only read
	Account string `json:"account,omitempty"` // a connected account
	Version string `json:"version,omitempty"`
	BaseURL string `json:"base_url,omitempty"`
}

// Validate checks the spec without connecting.
func (s Spec) Validate() error {
	if s.Key == "" {
		return yamlfile.Errorf("key", "give a restricted key with read permission")
	}
	return s.rest().Validate()
}

// Address leaves out the key. Stripe's ids are unique across accounts, so no two records are confused.
func (s Spec) Address(dir string) string { return s.rest().Address(dir) }

func (s Spec) rest() rest.Spec {
	headers := map[string]string{"Stripe-Version": cmp.Or(s.Version, defaultVersion)}
	if s.Account != "" {
		headers["Stripe-Account"] = s.Account
	}
	return rest.Spec{BaseURL: cmp.Or(s.BaseURL, "https://api.stripe.com"), Bearer: s.Key, Headers: headers, RetryHeader: "Stripe-Should-Retry"}
}

// A Source is one Stripe account.
type Source struct{ *rest.Source }

// Open prepares a source, without connecting.
func (s Spec) Open(env driver.Env, m *meter.Meter) (driver.Source, error) {
	api, err := rest.New(s.rest(), env, m)
	return Source{api}, err
}

// Rate is a fifth of the 25 requests a second that Stripe allows an account on one endpoint.
func (Spec) Rate() int { return 5 }

// Ping reports whether Stripe accepts the key. A restricted key need not be able to read refunds.
func (s Source) Ping(ctx context.Context) error {
	_, err := s.get(ctx, "/v1/refunds", nil, url.Values{"limit": {"1"}})
	if answer, ok := errors.AsType[*rest.StatusError](err); ok && answer.Status == http.StatusForbidden && answer.Body.IsValid() {
		return nil
	}
	return err
}

// Read fetches an object by its id, or lists those that match the other parameters. Given both, it
// lists refunds, because only the payment's list shows a duplicate.
func (s Source) Read(ctx context.Context, q query.Query) ([]jsontext.Value, error) {
	if q.Object == "" {
		return s.Source.Read(ctx, q)
	}
	filters := url.Values{}
	for name, value := range q.Params {
		if bound, ok := map[string]string{query.From: "created[gte]", query.To: "created[lt]"}[name]; ok {
			t, ok := outcome.Instant(value)
			if !ok {
				return nil, fmt.Errorf("parameter %s is not a time", name)
			}
			filters.Set(bound, unix(t))
		} else if name != "id" && !query.Blank(value) {
			filters.Set(name, query.Text(value))
		}
	}
	if query.Blank(q.Params["id"]) || q.Object == "refund" && len(filters) > 0 {
		return s.list(ctx, q, filters)
	}
	return s.retrieve(ctx, q, filters)
}

func (s Source) retrieve(ctx context.Context, q query.Query, filters url.Values) ([]jsontext.Value, error) {
	body, err := s.get(ctx, "/v1/"+q.Object+"s/{id}", q.Params["id"], url.Values{"expand[]": q.Include})
	if err != nil {
		return nil, unlessMissing(err)
	}
	object := query.Members(body)
	if query.Text(object["object"]) != q.Object {
		return nil, fmt.Errorf("the answer is not a %s", q.Object)
	}
	if len(filters) == 0 {
		return []jsontext.Value{body}, nil
	}
	// The id may come from an agent's receipt, and must not lead past the other parameters. Stripe
	// applies those only to a list, so ask for that of the second in which the object was made.
	made, ok := outcome.Instant(object["created"])
	if !ok {
		return nil, fmt.Errorf("the %s has no time of creation", q.Object)
	}
	filters.Set("created[gte]", unix(made))
	filters.Set("created[lt]", unix(made.Add(time.Second)))
	listed, err := s.list(ctx, q, filters)
	return slices.DeleteFunc(listed, func(other jsontext.Value) bool {
		return query.Text(query.Members(other)["id"]) != query.Text(object["id"])
	}), err
}

func unix(t time.Time) string { return strconv.FormatInt(t.Unix(), 10) }

func (s Source) list(ctx context.Context, q query.Query, values url.Values) ([]jsontext.Value, error) {
	values.Set("limit", "100")
	if q.Object == "subscription" && !values.Has("status") {
		values.Set("status", "all") // or Stripe leaves out the canceled ones
	}
	for _, link := range q.Include {
		values.Add("expand[]", "data."+link)
	}
	return rest.Pages("", func(after string) (rest.Page, error) {
		values.Del("starting_after")
		if after != "" {
			values.Set("starting_after", after)
		}
		body, err := s.get(ctx, "/v1/"+q.Object+"s", nil, values)
		if err != nil && after == "" {
			return rest.Page{}, unlessMissing(err)
		} else if err != nil {
			return rest.Page{}, err
		}
		var page struct {
			Data    []jsontext.Value `json:"data"`
			HasMore *bool            `json:"has_more"`
		}
		if json.Unmarshal(body, &page) != nil || page.Data == nil || page.HasMore == nil {
			return rest.Page{}, errors.New("the answer is not a list")
		}
		if !*page.HasMore {
			return rest.Page{Records: page.Data, Steady: true}, nil
		}
		if len(page.Data) > 0 {
			if last := query.Members(page.Data[len(page.Data)-1])["id"]; !query.Blank(last) {
				return rest.Page{Records: page.Data, Next: query.Text(last), Steady: true}, nil
			}
		}
		return rest.Page{}, errors.New("the list goes on, but gives no id to go on from")
	})
}

func (s Source) get(ctx context.Context, path string, id jsontext.Value, values url.Values) (jsontext.Value, error) {
	u, err := s.URL(path+"?"+values.Encode(), map[string]jsontext.Value{"id": id})
	if err != nil {
		return nil, err
	}
	reply, err := s.Get(ctx, u)
	return reply.Body, err
}

// unlessMissing returns nil for Stripe's word that an object does not exist.
func unlessMissing(err error) error {
	answer, ok := errors.AsType[*rest.StatusError](err)
	if !ok || answer.Status != http.StatusNotFound && answer.Status != http.StatusBadRequest {
		return err
	}
	problem := query.Members(query.Members(answer.Body)["error"])
	switch {
	case query.Text(problem["code"]) != "resource_missing":
		return err
	case strings.Contains(query.Text(problem["message"]), "a similar object exists in"):
		return errors.New("the key and the object are in different modes, live and test")
	}
	return nil
}
