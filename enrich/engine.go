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
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/zeebo/xxh3"

	"github.com/winnow/winnow/enrich/device"
	"github.com/winnow/winnow/enrich/feedback"
	"github.com/winnow/winnow/enrich/model"
	"github.com/winnow/winnow/enrich/peer"
	"github.com/winnow/winnow/heuristics"
	"github.com/winnow/winnow/heuristics/layout"
	"github.com/winnow/winnow/heuristics/list"
	"github.com/winnow/winnow/plugin"
	"github.com/winnow/winnow/plugin/spelling"
)

// scoringFormat is the version of the result's fields. It leads winnow.version.
const scoringFormat = 1

// An Engine holds compiled heuristics, settings and models. It is safe for concurrent use.
type Engine struct {
	Settings Settings
	Set      *heuristics.Set
	Models   Models
	// Peer, Device and Feedback read from alerts what each model needs.
	Peer     *peer.Reader
	Device   *device.Reader
	Feedback *feedback.Reader

	files                         []heuristics.File
	views                         []view // the general one, then the audiences by name
	protected                     []protection
	refs                          refs
	configured, revision, version string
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

	expectation, outcome, group, kind, firstAccess, discountable layout.Ref
	anomalous, strangeness, device                               layout.Ref
	dismissed, confirmed, noise, likelyDismissed                 layout.Ref
	// repeats is set if any heuristic reads the counts of repeats.
	repeats bool
}

// NewEngine loads the heuristics and models that the settings choose.
func NewEngine(s Settings) (*Engine, error) { return new(Engine).With(s) }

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
	if err := checkListNames(set, s.Guards.Lists); err != nil {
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
	catalog, err := s.Peer.Compile()
	if err != nil {
		return nil, err
	}
	e.addRefs()
	schema := set.Schema()
	e.Peer, e.Device, e.Feedback = catalog.NewReader(schema), device.NewReader(schema, set.Lists.Get("inventory")), s.Feedback.NewReader(schema)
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
	_, dismissed := e.Set.Schema().Lookup("winnow.repeats.dismissed")
	_, confirmed := e.Set.Schema().Lookup("winnow.repeats.confirmed")
	e.refs = refs{
		risk: ref("alert.risk"), severity: ref("alert.severity"), ruleID: ref("alert.rule.id"), ruleName: ref("alert.rule.name"),
		score: ref("winnow.policy.score"), triggered: ref("winnow.policy.heuristics"),
		users:       ref("alert.users"),
		expectation: ref("winnow.peer.expectation"), outcome: ref("winnow.peer.outcome"), group: ref("winnow.peer.group"),
		kind: ref("winnow.peer.kind"), firstAccess: ref("winnow.peer.first_access"), discountable: ref("winnow.peer.discountable"),
		anomalous: ref("winnow.device.anomalous"), strangeness: ref("winnow.device.score"), device: ref("winnow.device.name"),
		dismissed: ref("winnow.repeats.dismissed"), confirmed: ref("winnow.repeats.confirmed"), repeats: dismissed || confirmed,
		noise: ref("winnow.feedback.noise"), likelyDismissed: ref("winnow.feedback.likely_dismissed"),
	}
	for _, field := range EntityFields {
		e.refs.entities = append(e.refs.entities, ref(field))
	}
	if len(e.protected) > 0 {
		e.refs.hosts, e.refs.addresses = ref("alert.hosts"), ref("alert.addresses")
	}
}

// SettingNotes names the settings that a reader of the results must know of.
func (e *Engine) SettingNotes() (notes []string) {
	if dir := e.Settings.Heuristics.Dir; dir != "" {
		own := slices.DeleteFunc(slices.Clone(e.Set.Heuristics), func(h *heuristics.Heuristic) bool { return h.Shipped })
		notes = append(notes, fmt.Sprintf("the heuristics in %s (%d) replace the shipped pack", dir, len(own)))
	}
	if e.Settings.Suspend {
		notes = append(notes, "every discount is suspended")
	}
	return notes
}

// Notes tell the operator what is in force, and what the models cannot do yet.
func (e *Engine) Notes() []string {
	notes := e.SettingNotes()
	if m := e.Models.Device.Model; m != nil && m.Why != "" {
		notes = append(notes, "device names are not judged: "+m.Why)
	}
	if m := e.Models.Feedback.Model; m != nil {
		if _, err := e.Feedback.NewScorer(m); err != nil {
			notes = append(notes, err.Error())
		} else if lacks := m.Lacks(); lacks != "" {
			notes = append(notes, lacks)
		}
	}
	return notes
}

// WithFolder returns an engine with the heuristics in a folder as they are written,
// or with the shipped ones if it is empty.
func (e *Engine) WithFolder(dir plugin.Path) (*Engine, error) {
	s := e.Settings
	s.Audiences = nil
	s.Heuristics = heuristics.Settings{Dir: dir}
	return e.With(s)
}

// Unshadowed returns an engine in which the heuristics in shadow mode count.
func (e *Engine) Unshadowed() (*Engine, error) {
	s := e.Settings
	s.Heuristics.Override = map[string]heuristics.Override{}
	for _, h := range e.Set.Heuristics {
		o := e.Settings.Heuristics.Override[h.ID]
		o.Shadow = new(false)
		s.Heuristics.Override[h.ID] = o
	}
	return e.With(s)
}

// With returns an engine with other settings. It shares e's models and unchanged lists.
func (e *Engine) With(s Settings) (*Engine, error) {
	files, err := heuristics.Read(s.Heuristics)
	if err != nil {
		return nil, err
	}
	other, err := newEngine(s, files, e)
	if err != nil {
		return nil, err
	}
	return other.WithModels(LoadModels(model.Store(s.Models), e.Models)), nil
}

// WithModels returns a copy of e that uses other models.
func (e *Engine) WithModels(m Models) *Engine {
	with := *e
	// A model's first version changes the revision, so that the open alerts get its results. A later one does not.
	with.Models, with.revision, with.version = m, e.configured+m.present(), e.configured+m.fingerprint()
	return &with
}

// fingerprint hashes what affects results, but for the models: a retrain rescores
// nothing. File names are left out, so machines with the same rules agree.
func (e *Engine) fingerprint() error {
	s := e.Settings
	s.Heuristics, s.Lists, s.Models, s.Training = heuristics.Settings{}, nil, "", model.Training{}
	s.Peer.Users, s.Peer.Directory, s.Feedback = "", peer.DirectoryIndex{}, feedback.Settings{}
	text, err := json.Marshal(s, json.Deterministic(true))
	if err != nil {
		return err
	}
	text = fmt.Appendf(text, "%q", e.Set.Schema().Reads())
	e.configured = fmt.Sprintf("%d.%012x", scoringFormat, xxh3.HashSeed(text, e.Set.Fingerprint)>>16)
	e.revision, e.version = e.configured, e.configured
	return nil
}

// Audiences returns the audiences' names, in the order of a result's outcomes.
func (e *Engine) Audiences() (names []string) {
	for _, v := range e.views[1:] {
		names = append(names, v.name)
	}
	return names
}

// checkListNames refuses a list that nothing reads and whose name is nearly a
// guard's, since it would protect nothing.
func checkListNames(set *heuristics.Set, guards []string) error {
	for _, name := range set.Lists.Names() {
		read := func(h *heuristics.Heuristic) bool { return strings.Contains(h.When+h.KQL, name) }
		if hint := spelling.Hint(name, guards, ""); hint != "" && !slices.Contains(guards, name) && !slices.ContainsFunc(set.Heuristics, read) {
			return fmt.Errorf("nothing reads the list %q; %s", name, hint)
		}
	}
	return nil
}
