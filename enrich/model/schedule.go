package model

import (
	"errors"
	"time"

	"github.com/winnow/winnow/plugin"
)

// ErrTooLittle means that there is not yet enough to learn from.
var ErrTooLittle = errors.New("too little to learn from")

// Training is the settings that all models share.
type Training struct {
	Every   plugin.Duration `json:"every" doc:"How often winnow run trains each model. 0 turns that off."`
	History plugin.Duration `json:"history" doc:"How far back training reads the cluster."`
	Lag     plugin.Duration `json:"lag" doc:"How much of the newest logs scheduled training leaves out."`
	Exclude []plugin.Period `json:"exclude,omitempty" doc:"Periods never to learn from, each with from and to."`
	Logs    string          `json:"logs" doc:"The index pattern of the logs to learn accesses and device names from."`
}

// DefaultTraining returns the settings that apply where none are given.
func DefaultTraining() Training {
	return Training{
		Every: plugin.Day, History: 90 * plugin.Day, Lag: 2 * plugin.Day,
		Logs: "logs-*,winlogbeat-*,auditbeat-*,filebeat-*,wazuh-alerts-4.x-*,-wazuh-alerts-4.x-sample-*",
	}
}

// Query returns the query for the logs to learn from.
func (t Training) Query(scheduled bool) plugin.Query {
	now := time.Now()
	q := plugin.Query{Index: t.Logs, To: now, Except: t.Exclude}
	if t.History > 0 {
		q.From = now.Add(-time.Duration(t.History))
	}
	if scheduled {
		q.To = now.Add(-time.Duration(t.Lag))
	}
	return q
}
