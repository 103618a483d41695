package server_test

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/goccy/go-yaml"

	wire "github.com/deed/deed/api"
	"github.com/deed/deed/evidence"
	"github.com/deed/deed/internal/server/httpapi"
	"github.com/deed/deed/internal/server/otlp"
	"github.com/deed/deed/internal/service/auth"
	"github.com/deed/deed/internal/testing/servertest"
)

var update = flag.Bool("update", false, "rewrite api/openapi.yaml")

const openAPIPath = "../../api/openapi.yaml"

// The description is derived from the routes that the server really serves, the Go types of their
// bodies, and those types' comments and constants.
func TestOpenAPIDescribesTheHandlers(t *testing.T) {
	d := describer{schemas: map[string]any{}, comments: map[string]string{}, constants: map[string][]string{}}
	d.readSource(t, "../../api")
	d.readSource(t, "../../evidence")
	text, err := yaml.MarshalWithOptions(d.document(servertest.Start(t, servertest.Options{}).Routes()), yaml.IndentSequence(true))
	if err != nil {
		t.Fatal(err)
	}
	text = append([]byte("# Written by: go test ./internal/server -run OpenAPI -update\n"), text...)
	if *update {
		if err := os.WriteFile(openAPIPath, text, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if committed, err := os.ReadFile(openAPIPath); err != nil || string(committed) != string(text) {
		t.Errorf("api/openapi.yaml is not what the handlers serve (%v); run go test ./internal/server -run OpenAPI -update", err)
	}
}

type describer struct {
	schemas   map[string]any
	comments  map[string]string   // by package.Type and package.Type.Field
	constants map[string][]string // by package.Type
}

// object builds a mapping from keys and values, in order, and leaves out the empty values.
func object(pairs ...any) (m yaml.MapSlice) {
	for pair := range slices.Chunk(pairs, 2) {
		if v := reflect.ValueOf(pair[1]); v.Kind() == reflect.Bool || v.IsValid() && !v.IsZero() {
			m = append(m, yaml.MapItem{Key: pair[0], Value: pair[1]})
		}
	}
	return m
}

func (d *describer) document(routes []httpapi.Route) yaml.MapSlice {
	paths := map[string]yaml.MapSlice{}
	for _, r := range routes {
		paths[r.Path] = append(paths[r.Path], object(strings.ToLower(r.Method), d.operation(r))...)
	}
	method, path, _ := strings.Cut(otlp.Pattern, " ")
	paths[path] = object(strings.ToLower(method), tracesOperation())
	problem := object("description", "Why the request was refused. After a 429 or a 5xx, send it again with the same Idempotency-Key.",
		"content", object("application/problem+json", object("schema", d.schema(reflect.TypeFor[wire.Problem]()))))
	idempotency := object("name", "Idempotency-Key", "in", "header", "schema", object("type", "string", "maxLength", 255),
		"description", "Makes the request take effect at most once. The same key with another body is a 409.")
	return object(
		"openapi", "3.1.0",
		"info", object("title", "Deed", "version", "1", "license", object("name", "MIT", "identifier", "MIT"),
			"description", "Unknown members, duplicate keys and unknown query parameters are refused. Answers may gain members. x-roles lists who may use an operation."),
		"servers", []any{object("url", "http://127.0.0.1:7433")},
		"security", []any{map[string][]string{"key": {}}},
		"paths", paths,
		"components", object(
			"securitySchemes", object("key", object("type", "http", "scheme", "bearer")),
			"parameters", object("IdempotencyKey", idempotency), "responses", object("Problem", problem), "schemas", d.schemas),
	)
}

func (d *describer) operation(r httpapi.Route) yaml.MapSlice {
	var parameters []any
	for _, name := range regexp.MustCompile(`\{(\w+)\}`).FindAllStringSubmatch(r.Path, -1) {
		parameters = append(parameters, object("name", name[1], "in", "path", "required", true, "schema", object("type", "string")))
	}
	for _, p := range r.Query {
		parameters = append(parameters, object("name", p.Name, "in", "query", "description", p.Summary, "schema", object("type", "string", "enum", p.Values)))
	}
	var body yaml.MapSlice
	if r.Method == http.MethodPost {
		parameters = append(parameters, object("$ref", "#/components/parameters/IdempotencyKey"))
		body = object("content", object("application/json", object("schema", d.schema(r.In))))
	}
	var answer any = map[string]any{}
	if r.Out != nil {
		answer = object("schema", d.schema(r.Out))
	}
	return object("operationId", r.ID, "summary", r.Summary, "x-roles", r.May, "parameters", parameters, "requestBody", body,
		"responses", object(
			"200", object("description", "Done.", "content", object(r.Media, answer)),
			"default", object("$ref", "#/components/responses/Problem")))
}

// tracesOperation is written by hand, since OTLP fixes its bodies, its errors and its way of retrying.
func tracesOperation() yaml.MapSlice {
	message := func(name string) yaml.MapSlice {
		return object("description", name+", in protobuf or in OTLP's JSON.",
			"content", object("application/x-protobuf", map[string]any{}, "application/json", object("schema", object("type", "object"))))
	}
	encoding := object("name", "Content-Encoding", "in", "header", "schema", object("type", "string", "enum", []string{"gzip", "identity"}))
	return object("operationId", "exportTraces", "summary", "Record the tool calls and messages in OpenTelemetry traces, sent by OTLP over HTTP.",
		"x-roles", auth.Act, "parameters", []any{encoding}, "requestBody", message("An ExportTraceServiceRequest"),
		"responses", object("200", message("An ExportTraceServiceResponse"), "default", message("A google.rpc.Status")))
}

func (d *describer) schema(t reflect.Type) yaml.MapSlice {
	switch t {
	case reflect.TypeFor[jsontext.Value]():
		return yaml.MapSlice{}
	case reflect.TypeFor[time.Time]():
		return object("type", "string", "format", "date-time")
	case reflect.TypeFor[evidence.Hash]():
		return object("type", "string", "pattern", "^[0-9a-f]{64}$")
	}
	if _, ok := t.MethodByName("MarshalText"); ok {
		return object("type", "string")
	}
	switch t.Kind() {
	case reflect.String:
		return object("type", "string", "enum", d.constants[t.String()])
	case reflect.Bool:
		return object("type", "boolean")
	case reflect.Pointer:
		if t.Elem().Kind() != reflect.Struct {
			return d.schema(t.Elem())
		}
		return object("oneOf", []any{d.schema(t.Elem()), object("type", "null")})
	case reflect.Slice:
		return object("type", "array", "items", d.schema(t.Elem()))
	case reflect.Map:
		return object("type", "object", "additionalProperties", d.schema(t.Elem()))
	case reflect.Struct:
		if t.Name() == "" {
			return d.members(t)
		}
		if d.schemas[t.Name()] == nil {
			d.schemas[t.Name()] = d.members(t)
		}
		return object("$ref", "#/components/schemas/"+t.Name())
	}
	return object("type", "integer")
}

func (d *describer) members(t reflect.Type) yaml.MapSlice {
	var properties yaml.MapSlice
	var required []string
	for _, f := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		owner := t
		if len(f.Index) > 1 {
			owner = t.FieldByIndex(f.Index[:len(f.Index)-1]).Type
		}
		schema := append(d.schema(f.Type), object("description", d.comments[owner.String()+"."+f.Name])...)
		properties = append(properties, yaml.MapItem{Key: name, Value: schema})
		if !strings.Contains(options, "omit") {
			required = append(required, name)
		}
	}
	return object("type", "object", "description", d.comments[t.String()], "required", required, "properties", properties)
}

func (d *describer) readSource(t *testing.T, folder string) {
	paths, _ := filepath.Glob(folder + "/*.go")
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.GenDecl); ok {
				for _, spec := range decl.Specs {
					d.readSpec(file.Name.Name+".", decl, spec)
				}
			}
		}
	}
}

func (d *describer) readSpec(prefix string, decl *ast.GenDecl, spec ast.Spec) {
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	switch spec := spec.(type) {
	case *ast.ValueSpec:
		if typeName, ok := spec.Type.(*ast.Ident); ok && decl.Tok == token.CONST {
			if literal, ok := spec.Values[0].(*ast.BasicLit); ok {
				value, _ := strconv.Unquote(literal.Value)
				d.constants[prefix+typeName.Name] = append(d.constants[prefix+typeName.Name], value)
			}
		}
	case *ast.TypeSpec:
		d.comments[prefix+spec.Name.Name] = oneLine(decl.Doc.Text())
		if fields, ok := spec.Type.(*ast.StructType); ok {
			for _, f := range fields.Fields.List {
				for _, name := range f.Names {
					d.comments[prefix+spec.Name.Name+"."+name.Name] = oneLine(f.Doc.Text() + f.Comment.Text())
				}
			}
		}
	}
}
