// Package follow enriches alerts in place on a cluster.
//
// [Follower.Once] makes one pass over an index pattern, and [Follower.Run]
// follows it. A follower keeps no state of its own: each result carries a seal
// (seal.go) that says whether it is winnow's and up to date. One alert's way
// from the search reply to the bulk request is writer.go.
package follow

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/winnow/winnow/host/cluster"
	"github.com/winnow/winnow/host/supervisor"
	"github.com/winnow/winnow/plugin"
)

const (
	// batchBytes bounds the alerts that one writer holds, and so the memory.
	batchBytes = 2 << 20
	// batchIndices keeps the list of a batch's indices short enough for a URL.
	batchIndices = 20
	// passWriters is how many batches of a backlog are on their way at once.
	passWriters = 2
)

// Options configure a follower.
type Options struct {
	Client   *cluster.Client
	Enricher *supervisor.Supervisor
	// Index is an index pattern, alias or data stream.
	Index string
	// Since is how far back to start. Zero takes everything.
	Since time.Duration
	// Guard installs the ingest pipeline of [cluster.Client.Guard].
	Guard bool
	// Unmapped leaves the mappings alone. New alerts are then found by audits only.
	Unmapped bool
	// DryRun counts what would be written, and changes nothing.
	DryRun bool
	// Share is this host's part of the alerts.
	Share Share
	// Rate is the most alerts to write in a second. Zero is no limit.
	Rate int
	// Settings returns the enricher's settings as they are now, for reloads.
	Settings func() ([]byte, error)
	Log      *slog.Logger
	Progress plugin.Progress
}

// A Follower enriches the alerts of one index pattern.
type Follower struct {
	Options
	indices   *indices
	tally     tally
	health    health
	noRefresh sync.Once
	// Each has the whole rate, and what the first lets through is also taken from the
	// second. New alerts thus never wait for the backlog.
	liveRate, passRate *rate.Limiter
	// removing takes results out instead of putting them in.
	removing bool
}

// New returns a follower.
func New(o Options) *Follower {
	limit := rate.Limit(o.Rate)
	if o.Rate <= 0 {
		limit = rate.Inf
	}
	f := &Follower{Options: o, liveRate: rate.NewLimiter(limit, cluster.PageSize), passRate: rate.NewLimiter(limit, cluster.PageSize)}
	f.health.errors = map[string]int{}
	f.indices = &indices{Options: &f.Options, byName: map[string]*index{}, unguarded: map[string]bool{}}
	return f
}

// start returns the start of the window as of now, or zero.
func (f *Follower) start() time.Time {
	if f.Since == 0 {
		return time.Time{}
	}
	return time.Now().Add(-f.Since)
}

// Remove takes winnow's keys out of every alert. It needs no enricher.
func (f *Follower) Remove(ctx context.Context) (Summary, error) {
	f.removing = true
	return f.Once(ctx)
}

// Once gives every alert that is there its result. If some could not be
// written, it returns an error beside the summary.
func (f *Follower) Once(ctx context.Context) (Summary, error) {
	began := time.Now()
	found, err := f.indices.resolve(ctx)
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("no index matches %q", f.Index)
	}
	if err != nil {
		return Summary{}, err
	}
	var before counts
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		before = f.tally.read()
		f.refresh(ctx, f.Index)
		query := cluster.All(cluster.Window(f.start(), time.Time{}), f.Share.own())
		err := f.pass(ctx, query, purpose{}, f.Progress)
		if c := f.tally.read(); err == nil && c[Unchanged] > 0 && c[Failed] == 0 && !f.Unmapped && !f.removing && !f.DryRun {
			err = f.pass(ctx, cluster.All(query, cluster.None(f.indices.marked())), purpose{unindexed: true}, func(string, int, int) {})
			after := f.tally.read()
			// What that wrote again had been counted as unchanged.
			f.tally.add(Unchanged, c[Unchanged]+c[Written]-after[Unchanged]-after[Written])
		}
		if cluster.Lasting(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(cluster.Pause()), backoff.WithMaxTries(4), backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, _ time.Duration) { f.Log.Warn("starting the pass again", "cause", err) }))

	// The last pass saw what earlier ones wrote as unchanged.
	c := f.tally.read()
	summary := Summary{
		Written: c[Written], Unchanged: max(c[Unchanged]-before[Unchanged]-before[Written], 0),
		Gone: c[Gone], Failed: c[Failed] - before[Failed], Took: time.Since(began), DryRun: f.DryRun,
	}
	if err == nil && summary.Failed > 0 {
		err = errors.New("some alerts could not be written, for the causes above")
	}
	return summary, err
}

// pass processes every alert that matches, in no particular order.
func (f *Follower) pass(ctx context.Context, query cluster.Query, why purpose, progress plugin.Progress) error {
	for {
		err := f.scan(ctx, query, why, progress)
		bad, skipped := f.indices.skipUnreadable(ctx, err)
		if !skipped {
			return err
		}
		f.tally.add(Failed, 1)
		query = cluster.All(query, cluster.None(cluster.All(cluster.Terms("_index", bad.Index), cluster.IDs(bad.ID))))
	}
}

func (f *Follower) scan(ctx context.Context, query cluster.Query, why purpose, progress plugin.Progress) error {
	group, working := errgroup.WithContext(ctx)
	batches := make(chan []cluster.Hit)
	for range passWriters {
		group.Go(func() error {
			w := &writer{Follower: f, purpose: why}
			defer w.refresh(ctx)
			for hits := range batches {
				if err := w.process(working, hits); err != nil {
					return err
				}
			}
			return nil
		})
	}
	group.Go(func() error {
		defer close(batches)
		done := 0
		b := batcher{most: f.Rate, flush: func(hits []cluster.Hit) error {
			select {
			case batches <- hits:
				return nil
			case <-working.Done():
				return working.Err()
			}
		}}
		return b.finish(f.Client.Scroll(working, cluster.Search{Index: f.Index, Query: query}, func(hit cluster.Hit, total int) error {
			if done%cluster.PageSize == 0 {
				progress("going through the alerts", done, total)
			}
			done++
			return b.add(hit)
		}))
	})
	return group.Wait()
}

// batcher groups hits into batches of bounded size.
type batcher struct {
	flush func([]cluster.Hit) error
	most  int // hits, if fewer than a page
	hits  []cluster.Hit
	bytes int
	names map[string]bool
}

func (b *batcher) add(hit cluster.Hit) error {
	if b.hits == nil {
		b.names = map[string]bool{}
	}
	b.hits, b.bytes, b.names[hit.Index] = append(b.hits, hit), b.bytes+len(hit.Source), true
	if len(b.hits) < cluster.PageSize && len(b.hits) != b.most && b.bytes < batchBytes && len(b.names) < batchIndices {
		return nil
	}
	return b.finish(nil)
}

// finish flushes the hits that wait, unless the search that found them failed.
func (b *batcher) finish(err error) error {
	hits := b.hits
	if b.hits, b.bytes = nil, 0; err != nil || len(hits) == 0 {
		return err
	}
	return b.flush(hits)
}

// refresh is a courtesy: without it, writes show at the index's next own refresh.
func (f *Follower) refresh(ctx context.Context, patterns ...string) {
	if f.DryRun {
		return
	}
	if len(patterns) > batchIndices {
		patterns = []string{f.Index}
	}
	if err := f.Client.Refresh(ctx, patterns...); cluster.Lasting(err) {
		f.noRefresh.Do(func() {
			f.Log.Warn("cannot refresh, so results show later; grant the maintenance privilege", "cause", err)
		})
	}
}
