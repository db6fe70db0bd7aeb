package enrich

import (
	"context"

	"github.com/winnow/winnow/enrich/device"
	"github.com/winnow/winnow/enrich/feedback"
	"github.com/winnow/winnow/enrich/peer"
	"github.com/winnow/winnow/plugin"
)

// study is the one way from history to a model or to its evaluation.
func study[History, Result any](
	ctx context.Context, m Material,
	gather func(context.Context, Material) (History, error),
	learn func(context.Context, History, plugin.Progress) (Result, error),
) (none Result, _ error) {
	history, err := gather(ctx, m)
	if err != nil {
		return none, err
	}
	return learn(ctx, history, m.Progress)
}

// EvaluatePeer measures the peer model on the material.
func (e *Engine) EvaluatePeer(ctx context.Context, m Material) ([]peer.Evaluation, error) {
	return study(ctx, m, e.peerHistory, peer.Evaluate)
}

// EvaluateDevice measures the device model on the material.
func (e *Engine) EvaluateDevice(ctx context.Context, m Material) (*device.Evaluation, error) {
	return study(ctx, m, e.deviceHistory, func(ctx context.Context, h *device.History, progress plugin.Progress) (*device.Evaluation, error) {
		var rogues *device.History
		if m.Rogues != "" {
			rogues = &device.History{}
			if err := rogues.ReadNames(m.Rogues); err != nil {
				return nil, err
			}
		}
		return device.Evaluate(ctx, h, rogues, progress)
	})
}

// EvaluateFeedback measures the verdict model on the material.
func (e *Engine) EvaluateFeedback(ctx context.Context, m Material) (*feedback.Evaluation, error) {
	return study(ctx, m, e.feedbackHistory, feedback.Evaluate)
}
