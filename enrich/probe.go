package enrich

import (
	"context"
	"errors"
	"time"

	"github.com/winnow/winnow/enrich/feedback"
	"github.com/winnow/winnow/plugin"
)

var errFound = errors.New("found")

// probe stands in for a cluster, and only looks whether an aggregation would count anything.
type probe struct{ plugin.Source }

func (p probe) Groups(ctx context.Context, q plugin.Query, _ func(plugin.Group) error) error {
	return p.Documents(ctx, q, func(plugin.Document) error { return errFound })
}

// HasMaterial reports whether the cluster holds anything for a model to learn from.
func (e *Engine) HasMaterial(ctx context.Context, name string, cluster plugin.Source) (_ bool, err error) {
	switch m := (Material{Cluster: probe{cluster}, Progress: func(string, int, int) {}}); name {
	case PeerModel:
		_, err = e.peerHistory(ctx, m)
	case DeviceModel:
		_, err = e.deviceHistory(ctx, m)
	default:
		err = e.Judged(ctx, m, func(plugin.Document, feedback.Verdict) error { return errFound })
	}
	if errors.Is(err, errFound) {
		return true, nil
	}
	return false, err
}

// FirstAccessAdvice looks for a first-access rule among the cluster's alerts. It
// returns what to do if there is none.
func (e *Engine) FirstAccessAdvice(ctx context.Context, cluster plugin.Source) (string, error) {
	const enough = 50_000
	scorer, seen := e.NewScorer(), 0
	query := plugin.Query{From: time.Now().AddDate(0, 0, -30), Fields: e.Set.Schema().Reads(), Any: e.Peer.Candidates()}
	err := cluster.Documents(ctx, query, func(d plugin.Document) error {
		if seen++; seen > enough || scorer.Read(d.JSON) == nil && e.Peer.FirstAccess(scorer.Alert) != "" {
			return errFound
		}
		return nil
	})
	switch {
	case errors.Is(err, errFound) && seen <= enough:
		return "", nil
	case errors.Is(err, errFound):
		err = nil
	}
	return NoFirstAccessRule, err
}

// NoFirstAccessRule is the advice when the peer model has no alert to act on.
const NoFirstAccessRule = "no first-access rule was found among the alerts, so the peer model changes no risk; " +
	"enable a new-terms rule on user.name and host.name, or name your rules under peer.kinds.KIND.rules"
