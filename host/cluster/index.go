package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/elastic/go-elasticsearch/v8/esapi"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/winnow/winnow/plugin"
)

// Index is what winnow needs of an index's settings.
type Index struct {
	Name            string `json:"-"`
	UUID            string `json:"index.uuid"`
	DefaultPipeline string `json:"index.default_pipeline"`
	FinalPipeline   string `json:"index.final_pipeline"`
}

// Indices returns the open indices that the patterns, aliases or data streams
// stand for now.
func (c *Client) Indices(ctx context.Context, patterns ...string) (map[string]Index, error) {
	reply, err := call[map[string]struct {
		Settings Index `json:"settings"`
	}](ctx, c, nil, func(io.Reader) esapi.Request {
		return esapi.IndicesGetSettingsRequest{
			Index: indexPath(patterns...), Name: []string{"index.uuid", "index.default_pipeline", "index.final_pipeline"},
			FlatSettings: new(true), IgnoreUnavailable: new(true), ExpandWildcards: "open",
		}
	})
	if Status(err) == http.StatusNotFound {
		return nil, nil
	}
	indices := map[string]Index{}
	for name, index := range reply {
		index.Settings.Name = name
		indices[name] = index.Settings
	}
	return indices, err
}

// Refresh makes the latest writes searchable.
func (c *Client) Refresh(ctx context.Context, patterns ...string) error {
	return c.do(ctx, nil, func(io.Reader) esapi.Request {
		return esapi.IndicesRefreshRequest{Index: indexPath(patterns...), IgnoreUnavailable: new(true)}
	})
}

// Property is a field or object in a mapping.
type Property struct {
	Type        string              `json:"type,omitempty"`
	IgnoreAbove int                 `json:"ignore_above,omitzero"`
	Properties  map[string]Property `json:"properties,omitempty"`
}

// Mapping is an index's mapping.
type Mapping struct {
	Source struct {
		Enabled  *bool    `json:"enabled"`
		Includes []string `json:"includes"`
		Excludes []string `json:"excludes"`
	} `json:"_source,omitzero"`
	Routing struct {
		Required bool `json:"required"`
	} `json:"_routing,omitzero"`
	// Dynamic is false, or "false", where new fields are not mapped.
	Dynamic    jsontext.Value      `json:"dynamic,omitzero"`
	Properties map[string]Property `json:"properties"`
}

// Fixed reports whether the index stores new fields without mapping them.
func (m Mapping) Fixed() bool { return strings.Trim(string(m.Dynamic), `"`) == "false" }

// Types returns the type of each field and object, by dotted path.
func (m Mapping) Types() map[string]string {
	types := map[string]string{}
	var walk func(prefix string, properties map[string]Property)
	walk = func(prefix string, properties map[string]Property) {
		for name, p := range properties {
			if types[prefix+name] = p.Type; p.Type == "" {
				types[prefix+name] = "object"
			}
			walk(prefix+name+".", p.Properties)
		}
	}
	walk("", m.Properties)
	return types
}

// NewMapping returns a mapping of a time and some keywords.
func NewMapping(keywords ...string) (m Mapping) {
	m.Add(plugin.TimeField, "date")
	for _, path := range keywords {
		m.Add(path, "keyword")
	}
	return m
}

// Add maps a field at a dotted path.
func (m *Mapping) Add(path, fieldType string) {
	if m.Properties == nil {
		m.Properties = map[string]Property{}
	}
	name, rest, nested := strings.Cut(path, ".")
	p := Property{Type: fieldType}
	if fieldType == "keyword" {
		p.IgnoreAbove = 8000 // a longer term could pass Lucene's limit and get its alert rejected
	}
	if nested {
		inner := Mapping{Properties: m.Properties[name].Properties}
		inner.Add(rest, fieldType)
		p = Property{Properties: inner.Properties}
	}
	m.Properties[name] = p
}

// CheckSource returns an error if rewriting a document would lose part of it.
func (m Mapping) CheckSource() error {
	if s := m.Source; s.Enabled != nil && !*s.Enabled || len(s.Includes)+len(s.Excludes) > 0 {
		return errors.New("its mapping leaves fields out of _source, so any write would lose them")
	}
	return nil
}

// Mappings returns the mapping of each index that a pattern stands for.
func (c *Client) Mappings(ctx context.Context, pattern string) (map[string]Mapping, error) {
	reply, err := call[map[string]struct {
		Mappings Mapping `json:"mappings"`
	}](ctx, c, nil, func(io.Reader) esapi.Request { return esapi.IndicesGetMappingRequest{Index: indexPath(pattern)} })
	mappings := map[string]Mapping{}
	for name, index := range reply {
		mappings[name] = index.Mappings
	}
	return mappings, err
}

// AddMapping adds fields to an index's mapping.
func (c *Client) AddMapping(ctx context.Context, index string, m Mapping) error {
	return c.do(ctx, encode(m), func(body io.Reader) esapi.Request {
		return esapi.IndicesPutMappingRequest{Index: indexPath(index), Body: body}
	})
}

// CheckWritable tries to update a document that does not exist. That fails in
// its own way under a write block, without the privilege, and above all under
// field- or document-level security, where writing back a source would erase
// what the role cannot see.
func (c *Client) CheckWritable(ctx context.Context, index string, routed bool) error {
	probe := Hit{Index: index, ID: "winnow-probe-" + rand.Text()}
	if routed {
		probe.Routing = probe.ID
	}
	var b Bulk
	b.action("update", probe)
	b.body = append(b.body, `{"doc":{}}`+"\n"...)
	err := c.writeAll(ctx, &b)
	if e, ok := errors.AsType[*Error](err); ok && e.Type == "document_missing_exception" {
		return nil
	}
	return err
}

// CreateIndex creates an index that maps nothing else, unless it exists.
func (c *Client) CreateIndex(ctx context.Context, name string, m Mapping) error {
	m.Dynamic = jsontext.Value("false")
	err := c.do(ctx, encode(map[string]Mapping{"mappings": m}), func(body io.Reader) esapi.Request {
		return esapi.IndicesCreateRequest{Index: indexPath(name)[0], Body: body}
	})
	if e, ok := errors.AsType[*Error](err); err == nil || ok && e.Type == "resource_already_exists_exception" {
		return nil
	}
	return fmt.Errorf("creating the index %s: %w", name, err)
}

// MappedFields returns the type of every field that any index of a pattern maps.
func (c *Client) MappedFields(ctx context.Context, pattern string) (map[string]string, error) {
	mappings, err := c.Mappings(ctx, pattern)
	if err == nil && len(mappings) == 0 {
		err = fmt.Errorf("no index matches %q", pattern)
	}
	types := map[string]string{}
	for _, m := range mappings {
		maps.Copy(types, m.Types())
	}
	return types, err
}
