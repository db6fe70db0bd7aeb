package enrich

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/winnow/winnow/enrich/device"
	"github.com/winnow/winnow/enrich/feedback"
	"github.com/winnow/winnow/enrich/peer"
	"github.com/winnow/winnow/heuristics"
	"github.com/winnow/winnow/heuristics/layout"
	"github.com/winnow/winnow/heuristics/list"
	"github.com/winnow/winnow/plugin/document"
)

// A Scorer scores one alert after another. It is not safe for concurrent use.
type Scorer struct {
	// Matcher holds the alert last scored.
	*heuristics.Matcher
	engine   *Engine
	peer     *peer.Scorer
	device   *device.Scorer
	feedback *feedback.Scorer
	result   Result
	scratch  []byte
	ids      []document.Value
}

// NewScorer returns a scorer that uses e.
func (e *Engine) NewScorer() *Scorer {
	s := &Scorer{Matcher: e.Set.NewMatcher(), engine: e, result: Result{engine: e, Outcomes: make([]Outcome, len(e.views))}}
	if m := e.Models.Peer.Model; m != nil {
		s.peer = e.Peer.NewScorer(m)
	}
	if m := e.Models.Device.Model; m != nil && m.Why == "" {
		s.device = e.Device.NewScorer(m)
	}
	if m := e.Models.Feedback.Model; m != nil {
		s.feedback, _ = e.Feedback.NewScorer(m) // Notes reports the error
	}
	return s
}

// Score scores an alert. The result is valid until the next call.
func (s *Scorer) Score(doc []byte) *Result {
	r, candidates := s.scoreEarly(doc)
	if r.Error != "" {
		return r
	}
	if s.feedback != nil {
		if r.Feedback = s.feedback.Score(s.Alert); r.Feedback.Scored {
			s.SetNumber(s.engine.refs.noise, r.Feedback.Noise)
			s.SetBool(s.engine.refs.likelyDismissed, r.Feedback.LikelyDismissed)
		}
	}
	s.trigger(candidates, true)
	slices.SortFunc(r.Triggered, func(a, b *heuristics.Heuristic) int { return cmp.Compare(a.ID, b.ID) })
	if len(r.Triggered) > 0 {
		s.findProtection()
	}
	for i, v := range s.engine.views {
		v.weigh(r, &s.engine.Settings, &r.Outcomes[i])
	}
	return r
}

// scoreEarly does all that the verdict model reads the results of.
func (s *Scorer) scoreEarly(doc []byte) (r *Result, candidates []*heuristics.Heuristic) {
	if r = s.begin(doc); r.Error != "" {
		return r, nil
	}
	refs := &s.engine.refs
	if s.peer != nil {
		r.Peer = s.peer.Score(s.Alert)
		s.publishPeer(r.Peer)
	}
	if s.device != nil {
		if r.Device = s.device.Score(s.Alert); r.Device.Name != "" {
			s.SetText(refs.device, r.Device.Name)
			s.SetNumber(refs.strangeness, r.Device.Score)
			s.SetBool(refs.anomalous, r.Device.Anomalous)
		}
	}
	if s.feedback != nil && refs.repeats {
		repeats := s.feedback.Repeats(s.Alert)
		s.SetNumber(refs.dismissed, math.Round(repeats.Noise))
		s.SetNumber(refs.confirmed, math.Ceil(repeats.All-repeats.Noise-1e-3)) // a share of one true positive is not none
	}
	candidates = s.Candidates()
	s.trigger(candidates, false)
	s.publishPolicy()
	return r, candidates
}

func (s *Scorer) publishPeer(r peer.Result) {
	if r.Outcome == "" {
		return
	}
	refs := &s.engine.refs
	s.SetText(refs.outcome, string(r.Outcome))
	s.SetText(refs.group, r.Group)
	s.SetText(refs.kind, r.Kind)
	s.SetBool(refs.firstAccess, r.FirstAccess)
	s.SetBool(refs.discountable, r.Discountable)
	if r.Scored() {
		s.SetNumber(refs.expectation, r.Expectation)
	}
}

// Fail returns the result of an alert that could not be scored, for that cause.
func (s *Scorer) Fail(doc []byte, cause string) *Result {
	r := s.begin(doc)
	r.Error = cause
	return r
}

// begin reads what the alert says of itself.
func (s *Scorer) begin(doc []byte) *Result {
	r, refs := &s.result, &s.engine.refs
	*r = Result{engine: r.engine, Outcomes: r.Outcomes, Triggered: r.Triggered[:0]}
	if err := s.Read(doc); err != nil {
		r.Error = err.Error()
		return r
	}
	r.Own, r.HasOwn = s.Number(refs.risk)
	r.Own = min(max(r.Own, 0), 100)
	r.Critical, r.RuleID, r.RuleName = s.Has(refs.severity, "critical"), s.Text(refs.ruleID), s.Text(refs.ruleName)
	r.RepeatKey = s.repeatKey(r.Rule())
	return r
}

func (s *Scorer) trigger(candidates []*heuristics.Heuristic, late bool) {
	for _, h := range candidates {
		if h.Late == late && s.Triggers(h) {
			s.result.Triggered = append(s.result.Triggered, h)
		}
	}
}

// publishPolicy shows the verdict model and the late rules what has triggered so far.
func (s *Scorer) publishPolicy() {
	so := &s.result.Outcomes[0]
	s.engine.views[0].weigh(&s.result, &s.engine.Settings, so)
	s.ids = s.ids[:0]
	for _, h := range so.Discounts {
		s.ids = append(s.ids, document.Value{Kind: document.String, Text: h.ID})
	}
	s.Set(s.engine.refs.triggered, s.ids...)
	s.SetNumber(s.engine.refs.score, so.Score)
}

func (s *Scorer) findProtection() {
	refs := &s.engine.refs
	for _, p := range s.engine.protected {
		for _, check := range []struct {
			ref      layout.Ref
			contains func(*list.List, string) bool
		}{{refs.users, (*list.List).ContainsUser}, {refs.hosts, (*list.List).ContainsHost}, {refs.addresses, (*list.List).Contains}} {
			for _, v := range s.Field(check.ref).Values {
				if check.contains(p.List, v.Text) {
					s.result.ProtectedBy, s.result.ProtectedName = p.name, v.Text
					return
				}
			}
		}
	}
}

func (s *Scorer) repeatKey(rule string) uint64 {
	if rule == "" {
		return 0
	}
	key := appendSized(s.scratch[:0], rule)
	for _, ref := range s.engine.refs.entities {
		values := s.Field(ref).Values
		if len(values) > 1 {
			values = slices.SortedFunc(slices.Values(values), func(a, b document.Value) int { return cmp.Compare(a.Text, b.Text) })
		}
		key = binary.AppendUvarint(key, uint64(len(values)))
		for _, v := range values {
			key = appendSized(key, strings.ToLower(v.Text))
		}
	}
	s.scratch = key
	sum := sha256.Sum256(key)
	return binary.BigEndian.Uint64(sum[:])
}

func appendSized(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}
