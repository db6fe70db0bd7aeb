package workbench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/winnow/winnow/enrich/feedback"
	"github.com/winnow/winnow/enrich/printout"
	"github.com/winnow/winnow/heuristics/expr"
	"github.com/winnow/winnow/heuristics/kql"
	"github.com/winnow/winnow/heuristics/layout"
	"github.com/winnow/winnow/heuristics/list"
	"github.com/winnow/winnow/plugin"
	"github.com/winnow/winnow/plugin/table"
)

// maxLabels is how many alerts one command may label.
const maxLabels = 100_000

// Labels are verdicts to record, by the alert's id.
type Labels map[string]feedback.Label

// Give adds a verdict on each of the alerts, as a decision of its own.
func (l Labels) Give(verdict feedback.Word, ids ...string) {
	for _, id := range ids {
		l[id] = feedback.Label{Verdict: verdict}
	}
}

// ReadCSV adds the verdicts in a file with the columns id and verdict.
func (l Labels) ReadCSV(path string) error {
	return table.Read(path, []string{"id", "verdict"}, func(row *table.Row) error {
		id := row.Get("id")
		verdict, err := feedback.ParseWord(row.Get("verdict"))
		switch earlier, repeated := l[id]; {
		case err != nil:
			return err
		case id == "":
			return errors.New("a row needs an id")
		case repeated && earlier.Verdict != verdict:
			return fmt.Errorf("the alert %q already has the verdict %s", id, earlier.Verdict)
		case len(l) == maxLabels:
			return fmt.Errorf("over the limit of %d verdicts at a time", maxLabels)
		}
		l.Give(verdict, id)
		return nil
	})
}

// Verify returns an error unless every alert exists.
func (l Labels) Verify(ctx context.Context, source plugin.Source) error {
	missing := maps.Clone(l)
	for _, ids := range plugin.ByID(maps.Keys(l)) {
		q := plugin.Query{All: []plugin.Match{ids}, Fields: []string{plugin.TimeField}}
		if err := source.Documents(ctx, q, func(d plugin.Document) error { delete(missing, d.ID); return nil }); err != nil {
			return err
		}
	}
	if ids := slices.Sorted(maps.Keys(missing)); len(ids) > 0 {
		return fmt.Errorf("nothing was recorded: no alert has the _id %q (unknown ids: %d)", ids[0], len(ids))
	}
	return nil
}

// GiveByQuery adds a verdict on the alerts that match a KQL query, as one
// decision, and writes a preview of them.
func (l Labels) GiveByQuery(ctx context.Context, layouts []layout.Layout, alerts Alerts, query string, verdict feedback.Word, preview io.Writer) error {
	schema, err := layout.NewSchema(layouts)
	if err != nil {
		return err
	}
	var condition *expr.Expr
	translation, err := kql.Translate(query)
	if err == nil {
		condition, err = expr.Compile(translation.CEL, schema, list.Set{})
	}
	if mistake, failed := errors.AsType[*expr.Error](err); failed {
		return fmt.Errorf("the query, at character %d: %s", mistake.Offset+1, strings.TrimSuffix(mistake.Message+"; "+mistake.Hint, "; "))
	}
	for _, use := range condition.Uses {
		if layout.IsResult(use.Field) {
			return fmt.Errorf("the query reads %s; a verdict that rests on winnow's own result would only teach it that result", use.Field)
		}
	}
	var shown []layout.Ref
	for _, field := range []string{"alert.time", "alert.rule.name", "user.name", "host.name"} {
		shown = append(shown, schema.Ref(field))
	}
	alert, t := schema.NewAlert(), printout.NewTable("ID", "TIME", "RULE", "USER", "HOST")
	evaluator, decision := expr.NewEvaluator(alert), rand.Text()
	alerts.Query.Fields = schema.Reads()
	err = alerts.Source.Documents(ctx, alerts.Query, func(d plugin.Document) error {
		if alert.Read(d.JSON) != nil || evaluator.Eval(condition) != expr.True {
			return nil
		}
		if l[d.ID] = (feedback.Label{Verdict: verdict, Decision: decision}); len(l) > maxLabels {
			return fmt.Errorf("over the limit of %d alerts at a time; narrow the query", maxLabels)
		}
		if row := []string{d.ID}; len(l) <= 10 {
			for _, ref := range shown {
				row = append(row, printout.Short(alert.Text(ref), 50))
			}
			t.Add(row...)
		}
		return nil
	})
	if err == nil && len(l) > 0 {
		t.Print(preview)
	}
	return err
}

// Documents returns the labels as they are stored.
func (l Labels) Documents(by string, now time.Time) (map[string][]byte, error) {
	documents := map[string][]byte{}
	for id, label := range l {
		label.Format, label.Time, label.By = feedback.LabelFormat, now.UTC().Truncate(time.Millisecond), by
		text, err := json.Marshal(label)
		if err != nil {
			return nil, err
		}
		documents[id] = text
	}
	return documents, nil
}
