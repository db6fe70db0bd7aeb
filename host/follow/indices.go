package follow

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/winnow/winnow/host/cluster"
	"github.com/winnow/winnow/plugin"
)

const (
	// retryAside is how long an index that takes no writes is left alone.
	retryAside = 10 * time.Second
	// readyFor is how long an index's mapping is taken to stay as it was.
	readyFor = time.Minute
	// maxRejected is how many alerts that the cluster rejects are remembered, and
	// so not sent again. Past that, their whole index is set aside.
	maxRejected = 10_000
)

// indices is what a follower knows of the concrete indices.
type indices struct {
	*Options

	// following is set for a service, which comes back to an index later.
	following bool

	preparing sync.Mutex      // held while an index is made ready
	unguarded map[string]bool // the indices that were warned of, under preparing
	mu        sync.Mutex
	byName    map[string]*index
}

type index struct {
	cluster.Index
	readiness
	// aside says why it takes no writes, until retryAt.
	aside    error
	retryAt  time.Time
	rejected map[string]bool
}

// readiness is the fields that an index was made ready for, and how to write it.
type readiness struct {
	fields           []plugin.Field
	at               time.Time
	scripted, routed bool
}

// notAlerts are indices that a wide pattern may catch and that are left alone.
var notAlerts = []string{"preview.alerts-", "attack.discovery.alerts-", "winnow-verdicts"}

// resolve looks up the indices as they are now. One that has been deleted is
// left out, since a write would create it anew. With no names, it resolves the
// pattern and forgets the indices that no longer match.
func (s *indices) resolve(ctx context.Context, names ...string) (map[string]*index, error) {
	patterns := names
	if len(names) == 0 {
		patterns = []string{s.Index}
	}
	found, err := s.Client.Indices(ctx, patterns...)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	resolved := map[string]*index{}
	for name, now := range found {
		if known := s.byName[name]; known == nil || known.UUID != now.UUID {
			s.byName[name] = &index{Index: now, rejected: map[string]bool{}}
		} else if known.FinalPipeline != now.FinalPipeline {
			known.FinalPipeline, known.readiness = now.FinalPipeline, readiness{}
		}
		s.byName[name].DefaultPipeline = now.DefaultPipeline
		resolved[name] = s.byName[name]
	}
	if len(names) == 0 {
		s.byName = maps.Clone(resolved)
	}
	return resolved, nil
}

// marked matches the alerts that carry their index's token.
func (s *indices) marked() cluster.Query {
	s.mu.Lock()
	defer s.mu.Unlock()
	var tokens []string
	for _, name := range slices.Sorted(maps.Keys(s.byName)) {
		tokens = append(tokens, indexToken(s.byName[name].UUID))
	}
	return cluster.Terms(sealField, tokens...)
}

// writable matches the alerts that are worth trying to write.
func (s *indices) writable() cluster.Query {
	s.mu.Lock()
	defer s.mu.Unlock()
	var excluded []cluster.Query
	for _, name := range slices.Sorted(maps.Keys(s.byName)) {
		if ix := s.byName[name]; ix.foreign() || time.Now().Before(ix.retryAt) {
			excluded = append(excluded, cluster.Terms("_index", name))
		} else if len(ix.rejected) > 0 {
			excluded = append(excluded, cluster.All(cluster.Terms("_index", name), cluster.IDs(slices.Sorted(maps.Keys(ix.rejected))...)))
		}
	}
	return cluster.None(excluded...)
}

func (ix *index) foreign() bool {
	return slices.ContainsFunc(notAlerts, func(part string) bool { return strings.Contains(ix.Name, part) })
}

// awaits reports whether a refusal is worth waiting out. A service does not wait for
// one index's full disk, since the other indices would wait with it.
func (s *indices) awaits(refusal *cluster.Error) bool {
	return refusal.Passing() && (!s.following || !refusal.Blocked())
}

// setAside stops writes to an index for a while, and reports a new cause once.
func (s *indices) setAside(ix *index, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ix.aside == nil || ix.aside.Error() != cause.Error() {
		s.Log.Error("skipping an index; its alerts keep their own risk", "index", ix.Name, "cause", cause)
	}
	ix.aside, ix.retryAt, ix.readiness = cause, time.Now().Add(retryAside), readiness{}
}

// reject remembers an alert that the cluster will not take back.
func (s *indices) reject(ix *index, id string, cause error) {
	s.mu.Lock()
	count := len(ix.rejected)
	if count < maxRejected {
		ix.rejected[id] = true
	}
	s.mu.Unlock()
	if count < 10 {
		s.Log.Error("an alert cannot be given its result; it keeps its own risk", "index", ix.Name, "id", id, "cause", cause)
	} else if count >= maxRejected {
		s.setAside(ix, fmt.Errorf("over %d of its alerts were rejected", maxRejected))
	}
}

// forgive has the rejected alerts tried again.
func (s *indices) forgive() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, ix := range s.byName {
		clear(ix.rejected)
	}
}

// asideNow names the indices that are set aside.
func (s *indices) asideNow() (names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, ix := range s.byName {
		if time.Now().Before(ix.retryAt) {
			names = append(names, name)
		}
	}
	return names
}

// skipUnreadable rejects the alert that a search could not get past, if err names one.
func (s *indices) skipUnreadable(ctx context.Context, err error) (*cluster.UnreadableError, bool) {
	bad, ok := errors.AsType[*cluster.UnreadableError](err)
	if !ok {
		return nil, false
	}
	found, _ := s.resolve(ctx, bad.Index) // if that fails, the search is tried again as after any error
	if ix := found[bad.Index]; ix != nil {
		s.reject(ix, bad.ID, bad)
	}
	return bad, found[bad.Index] != nil
}
