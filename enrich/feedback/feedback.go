// Package feedback learns from analysts' verdicts which alerts they will dismiss.
//
// A [Ledger] reads the verdicts. A random forest learns from how analysts judged
// earlier alerts that share a rule or an entity with this one. Fill a [History],
// [Train] a [Model], and judge alerts with a [Scorer]. A Model's exported fields
// are its stored form.
package feedback

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/winnow/winnow/enrich/tree"
	"github.com/winnow/winnow/heuristics/layout"
)

// Model is the record of verdicts and, given enough of them, a predictor.
type Model struct {
	// Fields lists the user's own fields among the features.
	Fields []string
	Record Record
	// Dismissed and Confirmed count the decisions in the record.
	Dismissed, Confirmed float64
	Predictor            *Predictor
	// Kept says why the predictor is an earlier model's, if it is.
	Kept string
}

// Predictor is a forest with its calibration.
type Predictor struct {
	Forest   *tree.Ensemble
	BaseRate float64
	// Slope and Intercept turn the log-odds of the forest's vote into calibrated ones.
	Slope, Intercept float64
	// Threshold is the vote above which an alert is likely to be dismissed. It rests
	// on HeldOut true positives, and is not used unless they are enough.
	Threshold, HeldOut float64
	// Seen has a sorted fingerprint of each alert that it learnt from.
	Seen []uint32
}

const (
	// minVerdicts of each kind are needed for a probability, and minHeldOut true
	// positives for a discount.
	minVerdicts, minHeldOut = 10, 50
	// KeptTrue is the share of true positives that must stay under the threshold.
	KeptTrue = 0.98
)

func logOdds(vote float64) float64 { return math.Log((vote + 0.005) / (1.005 - vote)) }

func (p *Predictor) probability(vote float64) float64 {
	return tree.Sigmoid(p.Slope*logOdds(vote) + p.Intercept)
}

// Prepare builds the index of a model that has been decoded.
func (m *Model) Prepare() { m.Record.prepare() }

// Newest returns the time of the newest alert that the model knows the verdict on.
func (m *Model) Newest() time.Time { return time.UnixMilli(m.Record.Times[len(m.Record.Times)-1]) }

// Lacks says what the model cannot do yet and why, or is empty.
func (m *Model) Lacks() string {
	const hint = "; analysts confirm an alert with the closing reason or a tag True Positive, which Kibana does not offer until it is added"
	switch {
	case m.Predictor == nil && m.Confirmed < minVerdicts:
		return fmt.Sprintf("no probability yet: it needs %d verdicts of each kind%s", minVerdicts, hint)
	case m.Predictor == nil:
		return fmt.Sprintf("no probability yet: it needs %d verdicts of each kind", minVerdicts)
	case m.Predictor.HeldOut < minHeldOut:
		return fmt.Sprintf("likely_dismissed is off: it needs %d held-out true positives and has %.0f%s", minHeldOut, m.Predictor.HeldOut, hint)
	}
	return ""
}

// Summary says what the model was learnt from.
func (m *Model) Summary() string {
	text := fmt.Sprintf("%d verdicts in %.0f decisions: %.0f dismissed, %.0f confirmed", len(m.Record.Times), m.Dismissed+m.Confirmed, m.Dismissed, m.Confirmed)
	for _, note := range []string{m.Kept, m.Lacks()} {
		if note != "" {
			text += "; " + note
		}
	}
	return text
}

// Result is the judgement of one alert.
type Result struct {
	// Noise is the probability that an analyst dismisses the alert, if Scored.
	Noise  float64
	Scored bool
	// LikelyDismissed is set if that is over the threshold and nothing Withheld it.
	LikelyDismissed bool
	Withheld        string
	// Like counts the verdicts on the narrowest kind of alert like it that has a few.
	Like Counts
}

// Evidence puts the counts into words.
func (r Result) Evidence() string {
	if r.Like.All == 0 {
		return "none like it has been judged"
	}
	return fmt.Sprintf("%.0f of %.0f like it were closed as false or benign positives", r.Like.Noise, r.Like.All)
}

// A Scorer judges one alert after another. It is not safe for concurrent use.
type Scorer struct {
	*Reader
	model *Model
	seen  Observation
	x     []float32
}

// NewScorer returns a scorer that uses m, or an error if m reads other fields.
func (r *Reader) NewScorer(m *Model) (*Scorer, error) {
	if !slices.Equal(m.Fields, r.extra) {
		return nil, fmt.Errorf("the feedback model was trained with feedback.fields %q, not %q; train it again", m.Fields, r.extra)
	}
	return &Scorer{Reader: r, model: m}, nil
}

// Repeats counts the verdicts on earlier alerts with the same rule and entities.
func (s *Scorer) Repeats(a *layout.Alert) Counts {
	s.Observe(a, &s.seen)
	return total(s.model.Record.before(s.seen.Keys[repeatTrait], s.model.Record.position(s.seen.Time)))
}

// Score judges an alert on which the other stages have set their results.
func (s *Scorer) Score(a *layout.Alert) (r Result) {
	p, record := s.model.Predictor, &s.model.Record
	if p == nil {
		return r
	}
	s.Observe(a, &s.seen)
	position := record.position(s.seen.Time)
	s.x = record.appendFeatures(s.x[:0], &s.seen, position, p.BaseRate)
	vote := p.Forest.Predict(s.x)
	r.Noise, r.Scored = p.probability(vote), true
	const few = 5
	for _, key := range s.seen.Keys[:ruleTrait+1] {
		if r.Like = total(record.before(key, position)); r.Like.All >= few {
			break
		}
	}
	if p.HeldOut >= minHeldOut && vote > p.Threshold && r.Noise > 0.5 {
		r.Withheld = s.withheld(a, r.Like)
		r.LikelyDismissed = r.Withheld == ""
	}
	return r
}

func (s *Scorer) withheld(a *layout.Alert, like Counts) string {
	if like.Noise == 0 {
		return "no alert like it has been dismissed yet"
	}
	if like.Noise*2 < like.All {
		return "most alerts like it were true positives"
	}
	at := s.seen.Time
	if at == 0 {
		at = time.Now().UnixMilli()
	}
	for entity := range s.entities(a) {
		if s.model.Record.watched(entity, at) {
			return "its user or host had a true positive in the 14 days before"
		}
	}
	return ""
}
