package follow

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/winnow/winnow/host/cluster"
	"github.com/winnow/winnow/plugin"
)

const (
	pollEvery   = 250 * time.Millisecond
	reloadEvery = time.Second
	// headStart is how far before the start the live lane looks while the backlog
	// lane is busy with the rest.
	headStart = 5 * time.Minute
	// patience is how long a refusal of credentials that have worked is put up with,
	// as while a cluster restarts.
	patience = 20 * time.Second
)

// run is one call of Run. Its lanes work side by side, so none waits for another:
//
//   - live writes the alerts that lack their index's token, newest first.
//   - backlog passes over the window at the start, and over its open alerts when
//     the revision changes and now and then.
//   - audit finds alerts that came with a seal copied from another.
//   - reload watches the settings and the enricher's files.
//   - train trains the models that the enricher says are due.
type run struct {
	*Follower
	began, from time.Time
	caughtUp    atomic.Bool
}

// Run follows the index pattern until ctx ends, which is no error. It outlasts
// any failure of the cluster but a refusal of its credentials or privileges.
func (f *Follower) Run(ctx context.Context) error {
	r := &run{Follower: f, began: time.Now(), from: f.start()}
	f.indices.following = true
	back := "from the first alert"
	if f.Since > 0 {
		back = strings.Replace(plugin.Duration(f.Since).String(), "d", " days", 1) + " back"
	}
	f.Log.Info("following alerts, starting "+back+"; --since changes that", "cluster", f.Client.Address, "index", f.Index)
	group, working := errgroup.WithContext(ctx)
	lane := func(name string, step func(context.Context) (time.Duration, error)) {
		group.Go(func() error { return r.repeat(working, name, step) })
	}
	if f.Unmapped {
		lane("following new alerts", r.audit(headStart, true))
	} else {
		lane("following new alerts", r.live())
		lane("auditing recent seals", r.audit(headStart, false))
	}
	lane("auditing seals", r.audit(0, false))
	lane("working through the backlog", (&backlog{run: r}).step)
	lane("reloading", r.reload())
	if f.Share.number == 0 {
		lane("training", r.train())
	}
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// repeat calls step, which says how long to wait before the next call. After an
// error it backs off, and logs each new cause once.
func (r *run) repeat(ctx context.Context, name string, step func(context.Context) (time.Duration, error)) error {
	pause, reported := cluster.Pause(), ""
	pause.MaxInterval = 3 * time.Second
	var refusedAt time.Time
	for {
		wait, err := step(ctx)
		if !cluster.Lasting(err) {
			refusedAt = time.Time{}
		} else if refusedAt.IsZero() {
			refusedAt = time.Now()
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case cluster.Lasting(err) && (r.tally.read()[Written] == 0 || time.Since(refusedAt) > patience):
			return err
		case err != nil:
			r.health.count(err)
			if wait = pause.NextBackOff(); reported != err.Error() {
				reported = err.Error()
				r.Log.Error(name+" failed and will be tried again", "cause", err)
			}
		case reported != "":
			r.Log.Info(name + " works again")
			reported = ""
			pause.Reset()
		}
		if !sleep(ctx, wait) {
			return ctx.Err()
		}
	}
}

func (r *run) live() func(context.Context) (time.Duration, error) {
	w := &writer{Follower: r.Follower, live: true, purpose: purpose{unindexed: true}}
	var resolved time.Time
	return func(ctx context.Context) (time.Duration, error) {
		if time.Since(resolved) > time.Minute {
			found, err := r.indices.resolve(ctx)
			if err != nil {
				return 0, err
			}
			if len(found) == 0 && resolved.IsZero() {
				r.Log.Warn("no index matches yet; waiting for one", "index", r.Index)
			}
			resolved = time.Now()
		}
		from := r.from
		if recent := r.began.Add(-headStart); !r.caughtUp.Load() && recent.After(from) {
			from = recent
		}
		// The query stays the same from poll to poll, so the cluster answers the
		// count from its cache and scans nothing until an index changes.
		query := cluster.All(cluster.Window(from, time.Time{}), cluster.None(r.indices.marked()), r.indices.writable(), r.Share.ownOrOverdue())
		began := time.Now()
		waiting, err := r.Client.Count(ctx, r.Index, query)
		if err != nil || waiting == 0 {
			r.health.polled(began, 0, err)
			return pollEvery, err
		}
		b := batcher{most: r.Rate, flush: func(hits []cluster.Hit) error { return w.process(ctx, hits) }}
		seen, err := r.Client.Newest(ctx, cluster.Search{Index: r.Index, Query: query}, b.add)
		if _, skipped := r.indices.skipUnreadable(ctx, err); skipped {
			return 0, b.finish(nil)
		}
		err = b.finish(err)
		r.health.polled(began, max(waiting-seen, 0), err)
		more := seen == cluster.PageSize && len(w.touched) > 0
		if w.refresh(ctx); more {
			return 0, err
		}
		return pollEvery - time.Since(began), err
	}
}

func (r *run) reload() func(context.Context) (time.Duration, error) {
	var previous []byte
	reported, revision := "", r.Enricher.Plan().Revision
	return func(ctx context.Context) (time.Duration, error) {
		settings, err := r.Settings()
		// Like the enricher's files, new settings must hold still for one turn.
		if err == nil && !slices.Equal(settings, previous) {
			previous = settings
			return reloadEvery, nil
		}
		if err == nil {
			err = r.Enricher.Reload(ctx, settings)
		}
		now := r.Enricher.Plan().Revision
		changed := err == nil && (now != revision || reported != "")
		r.health.reloaded(changed, err)
		if err != nil && ctx.Err() == nil && reported != err.Error() {
			reported = err.Error()
			r.Log.Error("not reloaded; the old heuristics stay in force", "cause", err)
		}
		if changed {
			r.Log.Info("reloaded", "revision", now)
			reported, revision = "", now
		}
		return reloadEvery, nil
	}
}

// retrainAfter is the least time between two attempts to train a model.
const retrainAfter = time.Hour

func (r *run) train() func(context.Context) (time.Duration, error) {
	next := map[string]time.Time{}
	return func(ctx context.Context) (time.Duration, error) {
		for _, model := range r.Enricher.Plan().Due {
			if time.Now().Before(next[model]) {
				continue
			}
			began := time.Now()
			summary, err := r.Enricher.Train(ctx, model, cluster.Source{Client: r.Client, Alerts: r.Index})
			if next[model] = time.Now().Add(retrainAfter); err != nil && ctx.Err() == nil {
				r.Log.Error("training failed; the model in use stays", "model", model, "cause", err)
			} else if err == nil {
				r.Log.Info("training finished", "model", model, "result", summary, "took", time.Since(began).Round(time.Millisecond))
			}
			return reloadEvery, nil
		}
		// A model that is no longer due has been stored, and its own schedule applies.
		maps.DeleteFunc(next, func(model string, _ time.Time) bool { return !slices.Contains(r.Enricher.Plan().Due, model) })
		return reloadEvery, nil
	}
}
