package heuristics

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/winnow/winnow/heuristics/layout"
	"github.com/winnow/winnow/heuristics/list"
	"github.com/winnow/winnow/plugin/document"
)

// Scope picks detection rules. A rule is in it if anything listed matches.
type Scope struct {
	IDs        []string `json:"ids,omitempty" yaml:"ids,omitempty,flow" doc:"Rule ids: Elastic's rule_id, Wazuh's rule.id, or a wrapped signature's id."`
	Names      []string `json:"names,omitempty" yaml:"names,omitempty,flow" doc:"Rule names, with * and ? as wildcards."`
	Tags       []string `json:"tags,omitempty" yaml:"tags,omitempty,flow" doc:"Elastic's rule tags or Wazuh's rule groups, with wildcards."`
	Tactics    []string `json:"tactics,omitempty" yaml:"tactics,omitempty,flow" doc:"ATT&CK tactics, by name or id."`
	Techniques []string `json:"techniques,omitempty" yaml:"techniques,omitempty,flow" doc:"ATT&CK technique ids. T1110 includes T1110.003."`
}

// scope is a compiled Scope: for each field of the rule, the values it wants.
type scope struct {
	parts []scopePart
	// named holds the ids and names that are spelt out, in lower case.
	named []string
}

type scopePart struct {
	field  layout.Ref
	values *list.List
}

func compileScope(s *Scope, schema *layout.Schema) (*scope, error) {
	var tactics, techniques []string
	for _, name := range s.Tactics {
		tactic, ok := layout.Tactic(name)
		if !ok {
			return nil, fmt.Errorf("%q is not an ATT&CK tactic; they are %s", name, strings.Join(layout.Tactics, ", "))
		}
		tactics = append(tactics, tactic)
	}
	for _, id := range s.Techniques {
		techniques = append(techniques, id, id+".*")
	}
	compiled := &scope{}
	for _, part := range []struct {
		field  string
		values []string
	}{
		{"alert.rule.id", s.IDs}, {"alert.rule.wrapper", s.IDs}, {"alert.rule.name", s.Names},
		{"alert.rule.tags", s.Tags}, {"alert.tactics", tactics}, {"alert.techniques", techniques},
	} {
		if len(part.values) == 0 {
			continue
		}
		values, err := list.New(list.Strings, part.values...)
		if err != nil {
			return nil, err
		}
		compiled.parts = append(compiled.parts, scopePart{schema.Ref(part.field), values})
	}
	if len(compiled.parts) == 0 {
		return nil, errors.New("it lists no rule")
	}
	for _, name := range slices.Concat(s.IDs, s.Names) {
		compiled.named = append(compiled.named, strings.ToLower(name))
	}
	return compiled, nil
}

// covers reports whether the alert's rule is in the scope. A field that is spelt
// twice with different values counts only if doubtful ones should.
func (s *scope) covers(alert *layout.Alert, doubtful bool) bool {
	return slices.ContainsFunc(s.parts, func(p scopePart) bool {
		f := alert.Field(p.field)
		return (doubtful || !f.Conflict) &&
			slices.ContainsFunc(f.Values, func(v document.Value) bool { return p.values.Contains(v.Text) })
	})
}

// InScope reports whether h applies to the alert's rule.
func (h *Heuristic) InScope(alert *layout.Alert) bool {
	return (h.only == nil || h.only.covers(alert, false)) && (h.except == nil || !h.except.covers(alert, true))
}

// Names reports whether h's only spells out a rule with this id or name.
func (h *Heuristic) Names(id, name string) bool {
	return h.only != nil &&
		(slices.Contains(h.only.named, strings.ToLower(id)) || slices.Contains(h.only.named, strings.ToLower(name)))
}
