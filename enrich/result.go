package enrich

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/winnow/winnow/enrich/device"
	"github.com/winnow/winnow/enrich/feedback"
	"github.com/winnow/winnow/enrich/peer"
	"github.com/winnow/winnow/heuristics"
	"github.com/winnow/winnow/plugin"
	"github.com/winnow/winnow/plugin/document"
)

// Result is everything winnow found out about one alert.
type Result struct {
	// Error says why the alert could not be scored. Outcomes then means nothing.
	Error string

	// Own is the alert's own risk, if HasOwn.
	Own              float64
	HasOwn, Critical bool
	RuleID, RuleName string
	// RepeatKey is 0 for an alert with no rule.
	RepeatKey uint64

	Peer     peer.Result
	Device   device.Result
	Feedback feedback.Result

	// Triggered holds every rule that triggered, shadow ones too, sorted by id.
	Triggered []*heuristics.Heuristic
	// ProtectedBy is the guard's list that holds ProtectedName, if any.
	ProtectedBy, ProtectedName string
	// Outcomes holds the general outcome, then each audience's.
	Outcomes []Outcome

	engine *Engine
}

// Rule identifies the alert's rule, by id where it has one.
func (r *Result) Rule() string { return cmp.Or(r.RuleID, r.RuleName) }

// Risk returns winnow.risk, which means nothing unless HasOwn.
func (r *Result) Risk() float64 {
	if r.Error != "" {
		return r.Own
	}
	return r.Outcomes[0].Risk
}

// Writes lists the fields that a result's JSON holds.
func (e *Engine) Writes() []plugin.Field {
	var fields []plugin.Field
	add := func(t plugin.FieldType, prefix string, paths ...string) {
		for _, path := range paths {
			fields = append(fields, plugin.Field{Path: prefix + path, Type: t})
		}
	}
	add(plugin.Float, "", "risk", "policy.score", "peer.expectation", "device.score", "feedback.noise")
	add(plugin.Boolean, "", "device.anomalous")
	add(plugin.Keyword, "policy.", "heuristics", "kinds", "shadow", "boosts")
	add(plugin.Keyword, "", "reason", "peer.outcome", "peer.group", "device.name", "repeat_key", "error", "version")
	for _, v := range e.views[1:] {
		add(plugin.Float, "audiences."+v.name+".", "score", "risk")
		add(plugin.Keyword, "audiences."+v.name+".", "heuristics")
	}
	return fields
}

// AppendJSON appends the value of the alert's winnow key.
func (r *Result) AppendJSON(dst []byte) []byte {
	w := object(dst)
	w.raw(`{"risk":`).number(r.Risk(), r.HasOwn)
	var reason [512]byte
	w.raw(`,"reason":`).text(string(r.appendReason(reason[:0])))

	general, scored := &r.Outcomes[0], r.Error == ""
	if !scored {
		general = &Outcome{}
	}
	w.raw(`,"policy":{"score":`).number(general.Score, scored)
	w.raw(`,"heuristics":`).ids(general.Discounts, nil)
	w.raw(`,"kinds":`).kinds(general.Discounts)
	w.raw(`,"shadow":`).ids(r.Triggered, func(h *heuristics.Heuristic) bool { return h.Shadow })
	w.raw(`,"boosts":`).ids(general.Boosts, nil)
	r.writeModels(w.raw(`}`))
	r.writeAudiences(&w)

	if w.raw(`,"repeat_key":`); r.RepeatKey == 0 {
		w.raw("null")
	} else {
		w.raw(`"`)
		w = append(hex.AppendEncode(w, binary.BigEndian.AppendUint64(make([]byte, 0, 8), r.RepeatKey)), '"')
	}
	w.raw(`,"error":`).text(document.Cut(r.Error))
	w.raw(`,"version":`).text(r.engine.version)
	return *w.raw(`}`)
}

func (r *Result) writeModels(w *object) {
	w.raw(`,"peer":{"expectation":`).estimate(r.Peer.Expectation, r.Peer.Scored())
	w.raw(`,"outcome":`).text(string(r.Peer.Outcome))
	w.raw(`,"group":`).text(document.Cut(r.Peer.Group))
	if w.raw(`},"device":{"anomalous":`); r.Device.Name == "" {
		w.raw("null")
	} else {
		w.raw(strconv.FormatBool(r.Device.Anomalous))
	}
	w.raw(`,"score":`).estimate(r.Device.Score, r.Device.Name != "")
	w.raw(`,"name":`).text(document.Cut(r.Device.Name))
	w.raw(`},"feedback":{"noise":`).estimate(r.Feedback.Noise, r.Feedback.Scored)
	w.raw(`}`)
}

func (r *Result) writeAudiences(w *object) {
	separator := `,"audiences":{"`
	for i, v := range r.engine.views[1:] {
		o := r.Outcomes[i+1]
		if r.Error != "" {
			o = Outcome{Risk: r.Own}
		}
		w.raw(separator).raw(v.name).raw(`":{"score":`).number(o.Score, r.Error == "")
		w.raw(`,"heuristics":`).ids(o.Discounts, nil)
		w.raw(`,"risk":`).number(o.Risk, r.HasOwn)
		separator = `},"`
	}
	if len(r.engine.views) > 1 {
		w.raw(`}}`)
	}
}

// object is JSON being written.
type object []byte

func (w *object) raw(s string) *object {
	*w = append(*w, s...)
	return w
}

// number writes 15 digits, which hides the rounding noise of 0.1 * 3.
func (w *object) number(f float64, known bool) {
	if known {
		*w = strconv.AppendFloat(*w, f, 'g', 15, 64)
	} else {
		w.raw("null")
	}
}

// estimate writes a model's figure to the precision at which it is indexed.
func (w *object) estimate(f float64, known bool) {
	if known {
		*w = strconv.AppendFloat(*w, f, 'g', -1, 32)
	} else {
		w.raw("null")
	}
}

func (w *object) text(s string) {
	if s != "" {
		*w = document.AppendString(*w, s)
	} else {
		w.raw("null")
	}
}

// item adds a name that needs no escaping to an open array.
func (w *object) item(name string) {
	if (*w)[len(*w)-1] != '[' {
		w.raw(",")
	}
	w.raw(`"`).raw(name).raw(`"`)
}

func (w *object) ids(rules []*heuristics.Heuristic, keep func(*heuristics.Heuristic) bool) {
	w.raw("[")
	for _, h := range rules {
		if keep == nil || keep(h) {
			w.item(h.ID)
		}
	}
	w.raw("]")
}

func (w *object) kinds(rules []*heuristics.Heuristic) {
	w.raw("[")
	for _, kind := range []string{heuristics.Benign, heuristics.Pipeline} {
		if slices.ContainsFunc(rules, func(h *heuristics.Heuristic) bool { return h.Kind == kind }) {
			w.item(kind)
		}
	}
	w.raw("]")
}
