package feedback

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/zeebo/xxh3"

	"github.com/winnow/winnow/plugin"
	"github.com/winnow/winnow/plugin/document"
)

// Verdict is what an analyst decided about an alert.
type Verdict struct {
	Noise bool
	// Decision is the same for alerts that were closed together, or 0.
	Decision uint64
	// WatchOnly marks a true positive on a building block. It is no example to learn
	// from, but its user and host are watched like any other's.
	WatchOnly bool
}

// meaning ranks what words can say, so that the greatest wins.
type meaning int

const (
	silent meaning = iota
	dismissed
	confirmed
	excluded
)

const (
	reasonField = "kibana.alert.workflow_reason"
	tagsField   = "kibana.alert.workflow_tags"
)

// VerdictFields are the fields of an alert that its verdict is read from.
var VerdictFields = []string{
	reasonField, tagsField, "kibana.alert.workflow_status_updated_at", "kibana.alert.workflow_user", "kibana.alert.building_block_type",
}

// A Ledger knows the verdicts on alerts. It is not safe for concurrent use.
type Ledger struct {
	meanings map[string]meaning
	labels   map[string]Label // by alert id
	reader   *document.Reader
}

// OpenLedger reads the recorded labels from the cluster, unless that is nil.
func (s Settings) OpenLedger(ctx context.Context, cluster plugin.Source) (*Ledger, error) {
	l := &Ledger{meanings: map[string]meaning{}, labels: map[string]Label{}, reader: verdictPaths.NewReader()}
	for m, words := range [][]string{dismissed: s.Noise, confirmed: s.True, excluded: s.Exclude} {
		for _, word := range words {
			l.meanings[fold(word)] = meaning(m)
		}
	}
	if cluster == nil {
		return l, nil
	}
	return l, cluster.Documents(ctx, plugin.Query{Index: LabelIndex}, func(d plugin.Document) error {
		var label Label
		if err := json.Unmarshal(d.JSON, &label); err != nil || label.Format > LabelFormat {
			return fmt.Errorf("the verdict %q in %s is damaged, or needs a newer winnow", d.ID, LabelIndex)
		}
		l.labels[strings.Clone(d.ID)] = label
		return nil
	})
}

// Copy returns a ledger for another goroutine.
func (l *Ledger) Copy() *Ledger {
	return &Ledger{l.meanings, l.labels, verdictPaths.NewReader()}
}

var verdictPaths = document.Compile(VerdictFields)

var labelMeanings = map[Word]meaning{FalsePositive: dismissed, BenignPositive: dismissed, TruePositive: confirmed, Excluded: excluded}

// Of returns the verdict on an alert, if it has one to learn from.
func (l *Ledger) Of(d plugin.Document) (v Verdict, ok bool) {
	if l.reader.Read(d.JSON) != nil {
		return v, false
	}
	field, label := l.reader.Field, l.labels[d.ID]
	said := labelMeanings[label.Verdict]
	for _, word := range slices.Concat(field(0).Values, field(1).Values) {
		said = max(said, l.meanings[fold(word.Text)])
	}
	// These reasons judge nothing, whatever tag goes with them.
	reason := fold(field(0).Text())
	void := (reason == "duplicate" || reason == "automatedclosure") && l.meanings[reason] == silent
	if void && said == dismissed && label.Verdict == "" {
		said = silent
	}
	// Kibana gives all the alerts of one status change the same time.
	decision := label.Decision
	if at := field(2).Text(); label.Verdict == "" && at != "" {
		decision = at + field(3).Text()
	}
	if v.Noise = said == dismissed; decision != "" {
		v.Decision = xxh3.HashStringSeed(decision, uint64(said)) | 1
	}
	buildingBlock := len(field(4).Values) > 0
	v.WatchOnly = buildingBlock && said == confirmed
	return v, (said == dismissed || said == confirmed) && !buildingBlock
}

// Judged visits the alerts that base selects and that have a verdict.
func (l *Ledger) Judged(ctx context.Context, source plugin.Source, base plugin.Query, visit func(plugin.Document, Verdict) error) error {
	base.Fields = slices.Concat(base.Fields, VerdictFields)
	fetch := func(labelled bool, selection ...plugin.Match) error {
		q := base
		q.Any = selection
		return source.Documents(ctx, q, func(d plugin.Document) error {
			_, hasLabel := l.labels[d.ID]
			if v, ok := l.Of(d); (ok || v.WatchOnly) && hasLabel == labelled {
				return visit(d, v)
			}
			return nil
		})
	}
	err := fetch(false, plugin.Match{Field: reasonField}, plugin.Match{Field: tagsField})
	for _, ids := range plugin.ByID(maps.Keys(l.labels)) {
		if err == nil {
			err = fetch(true, ids)
		}
	}
	return err
}

// Weigher gives each verdict its weight: one, shared among those of a decision.
type Weigher map[uint64]int

// Count notes a verdict. All must be counted before any is weighed.
func (w Weigher) Count(v Verdict) {
	if v.Decision != 0 {
		w[v.Decision]++
	}
}

// Weight returns the weight of a verdict that was counted.
func (w Weigher) Weight(v Verdict) float64 { return 1 / float64(max(w[v.Decision], 1)) }
