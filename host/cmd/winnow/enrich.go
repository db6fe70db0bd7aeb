package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/winnow/winnow/host/cluster"
	"github.com/winnow/winnow/host/files"
	"github.com/winnow/winnow/host/follow"
	"github.com/winnow/winnow/host/supervisor"
	"github.com/winnow/winnow/plugin"
)

func (a *app) enrichCommand() *cobra.Command {
	return &cobra.Command{
		Use: "enrich [FILE...]", Short: "Enrich NDJSON files, or standard input, to standard output",
		RunE: func(cmd *cobra.Command, names []string) error {
			enricher, err := a.startEnricher(cmd.Context())
			if err != nil {
				return err
			}
			defer enricher.Close()
			err = files.Enrich(cmd.Context(), enricher, orStdin(names), os.Stdin, os.Stdout, a.log)
			return errors.Join(err, enricher.Conclude(cmd.Context()))
		},
	}
}

func (a *app) runCommand() *cobra.Command {
	var once bool
	cmd := clusterFlags(&cobra.Command{
		Use: "run", Short: "Follow a cluster's alerts and enrich them in place", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !once {
				a.log = slog.New(slog.NewTextHandler(os.Stderr, nil))
				a.Since = new(plugin.Duration(a.window()))
			}
			client, err := cluster.New(a.Connection)
			if err != nil {
				return err
			}
			enricher, err := a.startEnricher(cmd.Context())
			if err != nil {
				return err
			}
			defer enricher.Close()
			follower := a.follower(client, enricher)
			if !once {
				return follower.Run(cmd.Context())
			}
			summary, err := follower.Once(cmd.Context())
			if a.console.Done(); summary.Took > 0 {
				fmt.Println(summary)
			}
			return errors.Join(err, enricher.Conclude(cmd.Context()))
		},
	})
	cmd.Flags().BoolVar(&once, "once", false, "enrich all that is there and exit")
	setting(cmd.Flags(), "since", "since", "start this far back, such as `30d`; 0 is everything (default 7d, and everything with --once)")
	return cmd
}

func (a *app) follower(client *cluster.Client, enricher *supervisor.Supervisor) *follow.Follower {
	return follow.New(follow.Options{
		Client: client, Enricher: enricher, Index: a.Index, Guard: a.IngestGuard, Log: a.log, Progress: a.console.Progress,
		Since: time.Duration(*cmp.Or(a.Since, new(plugin.Duration))),
		Settings: func() ([]byte, error) {
			s, err := a.load()
			if err != nil {
				return nil, err
			}
			return s.forEnricher()
		},
	})
}
