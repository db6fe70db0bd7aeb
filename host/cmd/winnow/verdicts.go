package main

import (
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/winnow/winnow/enrich"
	"github.com/winnow/winnow/enrich/advice"
	"github.com/winnow/winnow/enrich/feedback"
	"github.com/winnow/winnow/enrich/printout"
	"github.com/winnow/winnow/enrich/workbench"
	"github.com/winnow/winnow/host/cluster"
)

func (a *app) labelCommand() *cobra.Command {
	var p period
	cmd := clusterFlags(&cobra.Command{
		Use:   "label VERDICT ID... | label VERDICT --query KQL | label --csv FILE",
		Short: "Record verdicts on alerts, where analysts cannot leave them in Kibana",
		Long:  "Record verdicts on alerts. VERDICT is true_positive, false_positive, benign_positive, pentest, or none to take one back.",
	})
	query, yes := cmd.Flags().String("query", "", "preview the alerts that match this `KQL`"), cmd.Flags().Bool("yes", false, "record the verdict on what --query matches")
	file := cmd.Flags().String("csv", "", "read the verdicts from this `file`, with the columns id and verdict")
	p.flags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, labels := cmd.Context(), workbench.Labels{}
		client, err := cluster.New(a.Connection)
		if err != nil {
			return err
		}
		source := cluster.Source{Client: client, Alerts: a.Index}
		var verdict feedback.Word
		if len(args) > 0 {
			if verdict, err = feedback.ParseWord(args[0]); err != nil {
				return err
			}
		}
		switch {
		case *file != "" && *query == "" && len(args) == 0:
			if err = labels.ReadCSV(*file); err == nil {
				err = labels.Verify(ctx, source)
			}
		case *file == "" && *query == "" && len(args) > 1:
			labels.Give(verdict, args[1:]...)
			err = labels.Verify(ctx, source)
		case *file == "" && *query != "" && len(args) == 1:
			var alerts workbench.Alerts
			if alerts, err = a.alerts(nil, p, enrich.Material{Cluster: source}); err == nil {
				err = labels.GiveByQuery(ctx, a.Layouts, alerts, *query, verdict, os.Stdout)
			}
			if err == nil && len(labels) == 0 {
				err = errors.New("no alert matches; check the field names, and --since")
			}
			if err == nil && !*yes {
				printout.Line(os.Stdout, "Alerts that match: %d, of which at most 10 are shown. Nothing is recorded until you add --yes.", len(labels))
				return nil
			}
		default:
			err = errors.New("use " + cmd.Use)
		}
		var documents map[string][]byte
		if err == nil {
			documents, err = labels.Documents(os.Getenv("USER"), time.Now())
		}
		if err == nil {
			err = client.Store(ctx, feedback.LabelIndex, cluster.NewMapping(feedback.LabelKeywords...), documents)
		}
		if err == nil {
			printout.Line(os.Stdout, "recorded %d verdicts in %s", len(labels), feedback.LabelIndex)
		}
		return err
	}
	return cmd
}

func (a *app) tuneCommand() *cobra.Command {
	var m material
	cmd := m.flags(&cobra.Command{Use: "tune [FILE...]", Short: "Fit lambdas to the verdicts, and print the change to make"}, enrich.FeedbackModel)
	asJSON, each := jsonFlag(cmd), cmd.Flags().Bool("each", false, "fit a lambda for each heuristic instead of one for all")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		m.alerts = append(m.alerts, names...)
		engine, opened, err := a.study(m)
		if err != nil {
			return err
		}
		tuning, err := advice.Tune(cmd.Context(), engine, opened, *each)
		if a.console.Done(); err != nil {
			return err
		}
		return show(*asJSON, tuning, tuning.Print)
	}
	return cmd
}

func (a *app) suggestCommand() *cobra.Command {
	var m material
	cmd := m.flags(&cobra.Command{Use: "suggest [FILE...]", Short: "Write heuristics for clusters of dismissed alerts"}, enrich.FeedbackModel)
	out := cmd.Flags().String("out", "suggested", "write the heuristics into this `folder`")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		m.alerts = append(m.alerts, names...)
		engine, opened, err := a.study(m)
		if err != nil {
			return err
		}
		suggestions, err := advice.Suggest(cmd.Context(), engine, opened, time.Now())
		if a.console.Done(); err != nil {
			return err
		}
		return advice.WriteSuggestions(os.Stdout, *out, suggestions)
	}
	return cmd
}
