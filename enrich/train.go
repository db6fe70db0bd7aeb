package enrich

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/winnow/winnow/enrich/device"
	"github.com/winnow/winnow/enrich/feedback"
	"github.com/winnow/winnow/enrich/model"
	"github.com/winnow/winnow/enrich/peer"
	"github.com/winnow/winnow/plugin"
)

// Material says what to learn from. A model reads its own file if one is given,
// and else the cluster.
type Material struct {
	// Events and Users are the peer model's files, and Names the device model's.
	Events, Users, Names string
	// Rogues names a file of rogue device names to evaluate against.
	Rogues string
	// Alerts holds alerts in files, or is nil.
	Alerts plugin.Source
	// Cluster is nil if none is configured.
	Cluster plugin.Source
	// Scheduled leaves out the newest logs.
	Scheduled bool
	Progress  plugin.Progress
}

// ErrNoMaterial means that neither a file nor a cluster was given.
var ErrNoMaterial = errors.New("nothing to learn from")

func (m Material) need(file bool, flag string) error {
	if !file && m.Cluster == nil {
		return fmt.Errorf("%w: give %s, or a cluster with --url", ErrNoMaterial, flag)
	}
	return nil
}

// peerHistory gathers the accesses and the users' context.
func (e *Engine) peerHistory(ctx context.Context, m Material) (*peer.History, error) {
	h := &peer.History{Catalog: e.Peer.Catalog, Suspects: e.Set.Lists.Get("under_investigation"), Exclude: e.Settings.Training.Exclude}
	err := m.need(m.Events != "", "--events")
	if m.Users == "" {
		m.Users = string(e.Settings.Peer.Users)
	}
	if err == nil && m.Users != "" {
		err = h.ReadUsers(m.Users)
	}
	if err == nil && m.Cluster != nil {
		err = h.FetchUsers(ctx, m.Cluster)
	}
	switch {
	case err != nil:
		return nil, err
	case m.Events != "":
		return h, h.ReadEvents(m.Events, m.Progress)
	}
	return h, h.Fetch(ctx, m.Cluster, e.Settings.Training.Query(m.Scheduled), m.Progress)
}

// deviceHistory gathers the names and how their devices behaved.
func (e *Engine) deviceHistory(ctx context.Context, m Material) (*device.History, error) {
	h := &device.History{Suspects: e.Set.Lists.Get("under_investigation")}
	switch err := m.need(m.Names != "", "--names"); {
	case err != nil:
		return nil, err
	case m.Names != "":
		return h, h.ReadNames(m.Names)
	}
	// The alerts count too. The logs may name only a part of the fleet, such as its
	// servers, and every other device would then look strange.
	logs := e.Settings.Training.Query(m.Scheduled)
	alerts := logs
	alerts.Index = ""
	if err := h.Fetch(ctx, m.Cluster, logs, m.Progress); err != nil {
		return nil, err
	}
	return h, h.Fetch(ctx, m.Cluster, alerts, m.Progress)
}

// Judged visits the alerts that have a verdict, with at least the fields that the
// engine reads.
func (e *Engine) Judged(ctx context.Context, m Material, visit func(plugin.Document, feedback.Verdict) error) error {
	if err := m.need(m.Alerts != nil, "--alerts"); err != nil {
		return err
	}
	source, labels, query := m.Alerts, plugin.Source(nil), plugin.Query{Except: e.Settings.Training.Exclude}
	if source == nil {
		source, labels, query = m.Cluster, m.Cluster, e.Settings.Training.Query(false)
		query.Index, query.To, query.Fields = "", time.Time{}, e.Set.Schema().Reads()
	}
	ledger, err := e.Settings.Feedback.OpenLedger(ctx, labels)
	if err != nil {
		return err
	}
	count := 0
	return ledger.Judged(ctx, source, query, func(d plugin.Document, v feedback.Verdict) error {
		if count++; count%10_000 == 0 {
			m.Progress("reading verdicts", count, 0)
		}
		return visit(d, v)
	})
}

// feedbackHistory gathers the judged alerts, with what the other stages make of them.
func (e *Engine) feedbackHistory(ctx context.Context, m Material) (*feedback.History, error) {
	h, scorer := e.Feedback.NewHistory(), e.NewScorer()
	return h, e.Judged(ctx, m, func(d plugin.Document, v feedback.Verdict) error {
		if r, _ := scorer.scoreEarly(d.JSON); r.Error == "" {
			h.Add(scorer.Alert, v)
		}
		return nil
	})
}

// Train trains and stores a model, and returns a line that says what came of it.
func (e *Engine) Train(ctx context.Context, name string, m Material) (string, error) {
	switch name {
	case PeerModel:
		summary, err := train(ctx, e, model.Header{Name: name, FromFiles: m.Events != ""}, m, e.peerHistory, peer.Train)
		if err != nil || m.Events != "" {
			return summary, err
		}
		advice, err := e.FirstAccessAdvice(ctx, m.Cluster)
		return strings.TrimSuffix(summary+"; "+advice, "; "), err
	case DeviceModel:
		return train(ctx, e, model.Header{Name: name, FromFiles: m.Names != ""}, m, e.deviceHistory,
			func(ctx context.Context, h *device.History, progress plugin.Progress) (*device.Model, error) {
				learnt, err := device.Train(ctx, h, progress)
				if current := e.Models.Device.Model; err == nil && learnt.Why != "" && (m.Scheduled || current != nil && current.Why == "") {
					err = fmt.Errorf("%w: %s", model.ErrTooLittle, learnt.Why)
				}
				return learnt, err
			})
	case FeedbackModel:
		return train(ctx, e, model.Header{Name: name, FromFiles: m.Alerts != nil}, m, e.feedbackHistory,
			func(ctx context.Context, h *feedback.History, progress plugin.Progress) (*feedback.Model, error) {
				return feedback.Train(ctx, h, e.Models.Feedback.Model, progress)
			})
	}
	return "", fmt.Errorf("there is no model %q; there are %v", name, ModelNames)
}

// train learns a model and stores it.
func train[History, Model any, M model.Learnt[Model]](
	ctx context.Context, e *Engine, header model.Header, m Material,
	gather func(context.Context, Material) (History, error),
	learn func(context.Context, History, plugin.Progress) (M, error),
) (string, error) {
	learnt, err := study(ctx, m, gather, learn)
	if err != nil {
		return "", err
	}
	header.Summary = learnt.Summary()
	path, err := model.Save(model.Store(e.Settings.Models), header, (*Model)(learnt))
	return path + ": " + header.Summary, err
}
