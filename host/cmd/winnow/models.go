package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/winnow/winnow/enrich"
	"github.com/winnow/winnow/host/cluster"
	"github.com/winnow/winnow/host/files"
	"github.com/winnow/winnow/plugin/document"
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
			fmt.Println(document.Printable(summary))
			if name != enrich.PeerModel || m.events != "" {
				return nil
			}
			advice, err := engine.FirstAccessAdvice(cmd.Context(), opened.Cluster)
			if advice != "" {
				a.log.Warn(advice)
			}
			return err
		}}
	})
}
