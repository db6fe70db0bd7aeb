package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/winnow/winnow/enrich"
	"github.com/winnow/winnow/enrich/device"
	"github.com/winnow/winnow/enrich/model"
	"github.com/winnow/winnow/enrich/printout"
	"github.com/winnow/winnow/host/cluster"
	"github.com/winnow/winnow/host/files"
	"github.com/winnow/winnow/plugin/table"
)

// material holds the flags that name files to learn from.
type material struct {
	events, users, names string
	alerts               []string
}

// flags adds the flags of the named models, and the cluster's.
func (m *material) flags(cmd *cobra.Command, models ...string) *cobra.Command {
	for _, name := range models {
		switch flags := cmd.Flags(); name {
		case enrich.PeerModel:
			flags.StringVar(&m.events, "events", "", "accesses, as a CSV `file` with the columns user,entity[,time][,count][,kind]")
			flags.StringVar(&m.users, "users", "", "the users' groups and attributes, as a CSV or LDIF `file`")
		case enrich.DeviceModel:
			flags.StringVar(&m.names, "names", "", "device names, one on each line of a `file`")
		case enrich.FeedbackModel:
			flags.StringArrayVar(&m.alerts, "alerts", nil, "alerts with their verdicts, as an NDJSON `file`")
		}
	}
	return clusterFlags(cmd)
}

// study loads the engine in this process, and opens what it is to read.
func (a *app) study(m material) (*enrich.Engine, enrich.Material, error) {
	opened := enrich.Material{Events: m.events, Users: m.users, Names: m.names, Progress: a.console.Progress}
	if len(m.alerts) > 0 {
		opened.Alerts = files.Source{Names: m.alerts, Stdin: os.Stdin}
	}
	if a.Given() {
		client, err := cluster.New(a.Connection)
		if err != nil {
			return nil, opened, err
		}
		opened.Cluster = cluster.Source{Client: client, Alerts: a.Index}
	}
	engine, err := enrich.NewEngine(a.Scoring)
	if err == nil {
		for _, fault := range engine.Models.Faults() {
			a.log.Error(fault)
		}
		for _, note := range engine.SettingNotes() {
			a.log.Info(note)
		}
	}
	return engine, opened, err
}

// forEachModel returns a command with a subcommand for each model.
func (a *app) forEachModel(use, short string, build func(name string, m *material) *cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
		return fmt.Errorf("name a model: %s peer, device or feedback", use)
	}}
	for _, name := range enrich.ModelNames {
		m := &material{}
		cmd := m.flags(build(name, m), name)
		cmd.Use, cmd.Args, cmd.Short = name, cobra.NoArgs, map[string]string{
			enrich.PeerModel: "Which first accesses a user's peers make expected", enrich.DeviceModel: "The fleet's naming conventions",
			enrich.FeedbackModel: "Which alerts analysts dismiss",
		}[name]
		parent.AddCommand(cmd)
	}
	return parent
}

func (a *app) trainCommand() *cobra.Command {
	return a.forEachModel("train", "Train a model from files or from the cluster", func(name string, m *material) *cobra.Command {
		return &cobra.Command{RunE: func(cmd *cobra.Command, _ []string) error {
			engine, opened, err := a.study(*m)
			if err != nil {
				return err
			}
			summary, err := engine.Train(cmd.Context(), name, opened)
			if a.console.Done(); err != nil {
				return err
			}
			printout.Line(os.Stdout, "%s", summary)
			return nil
		}}
	})
}

func (a *app) evaluateCommand() *cobra.Command {
	return a.forEachModel("evaluate", "Measure a model on your own data, storing nothing", func(name string, m *material) *cobra.Command {
		cmd, rogueNames := &cobra.Command{}, ""
		asJSON := jsonFlag(cmd)
		if name == enrich.DeviceModel {
			cmd.Flags().StringVar(&rogueNames, "rogues", "", "measure against the names in this `file` instead of generated ones")
		}
		cmd.RunE = func(cmd *cobra.Command, _ []string) error {
			engine, opened, err := a.study(*m)
			if err != nil {
				return err
			}
			switch opened.Rogues = rogueNames; name {
			case enrich.PeerModel:
				return evaluate(cmd.Context(), a, opened, engine.EvaluatePeer, *asJSON, printout.PeerEvaluation)
			case enrich.DeviceModel:
				return evaluate(cmd.Context(), a, opened, engine.EvaluateDevice, *asJSON, printout.DeviceEvaluation)
			}
			return evaluate(cmd.Context(), a, opened, engine.EvaluateFeedback, *asJSON, printout.FeedbackEvaluation)
		}
		return cmd
	})
}

func evaluate[T any](ctx context.Context, a *app, m enrich.Material, measure func(context.Context, enrich.Material) (T, error), asJSON bool, forPerson func(io.Writer, T)) error {
	result, err := measure(ctx, m)
	if a.console.Done(); err != nil {
		return err
	}
	return show(asJSON, result, func(w io.Writer) { forPerson(w, result) })
}

func (a *app) modelsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "models", Short: "List the last five versions of each model", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return printout.Models(os.Stdout, model.Store(a.Models), enrich.ModelNames)
		},
	}
	cmd.AddCommand(&cobra.Command{
		Use: "rollback peer|device|feedback", Short: "Go back to the version before the one in use",
		ValidArgs: enrich.ModelNames, Args: cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(_ *cobra.Command, names []string) error {
			earlier, err := model.Store(a.Models).RollBack(names[0])
			if err == nil {
				printout.Line(os.Stdout, "now in use: %s: %s", earlier.Path, earlier.Summary)
			}
			return err
		},
	})
	return cmd
}

func (a *app) devicesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "devices", Short: "List the strangest device names not yet reviewed, and the conventions", Args: cobra.NoArgs}
	asJSON, limit := jsonFlag(cmd), cmd.Flags().Uint("limit", 50, "list this many `names`")
	asCSV := cmd.Flags().Bool("csv", false, "print the names as CSV")
	reviewed := cmd.Flags().StringSlice("reviewed", nil, "take these `names` off the list; they are still flagged")
	cmd.RunE = func(*cobra.Command, []string) error {
		engine, _, err := a.study(material{})
		if err == nil && len(*reviewed) > 0 {
			err = device.MarkReviewed(model.Store(a.Models), *reviewed)
		}
		if err != nil {
			return err
		}
		review, err := engine.Device.Review(engine.Models.Device.Model, model.Store(a.Models), int(*limit))
		switch {
		case err != nil:
			return err
		case *asCSV:
			return table.Write(os.Stdout, *printout.Findings(review.Strangest))
		}
		return show(*asJSON, review, func(w io.Writer) { printout.Devices(w, review) })
	}
	return cmd
}
