package main

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/winnow/winnow/enrich/printout"
	"github.com/winnow/winnow/enrich/report"
)

func (a *app) reportCommand() *cobra.Command {
	var p period
	cmd := clusterFlags(&cobra.Command{Use: "report [FILE...]", Short: "Write an HTML page on whether winnow helps and can be trusted"})
	p.flags(cmd)
	setting(cmd.Flags(), "threshold", "threshold", "the `risk` at which an alert enters the queue (default 40)")
	out := cmd.Flags().String("out", "winnow-report.html", "write the page to this `file`")
	judged := cmd.Flags().StringArray("alerts", nil, "measure the verdict model on this NDJSON `file` (default: FILE, or the cluster)")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		m := material{alerts: *judged}
		if m.alerts == nil {
			m.alerts = names
		}
		engine, opened, err := a.study(m)
		if err != nil {
			return err
		}
		title := cmp.Or(strings.Join(names, ", "), "Standard input")
		if len(names) == 0 && a.Given() {
			title = a.Index
		}
		alerts, err := a.alerts(names, p, opened)
		if err == nil {
			err = report.Write(cmd.Context(), *out, title, engine, alerts, opened)
		}
		if a.console.Done(); err == nil {
			printout.Line(os.Stdout, "wrote %s", *out)
		}
		return err
	}
	return cmd
}
