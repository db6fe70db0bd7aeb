package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/winnow/winnow/host/cluster"
	"github.com/winnow/winnow/integration/demo"
)

func (a *app) demoCommand() *cobra.Command {
	cmd := clusterFlags(&cobra.Command{Use: "demo", Short: "Show winnow at work on a fictional organisation", Args: cobra.NoArgs})
	out := cmd.Flags().String("out", "winnow-demo", "write the data, models and report into this `folder`")
	cmd.Flags().Lookup("index").Hidden = true // the demo has its own
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		d := demo.Demo{Folder: *out, Enricher: self, Out: os.Stdout, Log: a.log, Progress: a.console.Progress}
		// A cluster that is only in the config or the environment may be in production.
		if cmd.Flags().Changed("url") {
			if d.Client, err = cluster.New(a.Connection); err != nil {
				return err
			}
		}
		return d.Run(cmd.Context())
	}
	return cmd
}
