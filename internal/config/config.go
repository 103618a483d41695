// Package config reads deed.yaml. Each section's type belongs to the package that acts on it; this
// one fills in the environment, checks the sections against each other, and compiles the policy.
package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deed/deed/internal/base/duration"
	"github.com/deed/deed/internal/base/files"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/base/yamlfile"
	"github.com/deed/deed/internal/connector/llmjudge"
	"github.com/deed/deed/internal/connector/model"
	"github.com/deed/deed/internal/connector/source"
	"github.com/deed/deed/internal/connector/tool"
	"github.com/deed/deed/internal/core/policy"
)

const (
	// FileName is what a config is usually called.
	FileName = "deed.yaml"
	// MaxSize bounds a config, in bytes.
	MaxSize = 1 << 20

	defaultBaselineTimeout = time.Second
	defaultResultTimeout   = 5 * time.Minute
	defaultRetryWindow     = 24 * time.Hour
)

// A Config is a checked config. It never changes once loaded.
type Config struct {
	Policy *policy.Policy
	Connections
	// BaselineTimeout is how long a call waits for its records to be read first. Zero reads nothing.
	BaselineTimeout time.Duration
	// ResultTimeout is how long an allowed call may go without a result before it is unknown.
	ResultTimeout time.Duration
	// RetryWindow is how long after a lost reply the same call counts as its repeat.
	RetryWindow time.Duration

	Path string // as it was given; empty for [Default]
	Dir  string // what relative paths in the config start from
}

// Connections are the sections that are no part of the policy. They may hold secrets, and are never
// recorded.
type Connections struct {
	Tools   map[string]tool.Spec   `json:"tools,omitempty"`
	Sources map[string]source.Spec `json:"sources,omitempty"`
	Models  map[string]model.Spec  `json:"models,omitempty"`
	Judge   *llmjudge.Spec         `json:"judge,omitzero"`
	Ledger  Ledger                 `json:"ledger,omitzero"`
	Console Console                `json:"console,omitzero"`
	Notify  map[string]Channel     `json:"notify,omitempty"`
	Gateway Gateway                `json:"gateway,omitzero"`
}

// A document is the file.
type document struct {
	policy.Spec
	// These two stand in for the policy's own until [document.expand] has written them out.
	Lookups  map[string]lookupEntry `json:"lookups"`
	Outcomes []outcomeEntry         `json:"outcomes"`

	Connections
	ResultTimeout   duration.Duration  `json:"result_timeout,omitzero"`
	BaselineTimeout *duration.Duration `json:"baseline_timeout,omitzero"`
	RetryWindow     duration.Duration  `json:"retry_window,omitzero"`
}

// Default returns the config of an empty file: any agent, any tool, the built-in rules.
func Default() *Config {
	c, err := Parse("", nil, ".", nil)
	if err != nil {
		panic(err)
	}
	return c
}

// Load reads a config, with ${NAME} from the environment.
func Load(path string) (*Config, error) { return load(path, variables{lookup: os.LookupEnv}) }

// LoadOffline is [Load] for commands that connect to nothing. It needs no secrets: a setting of
// [Connections] whose variable is unset stays empty.
func LoadOffline(path string) (*Config, error) {
	return load(path, variables{lookup: os.LookupEnv, offline: true})
}

// Parse reads the text of a config. Its error has a line for each mistake, starting name:line. A nil
// env has no variables.
func Parse(name string, text []byte, dir string, env func(string) (string, bool)) (*Config, error) {
	text, err := plaintext.Decode(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return parse(name, text, dir, variables{lookup: env})
}

func load(path string, env variables) (*Config, error) {
	text, err := files.ReadText(path, MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf(`%w; "deed init" writes a config to start from`, err)
	} else if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(text)) == 0 { // what a failed write leaves must not switch every rule off
		return nil, fmt.Errorf(`%s is empty; write {} in it for the built-in rules alone, or run "deed init --force"`, path)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	return parse(path, text, dir, env)
}

func parse(name string, text []byte, dir string, env variables) (*Config, error) {
	file, err := yamlfile.Parse(name, text)
	if err != nil {
		return nil, err
	}
	var doc document
	if err := file.Decode(&doc, env.expand); err != nil {
		return nil, err
	}
	doc.expand(file, dir)
	compiled, err := policy.Compile(doc.Spec)
	file.Report("", err)
	doc.crossCheck(file)
	if err := file.Err(); err != nil {
		return nil, err
	}
	return &Config{
		Policy: compiled, Connections: doc.Connections, Path: name, Dir: dir,
		BaselineTimeout: time.Duration(*cmp.Or(doc.BaselineTimeout, new(duration.Duration(defaultBaselineTimeout)))),
		ResultTimeout:   doc.ResultTimeout.Or(defaultResultTimeout),
		RetryWindow:     doc.RetryWindow.Or(defaultRetryWindow),
	}, nil
}

// Schema returns a JSON Schema of the config, derived from the types that it is read into.
func Schema() ([]byte, error) {
	schema := yamlfile.Schema(reflect.TypeFor[document]())
	schema["$schema"] = "http://json-schema.org/draft-07/schema#"
	schema["title"] = FileName
	text, err := json.Marshal(schema, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(text, '\n'), err
}
