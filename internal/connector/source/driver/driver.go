// Package driver defines what a connector to a system of record implements. A connector is a folder
// beside this one whose Spec is a [Spec], and a line in source.Connectors.
package driver

import (
	"context"
	"net"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/connector/oauth"
	"github.com/deed/deed/internal/connector/source/meter"
	"github.com/deed/deed/internal/core/outcome"
	"github.com/deed/deed/internal/core/outcome/query"
)

// A Spec is a connector's settings in the configuration.
type Spec interface {
	// Validate checks the settings without connecting.
	Validate() error
	// Address names the system that is read. It holds no credential, and is equal for two sources that
	// show the same records. It is empty for settings that are not valid.
	Address(dir string) string
	// Open prepares a source, without connecting.
	Open(env Env, m *meter.Meter) (Source, error)
}

// An Env is what a source is given besides its settings.
type Env struct {
	Name  string      // in the configuration
	Dir   string      // where relative paths start
	Vault oauth.Vault // keeps OAuth tokens; nil keeps them in memory
}

// A Source is a system of record. It cannot write, and its errors hold no credential.
type Source interface {
	// Read returns all the records that a query finds. No records and no error means that the system
	// itself says there are none; an answer that is partial or not understood is an error.
	Read(ctx context.Context, q query.Query) ([]jsontext.Value, error)
	// Ping reports whether the system answers and accepts the credential.
	Ping(ctx context.Context) error
	Close()
}

// A Vendor is the Spec of a connector that knows one vendor's API. Its methods work on the zero value.
type Vendor interface {
	Spec
	// Rate returns the default limit of requests a second.
	Rate() int
	Shorthand() Shorthand
}

// A Shorthand lets a read name one of the vendor's objects, under the connector's name, in place of
// sql or get.
type Shorthand struct {
	// Include is the setting that lists what the system sends of a record only when asked.
	Include string
	// Validate checks a read of an object. Its error is a *yamlfile.Error.
	Validate func(query.Spec) error
	// Expand writes into a check of an object all that the object implies. The policy snapshot records
	// the result, so a change here leaves stored rulings as they are.
	Expand func(*outcome.CheckSpec)
	// Digits lists the currencies in whose minor unit the vendor departs from ISO 4217.
	Digits outcome.Digits
}

// HostPort spells a server's place in one way, for a [Spec]'s Address.
func HostPort(host, port string) string {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if slices.Contains([]string{"", "127.0.0.1", "::1"}, host) || strings.HasPrefix(host, "/") { // or a local socket
		host = "localhost"
	}
	return net.JoinHostPort(host, port)
}
