package printout

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/winnow/winnow/enrich/device"
	"github.com/winnow/winnow/enrich/feedback"
	"github.com/winnow/winnow/enrich/model"
	"github.com/winnow/winnow/enrich/peer"
)

// Models lists the stored versions of the named models.
func Models(w io.Writer, store model.Store, names []string) error {
	t := NewTable("MODEL", "STATE", "WRITTEN", "FILE", "LEARNT FROM")
	for _, name := range names {
		versions, err := store.Versions(name)
		if err != nil {
			return err
		}
		state := "in use"
		for _, v := range versions {
			stored, err := v.Read()
			row := []string{name, state, Moment(v.Written), filepath.Base(v.Path), stored.Summary}
			switch {
			case err != nil:
				row[1], row[4] = "refused", err.Error()
			case v.RolledBack:
				row[1] = "rolled back"
			default:
				state = "earlier"
			}
			t.Add(row...)
		}
		if len(versions) == 0 {
			t.Add(name, "none", "", "", "run winnow train "+name)
		}
	}
	t.Print(w)
	return nil
}

// Moment formats a time, which may be zero.
func Moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02T15:04Z")
}

// PeerEvaluation writes the result of winnow evaluate peer.
func PeerEvaluation(w io.Writer, evaluations []peer.Evaluation) {
	for _, e := range evaluations {
		Line(w, "%s: %d held-out first accesses, against attacks on random and on popular targets", e.Kind, e.Accesses)
		t := NewTable("METHOD", "ROC AUC, RANDOM", "SUPPRESSED", "ROC AUC, POPULAR", "SUPPRESSED")
		for _, m := range e.Methods {
			t.Add(m.Name, fmt.Sprintf("%.3f", m.Random.AUC), Percent(m.Random.Found), fmt.Sprintf("%.3f", m.Popular.AUC), Percent(m.Popular.Found))
		}
		t.Print(w)
		Line(w, "The trained threshold marks expected %s of the accesses, %s of the random attacks and %s of the popular ones.",
			Percent(e.Expected), Percent(e.RandomExpected), Percent(e.PopularExpected))
		fmt.Fprintln(w)
	}
	Line(w, "SUPPRESSED is the share of real first accesses that score above 99%% of the attacks.")
}

// DeviceEvaluation writes the result of winnow evaluate device.
func DeviceEvaluation(w io.Writer, e *device.Evaluation) {
	Line(w, "Share of rogue names that score above 99%% of %d held-out names of the fleet:", e.HeldOut)
	t := NewTable(append([]string{"METHOD", "ALL"}, strings.Fields(strings.ToUpper(strings.Join(e.Kinds, " ")))...)...)
	for _, m := range e.Methods {
		row := []string{m.Name, Percent(m.Mean)}
		for _, found := range m.Found {
			row = append(row, Percent(found))
		}
		t.Add(row...)
	}
	t.Print(w)
	Line(w, "The trained threshold flags %s of the rogues and %s of the fleet.", Percent(e.RoguesFlagged), Percent(e.FleetFlagged))
	if len(e.Kinds) > 1 {
		Line(w, "These rogues are generated, and some are of the kinds that the prior knows. Give real ones with --rogues.")
	}
}

// FeedbackEvaluation writes the result of winnow evaluate feedback.
func FeedbackEvaluation(w io.Writer, e *feedback.Evaluation) {
	Line(w, "On the newest %d verdicts, having learnt from the days before them:", e.HeldOut)
	t := NewTable("METHOD", "DAYS", "VERDICTS", "ERROR", "ROC AUC", "NOISE REMOVED")
	add := func(method string, l feedback.Lesson, q feedback.Quality) {
		t.Add(method, Risk(l.Days), strconv.Itoa(l.Verdicts), Percent(q.Error), fmt.Sprintf("%.3f", q.AUC), Percent(q.Found))
	}
	for _, l := range e.Curve {
		add("winnow", l, l.Quality)
	}
	add("per-rule lookup table", e.Curve[len(e.Curve)-1], e.Lookup)
	t.Print(w)
	Line(w, "NOISE REMOVED is at 98%% of true positives kept.")
	fmt.Fprintln(w)
	t = NewTable("FEATURE", "IMPORTANCE")
	for _, i := range e.Importances {
		t.Add(i.Feature, Percent(i.Share))
	}
	t.Print(w)
}

// Findings returns the review list as a table.
func Findings(findings []device.Finding) *Table {
	t := NewTable("name", "score", "flagged", "first_seen", "last_seen", "users")
	for _, f := range findings {
		users := strings.Join(f.Users, " ")
		if f.MoreUsers {
			users += " and more"
		}
		t.Add(f.Name, Risk(f.Score), strconv.FormatBool(f.Anomalous), Moment(f.FirstSeen), Moment(f.LastSeen), users)
	}
	return t
}

// Devices writes the result of winnow devices.
func Devices(w io.Writer, r device.Review) {
	t := Findings(r.Strangest)
	for i, row := range *t {
		for j, cell := range row {
			if row[j] = cmp.Or(Short(cell, 64), "-"); i == 0 {
				row[j] = strings.ToUpper(strings.ReplaceAll(cell, "_", " "))
			}
		}
	}
	if t.Print(w); r.MoreRandom > 0 {
		Line(w, "and %d more that look like a tool's random names", r.MoreRandom)
	}
	fmt.Fprintln(w)
	t = NewTable("CONVENTION", "NAMES", "EXAMPLES")
	for _, c := range r.Conventions {
		t.Add(c.Pattern, strconv.Itoa(c.Names), strings.Join(c.Examples, " "))
	}
	t.Print(w)
	Line(w, "# is a digit, ? a letter or digit, and * a word.")
}
