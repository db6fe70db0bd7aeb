package follow

import (
	"context"
	"time"

	"github.com/winnow/winnow/host/cluster"
)

// sweepEvery is the least time between two passes for the alerts that were reopened.
const sweepEvery = time.Hour

// backlog is the lane that makes whole passes, with what it still owes.
type backlog struct {
	*run
	// done is the revision that the open alerts have, and superseded the last few before it.
	done       string
	superseded []string
	// skipped lists the indices that took no writes in the last pass.
	skipped []string
	// When to go over the other hosts' shares, in case one is dead; the skipped indices;
	// and the alerts that were closed during a reload and have been reopened.
	othersAt, skippedAt, sweepAt time.Time
}

func (b *backlog) step(ctx context.Context) (time.Duration, error) {
	plan, now := b.Enricher.Plan(), time.Now()
	open := cluster.All(cluster.Window(b.start(), time.Time{}), cluster.None(cluster.Matches(plan.Closed)...))
	query, why, what := cluster.All(open, b.Share.own()), purpose{}, "scored the open alerts again"
	others := false
	switch {
	case !b.caughtUp.Load():
		query, what = cluster.All(cluster.Window(b.from, time.Time{}), b.Share.own()), "caught up with the backlog"
	case plan.Revision != b.done:
		b.refresh(ctx, b.Index)
	case len(b.skipped) > 0 && now.After(b.skippedAt):
		query, what = cluster.All(query, cluster.Terms("_index", b.skipped...)), ""
	case !b.othersAt.IsZero() && now.After(b.othersAt):
		query, what, others = cluster.All(open, cluster.None(b.Share.own())), "went over the other hosts' shares", true
	case len(b.superseded) > 0 && now.After(b.sweepAt):
		why.superseded, what = b.superseded, "looked for reopened alerts"
	default:
		return reloadEvery, nil
	}
	b.indices.forgive()
	read, logged := 0, now
	if err := b.pass(ctx, query, why, func(_ string, done, total int) {
		if read = total; time.Since(logged) > 30*time.Second {
			logged = time.Now()
			b.Log.Info("working through the backlog", "done", done, "total", total)
		}
	}); err != nil {
		return 0, err
	}
	took := time.Since(now)
	b.skipped, b.skippedAt = b.indices.asideNow(), time.Now().Add(max(retryAside, idleRest*took))
	if what != "" {
		b.Log.Info(what, "alerts", read, "took", took.Round(time.Millisecond))
		b.sweepAt = time.Now().Add(max(sweepEvery, idleRest*took))
	}
	if others {
		b.othersAt = time.Time{}
	}
	if plan.Revision != b.done {
		if b.Share.hosts > 1 {
			b.othersAt = time.Now().Add(overdue + 2*took)
		}
		if b.done != "" {
			b.superseded = append(b.superseded[max(len(b.superseded)-7, 0):], b.done)
		}
		b.done = plan.Revision
	}
	b.caughtUp.Store(true)
	return 0, nil
}
