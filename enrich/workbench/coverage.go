package workbench

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/winnow/winnow/enrich"
	"github.com/winnow/winnow/enrich/printout"
	"github.com/winnow/winnow/heuristics/expr"
	"github.com/winnow/winnow/plugin"
)

// coverageSample is how many alerts Coverage looks at.
const coverageSample = 5000

var errEnough = errors.New("enough")

// Coverage writes which heuristics and models have the data that they need.
func Coverage(ctx context.Context, e *enrich.Engine, cluster plugin.Source, query plugin.Query, w io.Writer) error {
	scorer, layouts, decided, alerts, risks := e.NewScorer(), map[string]int{}, map[string]int{}, 0, 0
	query.Fields = e.Set.Schema().Reads()
	err := cluster.Documents(ctx, query, func(d plugin.Document) error {
		r := scorer.Score(d.JSON)
		layouts[scorer.Layout()]++
		for _, h := range scorer.Candidates() {
			decided[h.ID] += one(scorer.Eval(h.Condition) != expr.Unknown)
		}
		if alerts, risks = alerts+1, risks+one(r.HasOwn); alerts == coverageSample {
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	printout.Line(w, "%s %d of %d recent alerts have a risk of their own; their layouts: %s",
		mark(risks > 0), risks, alerts, strings.Join(slices.Sorted(maps.Keys(layouts)), ", "))
	var fed, starved []string
	for _, h := range e.Set.Heuristics {
		if decided[h.ID] > 0 && !h.Builtin {
			fed = append(fed, h.ID)
		} else if !h.Builtin {
			starved = append(starved, h.ID)
		}
	}
	printout.Line(w, "%s %d heuristics find their fields in these alerts: %s", mark(len(fed) > 0), len(fed), strings.Join(fed, ", "))
	if len(starved) > 0 {
		printout.Line(w, "%s %d find no alert in their scope with their fields: %s", mark(false), len(starved), strings.Join(starved, ", "))
	}
	return modelCoverage(ctx, e, cluster, w)
}

func mark(well bool) string {
	if well {
		return "ok   "
	}
	return "note "
}

func modelCoverage(ctx context.Context, e *enrich.Engine, cluster plugin.Source, w io.Writer) error {
	for _, name := range enrich.ModelNames {
		has, err := e.HasMaterial(ctx, name, cluster)
		if err != nil {
			return err
		}
		advice := "nothing to learn from in " + e.Settings.Training.Logs + "; set training.logs, or train it from a file"
		if has {
			advice = "there is history to learn from"
		} else if name == enrich.FeedbackModel {
			advice = "no alert has a verdict yet; close alerts with a reason or tag them, or use winnow label"
		}
		printout.Line(w, "%s %s model: %s", mark(has), name, advice)
	}
	if !e.Peer.HasDirectory() {
		printout.Line(w, "%s peer model: without peer.users or peer.directory, it knows no groups and so no privileged ones", mark(false))
	}
	advice, err := e.FirstAccessAdvice(ctx, cluster)
	if advice != "" {
		printout.Line(w, "%s %s", mark(false), advice)
	}
	return err
}
