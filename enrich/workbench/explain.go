// Package workbench shows what heuristics do before they ship: to one alert with
// an [Explainer], and to many with [Replay]. It also picks the alerts to label.
//
// Everything runs in this process, on the engine that the service uses.
package workbench

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/winnow/winnow/enrich"
	"github.com/winnow/winnow/enrich/printout"
	"github.com/winnow/winnow/heuristics"
	"github.com/winnow/winnow/heuristics/expr"
	"github.com/winnow/winnow/plugin/document"
)

// An Explainer explains one alert after another.
type Explainer struct {
	engine *enrich.Engine
	scorer *enrich.Scorer
	w      io.Writer
}

// NewExplainer returns an explainer that writes to w.
func NewExplainer(e *enrich.Engine, w io.Writer) *Explainer { return &Explainer{e, e.NewScorer(), w} }

func (x *Explainer) line(indent int, format string, args ...any) {
	printout.Line(x.w, strings.Repeat("  ", indent)+format, args...)
}

// Explain writes how an alert gets its result.
func (x *Explainer) Explain(title string, doc []byte) {
	r := x.scorer.Score(doc)
	x.line(0, "%s: rule %q (id %q), %s layout", title, document.Cut(r.RuleName), document.Cut(r.RuleID), x.scorer.Layout())
	if x.line(0, "%s", r.Reason()); r.Error != "" {
		return
	}
	fmt.Fprintln(x.w)
	x.line(0, "Heuristics")
	for _, triggered := range []bool{true, false} {
		for _, h := range x.engine.Set.Heuristics {
			if slices.Contains(r.Triggered, h) == triggered {
				x.heuristic(h, triggered)
			}
		}
	}
	fmt.Fprintln(x.w)
	x.models(r)
	fmt.Fprintln(x.w)
	x.line(0, "Arithmetic")
	x.arithmetic(r)
	fmt.Fprintln(x.w)
}

func (x *Explainer) heuristic(h *heuristics.Heuristic, triggered bool) {
	switch {
	case triggered && h.Shadow:
		x.line(1, "%s: triggered in shadow mode, with no effect", h.ID)
	case triggered:
		x.line(1, "%s: triggered", h.ID)
	default:
		x.line(1, "%s: not triggered, %s", h.ID, x.scorer.WhyNot(h))
	}
	if h.InScope(x.scorer.Alert) {
		x.step(2, x.scorer.Explain(h.Condition))
	}
}

func (x *Explainer) step(indent int, s expr.Step) {
	var values []string
	for _, ref := range s.Fields {
		values = append(values, x.engine.Set.Schema().Name(ref)+" "+describe(x.scorer.Field(ref)))
	}
	if s.Cause != "" {
		values = append(values, s.Cause)
	}
	if len(values) > 0 {
		s.Text += "   [" + strings.Join(values, "; ") + "]"
	}
	x.line(indent, "%-7s %s", s.Truth, s.Text)
	for _, inner := range s.Steps {
		x.step(indent+1, inner)
	}
}

func describe(f document.Field) string {
	const shown = 5
	var texts []string
	for _, v := range f.Values[:min(len(f.Values), shown)] {
		switch v.Kind {
		case document.String:
			texts = append(texts, strconv.Quote(printout.Short(v.Text, 120)))
		case document.Object:
			texts = append(texts, "an object")
		default:
			texts = append(texts, printout.Short(v.Text, 40))
		}
	}
	if len(f.Values) > shown {
		texts = append(texts, fmt.Sprintf("and %d more", len(f.Values)-shown))
	}
	switch {
	case f.Conflict:
		return "is spelt twice with different values: " + strings.Join(texts, ", ")
	case len(texts) == 0:
		return "is absent"
	}
	return "is " + strings.Join(texts, ", ")
}

func (x *Explainer) models(r *enrich.Result) {
	x.line(0, "Models")
	models := x.engine.Models
	switch p := r.Peer; {
	case models.Peer.Model == nil:
		x.line(1, "peer: no model")
	case p.Outcome == "":
		x.line(1, "peer: the alert names no single user and entity of a trained kind")
	case !p.Scored():
		x.line(1, "peer: %s", p.Outcome)
	default:
		x.line(1, "peer: %s, expectation %.2f: %s; first-access rule: %v", p.Outcome, p.Expectation, p.Evidence(), p.FirstAccess)
	}
	switch m := models.Device.Model; {
	case m == nil:
		x.line(1, "device: no model")
	case m.Why != "":
		x.line(1, "device: %s", m.Why)
	case r.Device.Name == "":
		x.line(1, "device: the alert names none")
	default:
		x.line(1, "device: score %.1f against a threshold of %.1f: %s", r.Device.Score, m.Threshold, r.Device.Evidence())
	}
	if m := models.Feedback.Model; m == nil {
		x.line(1, "feedback: no model")
	} else if !r.Feedback.Scored {
		x.line(1, "feedback: %s", m.Lacks())
	} else {
		x.line(1, "feedback: noise %.2f: %s", r.Feedback.Noise, strings.TrimSuffix(r.Feedback.Evidence()+"; "+r.Feedback.Withheld+m.Lacks(), "; "))
	}
}

func (x *Explainer) arithmetic(r *enrich.Result) {
	o, lambda, t := r.Outcomes[0], x.engine.Settings.Lambda, &printout.Table{}
	if r.HasOwn {
		t.Add("", printout.Risk(r.Own), "the alert's own risk")
	}
	for _, rules := range [][]*heuristics.Heuristic{o.Discounts, o.Boosts} {
		for i, h := range rules {
			if enrich.Counts(rules, i, lambda) {
				t.Add("  x", fmt.Sprint(h.Weight(lambda)), h.ID)
			} else {
				t.Add("  x", "1", h.ID+", whose group "+h.Group+" is counted already")
			}
		}
	}
	if product := r.Own * o.Score * o.Factor; !r.HasOwn {
		t.Add("  =", fmt.Sprint(o.Score), "the policy score; the alert has no risk of its own")
	} else if product == o.Risk {
		t.Add("  =", printout.Risk(o.Risk), "winnow.risk")
	} else if t.Add("  =", printout.Risk(product)); o.Guard == enrich.NoGuard {
		t.Add("  >", printout.Risk(o.Risk), "winnow.risk, which is at most 100")
	} else {
		t.Add("  >", printout.Risk(o.Risk), "winnow.risk, held by the guard: "+string(o.Guard))
	}
	for i, name := range x.engine.Audiences() {
		t.Add("", printout.Risk(r.Outcomes[i+1].Risk), fmt.Sprintf("for the audience %s, with the policy score %v", name, r.Outcomes[i+1].Score))
	}
	t.Print(x.w)
}
