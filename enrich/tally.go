package enrich

import (
	"maps"
	"slices"
	"sync"

	"github.com/winnow/winnow/plugin"
)

// sightings counts what results held.
type sightings struct {
	hits map[string]uint64 // by heuristic
	// errors counts the alerts not scored, judged those that the peer model judged,
	// and firstAccesses those of them from a first-access rule.
	errors, judged, firstAccesses uint64
}

func newSightings() *sightings { return &sightings{hits: map[string]uint64{}} }

func (s *sightings) add(r *Result) {
	for _, h := range r.Triggered {
		s.hits[h.ID]++
	}
	if r.Error != "" {
		s.errors++
	}
	if r.Peer.Outcome != "" {
		s.judged++
	}
	if r.Peer.FirstAccess {
		s.firstAccesses++
	}
}

// tally sums the sightings of all batches.
type tally struct {
	mu sync.Mutex
	sightings
}

func (t *tally) add(s *sightings) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.hits == nil {
		t.hits = map[string]uint64{}
	}
	for id, n := range s.hits {
		t.hits[id] += n
	}
	t.errors, t.judged, t.firstAccesses = t.errors+s.errors, t.judged+s.judged, t.firstAccesses+s.firstAccesses
}

func (t *tally) counts() []plugin.Count {
	t.mu.Lock()
	defer t.mu.Unlock()
	counts := []plugin.Count{{Name: "unscored_alerts", Value: t.errors}}
	for _, id := range slices.Sorted(maps.Keys(t.hits)) {
		counts = append(counts, plugin.Count{Name: "heuristic_hits", Label: id, Value: t.hits[id]})
	}
	return counts
}

func (t *tally) notes() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.judged > 0 && t.firstAccesses == 0 {
		return []string{NoFirstAccessRule}
	}
	return nil
}
