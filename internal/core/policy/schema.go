package policy

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	textmessage "golang.org/x/text/message"

	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/base/plaintext"
	"github.com/deed/deed/internal/core/expr"
	"github.com/deed/deed/internal/core/sensitive"
)

const (
	maxInvalid       = 8 // complaints about one call
	maxCachedSchemas = 1024
	// References can make checking take exponential time. It may take baseSteps, and one more for
	// each byte of the arguments.
	baseSteps = 100_000
)

// validate returns where arguments break a schema, and the parts of the schema that could not be applied.
// Those stop no call: the fault is the author's, and the tool will judge for itself.
func validate(schema, arguments jsontext.Value) (invalid, skipped []string) {
	if len(schema) == 0 {
		return nil, nil
	}
	compiled := schemas.get(schema)
	return compiled.breaches(arguments), compiled.skipped
}

func (v *validator) breaches(arguments jsontext.Value) []string {
	if v.schema == nil {
		return nil
	}
	instance, err := decodeForSchema(arguments)
	if err == nil {
		err = v.check(instance, baseSteps+len(arguments))
	}
	if err == nil {
		return nil
	}
	failure, failed := errors.AsType[*jsonschema.ValidationError](err)
	if !failed {
		return []string{err.Error()}
	}
	all := v.complaints(failure)
	slices.Sort(all)
	all = slices.Compact(all)
	all = all[:min(len(all), maxInvalid)]
	for i, text := range all {
		all[i] = plaintext.Clip(sensitive.Mask(text), maxQuoted)
	}
	return all
}

var english = textmessage.NewPrinter(language.English)

func (v *validator) complaints(failure *jsonschema.ValidationError) []string {
	var all []string
	for _, cause := range failure.Causes {
		all = append(all, v.complaints(cause)...)
	}
	if _, cycle := failure.ErrorKind.(*kind.RefCycle); cycle || len(failure.Causes) > 0 {
		return all
	}
	if extra, ok := failure.ErrorKind.(*kind.AdditionalProperties); ok {
		slices.Sort(extra.Properties)
	}
	text := failure.ErrorKind.LocalizedString(english)
	switch failure.ErrorKind.(type) {
	case *kind.Const, *kind.Enum:
		if v.secret { // the library's words would quote it
			text = "value is not one that the schema allows"
		}
	}
	if len(failure.InstanceLocation) > 0 {
		text = strings.Join(failure.InstanceLocation, ".") + ": " + text
	}
	return []string{text}
}

// decodeForSchema refuses the numbers that the validator would spend long on expanding.
func decodeForSchema(text jsontext.Value) (any, error) {
	for dec := jsontext.NewDecoder(bytes.NewBuffer(text)); ; {
		token, err := dec.ReadToken()
		if err != nil {
			return jsonschema.UnmarshalJSON(bytes.NewReader(text))
		}
		if token.Kind() == '0' {
			if _, err := expr.ParseDecimal(token.String()); err != nil {
				return nil, fmt.Errorf("%s: %w", plaintext.Clip(string(dec.StackPointer()), maxQuoted), err)
			}
		}
	}
}

// A schemaCache keeps compiled schemas by hash.
type schemaCache struct {
	mu       sync.RWMutex
	compiled map[evidence.Hash]*validator
}

var schemas = schemaCache{compiled: map[evidence.Hash]*validator{}}

func (c *schemaCache) get(text jsontext.Value) *validator {
	hash := evidence.HashDocument(text)
	c.mu.RLock()
	schema, ok := c.compiled[hash]
	c.mu.RUnlock()
	if ok {
		return schema
	}
	schema = compileSchema(text)
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.compiled) >= maxCachedSchemas {
		clear(c.compiled)
	}
	c.compiled[hash] = schema
	return schema
}

// A validator is a compiled schema that counts its steps.
type validator struct {
	schema  *jsonschema.Schema // nil if none of it can be applied
	skipped []string
	secret  bool // the schema holds one

	mu        sync.Mutex
	stepsLeft int
}

var errTooManySteps = errors.New("checking them takes too many steps")

// compileSchema leaves out what is wrong with a schema, so that the rest still applies.
func compileSchema(text jsontext.Value) *validator {
	doc, _ := decodeForSchema(text) // nil does not compile
	v := compileDocument(doc)
	if v == nil {
		s := salvager{root: doc}
		v = compileDocument(s.schema(doc, ""))
		if v == nil || len(s.skipped) == 0 {
			return &validator{skipped: []string{"all of it"}}
		}
		v.skipped = append(v.skipped, s.skipped...)
	}
	v.secret = sensitive.HasSecret(string(text))
	slices.Sort(v.skipped)
	v.skipped = slices.Compact(v.skipped)
	v.skipped = v.skipped[:min(len(v.skipped), maxInvalid)]
	for i, part := range v.skipped {
		v.skipped[i] = plaintext.Clip(sensitive.Mask(part), maxQuoted)
	}
	return v
}

// compileDocument returns nil for a schema that does not compile.
func compileDocument(doc any) *validator {
	const location = "deed:///tool.json"
	v := new(validator)
	var parts []*jsonschema.Schema
	c := jsonschema.NewCompiler()
	c.UseLoader(jsonschema.SchemeURLLoader{}) // no scheme: a reference can reach neither files nor the network
	c.UseRegexpEngine(v.regexp)
	c.AssertVocabs()
	c.RegisterVocabulary(&jsonschema.Vocabulary{
		URL: "deed:///parts",
		Compile: func(ctx *jsonschema.CompilerContext, _ map[string]any) (jsonschema.SchemaExt, error) {
			parts = append(parts, ctx.Enqueue(nil))
			return nil, nil
		},
	})
	err := c.AddResource(location, doc)
	if err == nil {
		v.schema, err = c.Compile(location)
	}
	if err != nil {
		return nil
	}
	// A format is the one hook that runs before a part's references are followed. The real formats
	// are only annotations, which tools read more or less strictly.
	for _, part := range parts {
		part.Format = &jsonschema.Format{Validate: v.step}
	}
	return v
}

// step ends each branch of a check once the steps are used up.
func (v *validator) step(any) error {
	v.stepsLeft--
	if v.stepsLeft < 0 {
		return errTooManySteps
	}
	return nil
}

func (v *validator) check(instance any, steps int) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.stepsLeft = steps
	err := v.schema.Validate(instance)
	if v.stepsLeft >= 0 {
		return err
	}
	return errTooManySteps
}

// regexp lets a pattern that Go cannot run, such as one with lookahead, match anything.
func (v *validator) regexp(pattern string) (jsonschema.Regexp, error) {
	if re, err := regexp.Compile(pattern); err == nil {
		return re, nil
	}
	v.skipped = append(v.skipped, "the pattern "+pattern)
	return regexp.Compile("")
}
