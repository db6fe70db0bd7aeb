// Package enrich is winnow's built-in enricher: the scoring that joins the
// heuristics and the models.
//
// An [Engine] is one loaded configuration, and a [Scorer] turns an alert into a
// [Result] with it. [Enricher] serves that to the host, and reloads. The fields
// of a result keep their names, types and meanings in later releases.
package enrich

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/zeebo/xxh3"

	"github.com/winnow/winnow/heuristics"
	"github.com/winnow/winnow/heuristics/layout"
	"github.com/winnow/winnow/heuristics/list"
)

// scoringFormat is the version of the result's fields. It leads winnow.version.
const scoringFormat = 1

// An Engine holds compiled heuristics and settings. It is safe for concurrent use.
type Engine struct {
	Settings Settings
	Set      *heuristics.Set
	// Notes tell the operator what is in force.
	Notes []string

	files     []heuristics.File
	views     []view // the general one, then the audiences by name
	protected []protection
	refs      refs
	revision  string
	version   string
}

// protection is one of the guard's lists that has entries.
type protection struct {
	name string
	*list.List
}

// refs are the fields that the scoring itself reads and sets.
type refs struct {
	risk, severity, ruleID, ruleName layout.Ref
	users, hosts, addresses          layout.Ref
	entities                         []layout.Ref
	score, triggered                 layout.Ref
}

// NewEngine loads the heuristics that the settings choose.
func NewEngine(s Settings) (*Engine, error) {
	files, err := heuristics.Read(s.Heuristics)
	if err != nil {
		return nil, err
	}
	return newEngine(s, files, nil)
}

func newEngine(s Settings, files []heuristics.File, previous *Engine) (*Engine, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	sources := heuristics.Sources{Files: files, Settings: s.Heuristics, Lists: s.Lists, Layouts: s.Layouts}
	if previous != nil {
		sources.Previous = previous.Set
	}
	set, err := heuristics.Load(sources)
	if err != nil {
		return nil, err
	}
	e := &Engine{Settings: s, Set: set, files: files}
	if err := e.addViews(); err != nil {
		return nil, err
	}
	for _, name := range s.Guards.Lists {
		l := set.Lists.Get(name)
		if l == nil {
			return nil, fmt.Errorf("guards.lists: there is no list %q", name)
		}
		if l.Len() > 0 {
			e.protected = append(e.protected, protection{name, l})
		}
	}
	e.addRefs()
	e.addNotes()
	return e, e.fingerprint()
}

func (e *Engine) addViews() error {
	general, err := newView("", Audience{}, e.Settings, e.Set)
	if err != nil {
		return err
	}
	e.views = []view{general}
	for _, name := range slices.Sorted(maps.Keys(e.Settings.Audiences)) {
		v, err := newView(name, e.Settings.Audiences[name], e.Settings, e.Set)
		if err != nil {
			return fmt.Errorf("audience %s: %w", name, err)
		}
		e.views = append(e.views, v)
	}
	return nil
}

// EntityFields are what, with the rule, makes two alerts repeats of each other.
var EntityFields = []string{"user.name", "host.name", "source.ip", "destination.ip", "destination.domain", "process.name"}

func (e *Engine) addRefs() {
	ref := e.Set.Schema().Ref
	e.refs = refs{
		risk: ref("alert.risk"), severity: ref("alert.severity"), ruleID: ref("alert.rule.id"), ruleName: ref("alert.rule.name"),
		score: ref("winnow.policy.score"), triggered: ref("winnow.policy.heuristics"),
	}
	for _, field := range EntityFields {
		e.refs.entities = append(e.refs.entities, ref(field))
	}
	if len(e.protected) > 0 {
		e.refs.users, e.refs.hosts, e.refs.addresses = ref("alert.users"), ref("alert.hosts"), ref("alert.addresses")
	}
}

func (e *Engine) addNotes() {
	if dir := e.Settings.Heuristics.Dir; dir != "" {
		own := slices.DeleteFunc(slices.Clone(e.Set.Heuristics), func(h *heuristics.Heuristic) bool { return h.Shipped })
		e.Notes = append(e.Notes, fmt.Sprintf("the heuristics in %s (%d) replace the shipped pack", dir, len(own)))
	}
	if e.Settings.Suspend {
		e.Notes = append(e.Notes, "every discount is suspended")
	}
}

// fingerprint hashes what affects results. File names do not, so two machines
// with the same rules in different places agree.
func (e *Engine) fingerprint() error {
	s := e.Settings
	s.Heuristics, s.Lists = heuristics.Settings{}, nil
	text, err := json.Marshal(s, json.Deterministic(true))
	if err != nil {
		return err
	}
	text = fmt.Appendf(text, "%q", e.Set.Schema().Reads())
	e.revision = fmt.Sprintf("%d.%012x", scoringFormat, xxh3.HashSeed(text, e.Set.Fingerprint)>>16)
	e.version = e.revision
	return nil
}
