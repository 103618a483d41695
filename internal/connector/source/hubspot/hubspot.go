// Package hubspot reads CRM objects of any type. Each record has its properties as members of its
// own, beside id, createdAt, updatedAt and archived.
package hubspot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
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

const (
	defaultVersion = "2026-09"
	pageSize       = 100
	maxResults     = 10_000 // of one search, over all its pages
)

// A Spec says how to reach a HubSpot account.
type Spec struct {
	Token   string       `json:"token,omitempty"` // a service key
	OAuth2  *rest.OAuth2 `json:"oauth2,omitzero"`
	Version string       `json:"version,omitempty"` // a dated version, or v3
	BaseURL string       `json:"base_url,omitempty"`
}

// Validate checks the spec without connecting.
func (s Spec) Validate() error {
	if (s.Token == "") == (s.OAuth2 == nil) {
		return yamlfile.Errorf("token", "give either a service key with read scopes, or oauth2")
	}
	return s.rest().Validate()
}

// Address is that of the API. Only the credential says which account is read.
func (s Spec) Address(dir string) string { return s.rest().Address(dir) }

func (s Spec) rest() rest.Spec {
	return rest.Spec{BaseURL: cmp.Or(s.BaseURL, "https://api.hubapi.com"), Bearer: s.Token, OAuth2: s.OAuth2}
}

// A Source is one HubSpot account.
type Source struct {
	*rest.Source
	objects  string // the path under which the object types are
	searches *meter.Meter
}

// Open prepares a source, without connecting.
func (s Spec) Open(env driver.Env, m *meter.Meter) (driver.Source, error) {
	objects := "/crm/objects/" + cmp.Or(s.Version, defaultVersion) + "/"
	if s.Version == "v3" {
		objects = "/crm/v3/objects/"
	}
	api, err := rest.New(s.rest(), env, m)
	return Source{api, objects, m.Half()}, err
}

// Rate is two fifths of the ten requests a second of HubSpot's lowest tier. Searches get half of the
// rate, since an account may make only five a second.
func (Spec) Rate() int { return 4 }

// Ping reports whether HubSpot accepts the credential, which need not be able to read contacts.
func (s Source) Ping(ctx context.Context) error {
	u, err := s.URL(s.objects+"contacts?limit=1", nil)
	if err == nil {
		_, err = s.Get(ctx, u)
	}
	if answer, ok := errors.AsType[*rest.StatusError](err); ok && answer.Status == http.StatusForbidden && answer.Body.IsValid() {
		return nil
	}
	return err
}

// Read fetches an object by its id, or a contact by its email. Any other parameters are properties
// to search by, and HubSpot's search lags.
func (s Source) Read(ctx context.Context, q query.Query) ([]jsontext.Value, error) {
	if q.Object == "" {
		return s.Source.Read(ctx, q)
	}
	given := maps.Clone(q.Params)
	maps.DeleteFunc(given, func(_ string, value jsontext.Value) bool { return query.Blank(value) })
	switch {
	case len(given) == 1 && given["id"] != nil:
		return s.retrieve(ctx, q, "id", url.Values{})
	case len(given) == 1 && given["email"] != nil && q.Object == "contacts":
		return s.retrieve(ctx, q, "email", url.Values{"idProperty": {"email"}})
	}
	return s.search(ctx, q, given)
}

func (s Source) retrieve(ctx context.Context, q query.Query, key string, values url.Values) ([]jsontext.Value, error) {
	if len(q.Include) > 0 {
		values.Set("properties", strings.Join(q.Include, ","))
	}
	u, err := s.URL(s.objects+q.Object+"/{id}?"+values.Encode(), map[string]jsontext.Value{"id": q.Params[key]})
	if err != nil {
		return nil, err
	}
	reply, err := s.Get(ctx, u)
	if err == nil {
		return flatten([]jsontext.Value{reply.Body})
	}
	answer, ok := errors.AsType[*rest.StatusError](err)
	switch {
	case !ok || answer.Status != http.StatusNotFound:
		return nil, err
	case query.Text(query.Members(answer.Body)["category"]) == "OBJECT_NOT_FOUND":
		return nil, nil
	}
	// For most missing objects HubSpot sends a page of HTML or nothing, as a proxy or a wrong path
	// would. It is absence once the search agrees.
	found, errSearch := s.search(ctx, q, map[string]jsontext.Value{key: q.Params[key]})
	if errSearch != nil || len(found) > 0 {
		return nil, fmt.Errorf("%w, which a search did not confirm", err)
	}
	return nil, nil
}

type filter struct {
	Property string `json:"propertyName"`
	Operator string `json:"operator"`
	Value    string `json:"value"`
}

type searchRequest struct {
	Groups     []map[string][]filter `json:"filterGroups"`
	Properties []string              `json:"properties,omitempty"`
	Limit      int                   `json:"limit"`
	After      string                `json:"after,omitempty"`
}

func (s Source) search(ctx context.Context, q query.Query, params map[string]jsontext.Value) ([]jsontext.Value, error) {
	filters, err := filtersOf(q.Object, params)
	if err != nil {
		return nil, err
	}
	u, err := s.URL(s.objects+q.Object+"/search", nil)
	if err != nil {
		return nil, err
	}
	end, hasEnd := outcome.Instant(params[query.To])
	isOver, total := hasEnd && end.Before(time.Now()), 0
	objects, err := rest.Pages("", func(after string) (rest.Page, error) {
		request, err := json.Marshal(searchRequest{[]map[string][]filter{{"filters": filters}}, q.Include, pageSize, after})
		if err != nil {
			return rest.Page{}, err
		}
		if err := s.searches.Spend(ctx); err != nil {
			return rest.Page{}, err
		}
		reply, err := s.Search(ctx, u, request)
		if err != nil {
			return rest.Page{}, err
		}
		var page struct {
			Total   int                          `json:"total"`
			Results []jsontext.Value             `json:"results"`
			Paging  map[string]map[string]string `json:"paging"`
		}
		if json.Unmarshal(reply.Body, &page) != nil || page.Results == nil {
			return rest.Page{}, errors.New("the answer is not a list")
		}
		// Nothing is made in a period that is over, so its total shows any record that leaves it.
		steady := isOver && (after == "" || page.Total == total)
		total = page.Total
		if total >= maxResults {
			return rest.Page{}, query.TooMuchError(fmt.Sprintf("the search finds %d records or more, which is HubSpot's limit", maxResults))
		}
		return rest.Page{Records: page.Results, Next: page.Paging["next"]["after"], Steady: steady}, nil
	})
	if err != nil {
		return nil, err
	}
	if len(objects) < total {
		return nil, fmt.Errorf("the search gave only %d of its %d results", len(objects), total)
	}
	return flatten(objects)
}

// olderTypes, by name and by id, call their time of creation createdate and not hs_createdate.
var olderTypes = strings.Fields("contacts 0-1 companies 0-2 deals 0-3 tickets 0-5 products 0-7 line_items 0-8")

func filtersOf(objectType string, params map[string]jsontext.Value) ([]filter, error) {
	created := "hs_createdate"
	if slices.Contains(olderTypes, objectType) {
		created = "createdate"
	}
	var filters []filter
	for _, name := range slices.Sorted(maps.Keys(params)) {
		f := filter{name, "EQ", query.Text(params[name])}
		if operator, ok := map[string]string{query.From: "GTE", query.To: "LT"}[name]; ok {
			t, ok := outcome.Instant(params[name])
			if !ok {
				return nil, fmt.Errorf("parameter %s is not a time", name)
			}
			f = filter{created, operator, strconv.FormatInt(t.UnixMilli(), 10)}
		} else if name == "id" {
			f.Property = "hs_object_id"
		}
		filters = append(filters, f)
	}
	return filters, nil
}

func flatten(objects []jsontext.Value) ([]jsontext.Value, error) {
	records := make([]jsontext.Value, len(objects))
	for i, text := range objects {
		object := query.Members(text)
		record := query.Members(object["properties"])
		if record == nil || query.Blank(object["id"]) {
			return nil, errors.New("the answer is not a CRM object")
		}
		maps.Copy(record, object)
		var err error
		if records[i], err = json.Marshal(record, json.Deterministic(true)); err != nil {
			return nil, err
		}
	}
	return records, nil
}
