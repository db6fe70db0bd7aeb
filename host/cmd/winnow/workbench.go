package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/winnow/winnow/enrich"
	"github.com/winnow/winnow/enrich/printout"
	"github.com/winnow/winnow/enrich/workbench"
	"github.com/winnow/winnow/heuristics"
	"github.com/winnow/winnow/heuristics/importer"
	"github.com/winnow/winnow/heuristics/schema"
	"github.com/winnow/winnow/host/cluster"
	"github.com/winnow/winnow/host/files"
	"github.com/winnow/winnow/plugin"
	"github.com/winnow/winnow/plugin/document"
)

func (a *app) checkCommand() *cobra.Command {
	var strict bool
	cmd := clusterFlags(&cobra.Command{Use: "check [FOLDER]", Short: "Lint the heuristics and run their tests", Args: cobra.MaximumNArgs(1)})
	asJSON := jsonFlag(cmd)
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	cmd.RunE = func(cmd *cobra.Command, folders []string) error {
		for _, folder := range folders {
			a.Heuristics.Dir = plugin.Path(folder)
		}
		var mapped map[string]string
		if a.Given() {
			client, err := cluster.New(a.Connection)
			if err == nil {
				mapped, err = client.MappedFields(cmd.Context(), a.Index)
			}
			if err != nil {
				return err
			}
		}
		var report heuristics.Report
		if engine, err := enrich.NewEngine(a.Scoring); err != nil {
			report = heuristics.NewReport(err)
		} else {
			report = engine.Set.Check(time.Now(), slices.Sorted(maps.Keys(mapped)))
		}
		if err := show(*asJSON, report, report.Print); err != nil || report.Errors == 0 && (!strict || report.Warnings == 0) {
			return err
		}
		return errors.New("the check failed")
	}
	return cmd
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use: "schema heuristics|config", Short: "Print a JSON Schema for editors",
		ValidArgs: []string{"heuristics", "config"}, Args: cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(_ *cobra.Command, args []string) error {
			text, err := map[string]func() ([]byte, error){"heuristics": schema.Heuristics, "config": schema.Config[settings]}[args[0]]()
			if err == nil {
				_, err = os.Stdout.Write(text)
			}
			return err
		},
	}
}

func (a *app) explainCommand() *cobra.Command {
	var id string
	cmd := clusterFlags(&cobra.Command{Use: "explain [FILE | ID]", Short: "Show how an alert gets its result, clause by clause", Args: cobra.MaximumNArgs(1)})
	cmd.Flags().StringVar(&id, "id", "", "explain the alert with this _id, from the cluster")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		engine, opened, err := a.study(material{})
		if err != nil {
			return err
		}
		if len(names) == 1 && names[0] != files.Stdin && a.Given() {
			if _, err := os.Stat(names[0]); err != nil {
				id = names[0]
			}
		}
		var source plugin.Source = files.Source{Names: orStdin(names), Stdin: os.Stdin, Indented: true}
		var query plugin.Query
		if id != "" {
			if source, query.All = opened.Cluster, []plugin.Match{{Field: "_id", Values: []string{id}}}; source == nil {
				return errors.New("--id needs a cluster; set --url")
			}
		}
		explainer, count := workbench.NewExplainer(engine, os.Stdout), 0
		err = source.Documents(cmd.Context(), query, func(d plugin.Document) error {
			count++
			explainer.Explain(workbench.Crossing{Number: count, ID: d.ID}.Name(), d.JSON)
			return nil
		})
		if err == nil && count == 0 {
			return errors.New("there is no such alert")
		}
		return err
	}
	return cmd
}

func orStdin(names []string) []string {
	if len(names) == 0 {
		return []string{files.Stdin}
	}
	return names
}

// period holds the flags that pick a time range.
type period struct{ from, to string }

func (p *period) flags(cmd *cobra.Command) {
	setting(cmd.Flags(), "since", "since", "take the alerts of this last `period`; 0 is everything (default 7d on a cluster)")
	cmd.Flags().StringVar(&p.from, "from", "", "take the alerts from this `time`, such as 2027-01-31")
	cmd.Flags().StringVar(&p.to, "to", "", "and before this `time`")
}

// alerts opens the named files or, with none, the cluster or else standard input.
func (a *app) alerts(names []string, p period, opened enrich.Material) (workbench.Alerts, error) {
	alerts := workbench.Alerts{Source: files.Source{Names: orStdin(names), Stdin: os.Stdin}, Progress: a.console.Progress}
	if len(names) == 0 && opened.Cluster != nil {
		alerts.Source, alerts.Labels = opened.Cluster, opened.Cluster
	}
	for _, bound := range []struct {
		text string
		time *time.Time
	}{{p.from, &alerts.Query.From}, {p.to, &alerts.Query.To}} {
		if t, ok := document.ParseTime(bound.text); ok {
			*bound.time = t
		} else if bound.text != "" {
			return alerts, fmt.Errorf("%q is not a time such as 2027-01-31 or 2027-01-31T14:00:00Z", bound.text)
		}
	}
	if since := a.window(); since > 0 && p.from == "" && (a.sources.Flags["since"] != "" || alerts.Labels != nil && p.to == "") {
		alerts.Query.From = cmp.Or(alerts.Query.To, time.Now()).Add(-since)
	}
	return alerts, nil
}

func (a *app) backtestCommand() *cobra.Command {
	var p period
	var against string
	var failOnSunk, unshadow bool
	cmd := clusterFlags(&cobra.Command{Use: "backtest [FILE...]", Short: "Replay alerts through the heuristics, writing nothing"})
	asJSON, flags := jsonFlag(cmd), cmd.Flags()
	p.flags(cmd)
	setting(flags, "threshold", "threshold", "the `risk` at which an alert enters the queue (default 40)")
	flags.StringVar(&against, "against", "", "compare with the heuristics in this `folder`, or with the word shipped")
	flags.BoolVar(&unshadow, "unshadow", false, "let this set's heuristics in shadow mode count")
	flags.BoolVar(&failOnSunk, "fail-on-sunk", false, "exit with 1 if a true positive leaves the queue")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		engine, opened, err := a.study(material{})
		var other *enrich.Engine
		if err == nil && against != "" {
			if against == "shipped" {
				against = ""
			}
			other, err = engine.WithFolder(plugin.Path(against))
		}
		if err == nil && unshadow {
			engine, err = engine.Unshadowed()
		}
		if err != nil {
			return err
		}
		alerts, err := a.alerts(names, p, opened)
		if err != nil {
			return err
		}
		b, err := workbench.Replay(cmd.Context(), alerts, engine, other)
		if a.console.Done(); err == nil {
			err = show(*asJSON, b, b.Print)
		}
		if err == nil && failOnSunk && b.Sunk.Count > 0 {
			err = fmt.Errorf("true positives would sink: %d", b.Sunk.Count)
		}
		return err
	}
	return cmd
}

func (a *app) importCommand() *cobra.Command {
	var o importer.Options
	cmd := &cobra.Command{
		Use: "import FILE...", Short: "Turn Elastic exception lists and Wazuh CDB lists into heuristics", Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, names []string) error {
			o.Files = names
			outcomes, err := importer.Import(o)
			if failed := importer.Print(os.Stdout, outcomes); failed > 0 {
				return fmt.Errorf("%d of %d could not be translated; keep those active", failed, len(outcomes))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&o.Out, "out", "imported", "write the heuristics into this `folder`")
	cmd.Flags().StringVar(&o.Lists, "lists", "", "the `folder` with the value lists and CDB lists (default: beside the file)")
	cmd.Flags().StringVar(&o.Field, "field", "", "the alert's `field` that a bare CDB list applies to, such as data.srcip")
	cmd.Flags().StringSliceVar(&o.Rules, "rule", nil, "the `id` of a rule that a list applies to, where the file does not say")
	return cmd
}

func jsonFlag(cmd *cobra.Command) *bool { return cmd.Flags().Bool("json", false, "print JSON") }

// show prints a result as JSON or for a person.
func show[T any](asJSON bool, result T, forPerson func(io.Writer)) error {
	if asJSON {
		return printout.JSON(os.Stdout, result)
	}
	forPerson(os.Stdout)
	return nil
}
