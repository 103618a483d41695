package source

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/base/yamlfile"
	"github.com/deed/deed/internal/connector/source/driver"
	"github.com/deed/deed/internal/connector/source/meter"
)

const (
	defaultTimeout     = 10 * time.Second
	defaultConcurrency = 8

	// A wait for a turn and a read must fit into the time of one background job.
	longestQueue   = 30 * time.Second
	longestTimeout = time.Minute
)

// A Spec is one entry of the configuration's sources. It holds credentials. Exactly one of its
// connectors is set.
type Spec struct {
	Connectors
	// System names the system in place of its address. Sources with one name show the same records.
	System string `json:"system,omitempty"`

	Timeout     duration.Duration `json:"timeout,omitzero"`     // of one read, with all its pages
	Concurrency int               `json:"concurrency,omitzero"` // reads at once, for lookups and again for read-back
	Rate        int               `json:"rate,omitzero"`        // requests a second
	Budget      *Budget           `json:"budget,omitzero"`
}

// A Budget is the most requests that one Deed process makes in a period.
type Budget struct {
	Requests int               `json:"requests"`
	Within   duration.Duration `json:"within"`
}

// Connector returns the name of the spec's connector.
func (s Spec) Connector() string { return s.connector().name }

// connector returns the zero value if none is set.
func (s Spec) connector() connector {
	if given := s.given(); len(given) > 0 {
		return given[0]
	}
	return connector{}
}

// Validate checks the spec without connecting. An error about one member is a [*yamlfile.Error].
func (s Spec) Validate() error {
	switch {
	case len(s.given()) != 1:
		return fmt.Errorf("give exactly one of %s", inWords(connectorNames))
	case time.Duration(s.Timeout) > longestTimeout:
		return yamlfile.Errorf("timeout", "can be at most 1m")
	case s.Concurrency < 0:
		return yamlfile.Errorf("concurrency", "cannot be negative")
	case s.Rate < 0:
		return yamlfile.Errorf("rate", "cannot be negative")
	case s.Budget != nil && (s.Budget.Requests <= 0 || s.Budget.Within <= 0):
		return yamlfile.Errorf("budget", "want requests and within, such as { requests: 10000, within: 24h }")
	}
	return yamlfile.At(s.Connector(), s.connector().Validate())
}

// system returns the digest by which a policy knows the system that the source reads, or "" if the
// spec is incomplete, as it may be offline.
func (s Spec) system(dir string) string {
	var identity string
	if s.System != "" {
		identity = "named " + s.System
	} else if settings := s.connector().Spec; settings != nil {
		identity = settings.Address(dir)
	}
	if identity == "" {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(identity)))
}

func (s Spec) open(env driver.Env) (driver.Source, error) {
	settings, rate := s.connector().Spec, s.Rate
	if vendor, ok := settings.(driver.Vendor); ok {
		rate = cmp.Or(rate, vendor.Rate())
	}
	budget := cmp.Or(s.Budget, &Budget{})
	return settings.Open(env, meter.New(rate, budget.Requests, time.Duration(budget.Within)))
}

// Address names the system that the source reads. See [driver.Spec].
func (s Spec) Address(dir string) string {
	if settings := s.connector().Spec; settings != nil {
		return settings.Address(dir)
	}
	return ""
}
