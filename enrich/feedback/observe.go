package feedback

import (
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/winnow/winnow/heuristics/layout"
	"github.com/winnow/winnow/heuristics/list"
	"github.com/winnow/winnow/plugin/document"
)

// A trait is something that alerts can have in common: the value of a field, or
// of several. Its features are how analysts judged earlier alerts that had it.
type trait struct {
	label  string // what its importance is reported under
	fields []string
}

const (
	ruleField = "alert.rule.id"
	nameField = "alert.rule.name"
	// network after an address field stands for the address's /24, or its /64.
	network = "/network"
	// unknown is the value of a feature that an alert does not have.
	unknown = -1
)

// Stored forests refer to features by number, so a change to the traits or the
// measures needs a new model format, with the old list kept for the old one.
var traits = []trait{
	repeatTrait: {"repeats", []string{ruleField, "user.name", "host.name", "source.ip", "destination.ip", "destination.domain", "process.name"}},
	{"user", []string{ruleField, "user.name"}},
	{"host", []string{ruleField, "host.name"}},
	{"source address", []string{ruleField, "source.ip"}},
	{"process", []string{ruleField, "process.name"}},
	{"organization", []string{ruleField, "organization.id"}},
	ruleTrait: {"rule", []string{ruleField}},
	{"rule", []string{nameField}},
	{"organization", []string{"organization.id"}},
	{"organization", []string{nameField, "organization.id"}},
	{"organization", []string{"event.category", "organization.id"}},
	{"category", []string{"event.category"}},
	{"source address", []string{"source.ip"}},
	{"source address", []string{"source.ip" + network}},
	{"destination address", []string{"destination.ip"}},
	{"destination address", []string{"destination.ip" + network}},
	{"user", []string{"user.name"}},
	{"host", []string{"host.name"}},
	{"process", []string{"process.name"}},
	{"file", []string{"file.name"}},
	{"domain", []string{"alert.domains"}},
	{"heuristics", []string{"winnow.policy.heuristics"}},
	{"peer", []string{"winnow.peer.outcome"}},
}

// The traits up to the rule's run from the most specific, and give the evidence.
const repeatTrait, ruleTrait = 0, 6

// A measure is a number that is a feature as it stands.
type measure struct{ label, field string }

var measures = []measure{
	{"time of day", "alert.time"},
	{"source address", "source.ip" + network},
	{"destination address", "destination.ip" + network},
	{"event count", "alert.count"},
	{"own risk", "alert.risk"},
	{"heuristics", "winnow.policy.score"},
	{"peer", "winnow.peer.expectation"},
	{"device", "winnow.device.score"},
	{"device", "winnow.device.anomalous"},
}

// A Reader turns alerts into observations. It is safe for concurrent use.
type Reader struct {
	// extra holds the user's fields, each both a trait and a measure.
	extra    []string
	inputs   []input
	traits   [][]int // indices into inputs
	measures []input
	// labels names what each feature belongs to.
	labels []string

	time, users, host layout.Ref
}

type input struct {
	ref     layout.Ref
	network bool
}

// featuresPerTrait counts the share of noise, the same of the latest verdicts,
// the number of verdicts, and the time since the last.
const featuresPerTrait = 4

// NewReader registers the fields that the model reads.
func (s Settings) NewReader(schema *layout.Schema) *Reader {
	r := &Reader{extra: s.Fields, time: schema.Ref("alert.time"), users: schema.Ref("alert.users"), host: schema.Ref("alert.hosts")}
	bind := func(field string) input {
		field, isNetwork := strings.CutSuffix(field, network)
		return input{schema.Ref(field), isNetwork}
	}
	allTraits, allMeasures := slices.Clone(traits), slices.Clone(measures)
	for _, field := range s.Fields {
		allTraits, allMeasures = append(allTraits, trait{field, []string{field}}), append(allMeasures, measure{field, field})
	}
	for _, t := range allTraits {
		var indices []int
		for _, field := range t.fields {
			if !slices.Contains(r.inputs, bind(field)) {
				r.inputs = append(r.inputs, bind(field))
			}
			indices = append(indices, slices.Index(r.inputs, bind(field)))
		}
		r.traits, r.labels = append(r.traits, indices), append(r.labels, slices.Repeat([]string{t.label}, featuresPerTrait)...)
	}
	for _, m := range allMeasures {
		r.measures, r.labels = append(r.measures, bind(m.field)), append(r.labels, m.label)
	}
	return r
}

// nameInput is where the rule's name is among a reader's inputs.
func (r *Reader) nameInput() int { return r.traits[ruleTrait+1][0] }

// Observation is an alert as the model sees it. Values are only kept as hashes.
type Observation struct {
	// Time is in milliseconds since 1970, or 0.
	Time int64
	// Keys has a hash for each trait, 0 where the alert lacks it.
	Keys     []uint64
	Measures []float32

	hashes []uint64
}

// hashValues does not depend on the values' case or order. It is 0 for none.
func hashValues(values []document.Value, network bool) (sum uint64) {
	for _, v := range values {
		if !network {
			sum += xxh3.HashString(strings.ToLower(v.Text))
		} else if prefix, ok := networkOf(v.Text); ok {
			sum += xxh3.HashSeed(nil, prefix)
		}
	}
	return sum
}

func networkOf(text string) (uint64, bool) {
	addr, ok := list.ParseAddr(text)
	bytes := addr.As16()
	if addr.Is4() {
		return uint64(binary.BigEndian.Uint32(bytes[12:]) >> 8), true
	}
	return binary.BigEndian.Uint64(bytes[:]), ok
}

// Observe reads the alert into o, whose memory it reuses. The alert's own verdict
// is not among what it reads.
func (r *Reader) Observe(a *layout.Alert, o *Observation) {
	o.Time, o.Keys, o.Measures, o.hashes = 0, o.Keys[:0], o.Measures[:0], o.hashes[:0]
	for _, in := range r.inputs {
		o.hashes = append(o.hashes, hashValues(a.Field(in.ref).Values, in.network))
	}
	if o.hashes[0] == 0 {
		o.hashes[0] = o.hashes[r.nameInput()] // a rule with no id goes by its name
	}
	for t, inputs := range r.traits {
		key := uint64(t + 1)
		for _, i := range inputs {
			if o.hashes[i] == 0 && (t != repeatTrait || i == 0) {
				key = 0
				break
			}
			key = (key ^ o.hashes[i]) * 0x9e3779b97f4a7c15
			key = key ^ key>>32 | 1
		}
		o.Keys = append(o.Keys, key)
	}
	for _, m := range r.measures {
		o.Measures = append(o.Measures, measureOf(a, m))
	}
	if at := a.Time(r.time).UTC(); !at.IsZero() {
		o.Time, o.Measures[0] = at.UnixMilli(), float32(at.Sub(at.Truncate(24*time.Hour)).Hours())
	}
}

func measureOf(a *layout.Alert, m input) float32 {
	f := a.Field(m.ref)
	switch {
	case len(f.Values) == 0:
	case m.network:
		if prefix, ok := networkOf(f.Text()); ok {
			return float32(prefix) // exact for IPv4, so that neighbouring networks fall together
		}
	case f.Values[0].Kind == document.Bool:
		return float32(len("false") - len(f.Values[0].Text))
	default:
		if n, ok := a.Number(m.ref); ok {
			return float32(min(max(n, -1e30), 1e30))
		}
	}
	return unknown
}

// entities yields a hash for each user and host that the alert names.
func (r *Reader) entities(a *layout.Alert) func(func(uint64) bool) {
	return func(yield func(uint64) bool) {
		for _, v := range a.Field(r.users).Values {
			name, _ := list.SplitAccount(v.Text)
			if name != "-" && !yield(xxh3.HashStringSeed(strings.ToLower(name), 1)) {
				return
			}
		}
		for _, v := range a.Field(r.host).Values {
			name := v.Text
			if _, isAddress := list.ParseAddr(name); !isAddress {
				name, _, _ = strings.Cut(name, ".")
			}
			if name != "-" && !yield(xxh3.HashStringSeed(strings.ToLower(name), 2)) {
				return
			}
		}
	}
}
