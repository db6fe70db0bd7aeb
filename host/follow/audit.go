package follow

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/winnow/winnow/host/cluster"
)

// An audit rests so many times as long as it took: little if it stands in for the
// live lane, longer if it alone finds the late alerts, and long otherwise.
const eagerRest, lateRest, idleRest = 1, 5, 50

// audit checks that each alert of the last span, or of the whole window if that is
// zero, carries its own seal. It reads only the seals, and only when the number of
// alerts has changed.
func (r *run) audit(span time.Duration, eager bool) func(context.Context) (time.Duration, error) {
	w := &writer{Follower: r.Follower, live: eager}
	least, rest := time.Second, time.Duration(idleRest)
	if eager {
		least, rest = pollEvery, eagerRest
	} else if r.Unmapped {
		rest = lateRest
	}
	audited, auditedFrom, auditedAt := 0, time.Time{}, time.Time{}
	return func(ctx context.Context) (_ time.Duration, err error) {
		began, from := time.Now(), r.start().Truncate(time.Hour)
		if from.Before(r.from) {
			from = r.from
		}
		if recent := began.Add(-span).Truncate(time.Minute); span > 0 && recent.After(from) {
			from = recent
		}
		if eager {
			defer func() { r.health.polled(began, 0, err) }()
		} else if !r.caughtUp.Load() {
			return least, nil
		}
		// With no mapping, no query can tell the sealed from the rest.
		search := cluster.Search{Index: r.Index, Query: cluster.All(cluster.Window(from, time.Time{}), r.indices.writable()), Includes: []string{sealField}}
		if !r.Unmapped {
			search = cluster.Search{Index: r.Index, Query: cluster.All(search.Query, r.indices.marked()), Keywords: []string{sealField}}
		}
		if span > 0 {
			search.Query = cluster.All(search.Query, r.Share.own())
		}
		// An alert that is replaced leaves the number as it was, so time also counts.
		count, err := r.Client.Count(ctx, r.Index, search.Query)
		if err != nil || count == 0 || count == audited && from.Equal(auditedFrom) && time.Since(auditedAt) < time.Hour {
			return least, err
		}
		if err = w.audit(ctx, search); err == nil {
			audited, auditedFrom, auditedAt = count, from, began
		}
		if _, skipped := r.indices.skipUnreadable(ctx, err); skipped {
			return 0, nil
		}
		return max(least, rest*time.Since(began)), err
	}
}

func (w *writer) audit(ctx context.Context, search cluster.Search) error {
	indices, err := w.indices.resolve(ctx)
	if err != nil {
		return err
	}
	defer w.refresh(ctx)
	// The batches are small because the size of their sources is not yet known.
	b := batcher{most: 100, flush: func(hits []cluster.Hit) error {
		whole, err := w.Client.Reread(ctx, hits)
		if err != nil {
			return err
		}
		return w.process(ctx, whole)
	}}
	return b.finish(w.Client.Scroll(ctx, search, func(hit cluster.Hit, _ int) error {
		if ix := indices[hit.Index]; ix != nil {
			own := ownerPrefix(ix.UUID, hit.ID)
			if slices.ContainsFunc(sealOf(hit), func(v string) bool { return strings.HasPrefix(v, own) }) {
				return nil
			}
		}
		return b.add(hit)
	}))
}

func sealOf(hit cluster.Hit) []string {
	var source struct {
		Winnow struct {
			Seal []string `json:"seal"`
		} `json:"winnow"`
	}
	if len(hit.Source) == 0 || json.Unmarshal(hit.Source, &source) != nil {
		return hit.Fields[sealField]
	}
	return source.Winnow.Seal
}
