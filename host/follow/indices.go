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
	"github.com/winnow/winnow/plugin/document"
)

const (
	// retryAside is how long an index that takes no writes is left alone.
	retryAside = 30 * time.Second
	// maxRejected is how many alerts that the cluster rejects are remembered, and
	// so not sent again. Past that, their whole index is set aside.
	maxRejected = 10_000
)

// indices is what a follower knows of the concrete indices.
type indices struct {
	*Options

	preparing sync.Mutex // held while an index is made ready
	mu        sync.Mutex
	byName    map[string]*index
}

type index struct {
	cluster.Index
	// ready is the fields that it is mapped for, and scripted how to write it.
	ready    []plugin.Field
	scripted bool
	// aside says why it takes no writes, until retryAt.
	aside    error
	retryAt  time.Time
	rejected map[string]bool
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
			known.FinalPipeline, known.ready = now.FinalPipeline, nil
		}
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

// setAside stops writes to an index for a while, and reports a new cause once.
func (s *indices) setAside(ix *index, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ix.aside == nil || ix.aside.Error() != cause.Error() {
		s.Log.Error("skipping an index; its alerts keep their own risk", "index", ix.Name, "cause", cause)
	}
	ix.aside, ix.retryAt, ix.ready = cause, time.Now().Add(retryAside), nil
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
		s.Log.Error("the cluster rejects an alert's result; it keeps its own risk", "index", ix.Name, "id", id, "cause", cause)
	} else if count >= maxRejected {
		s.setAside(ix, fmt.Errorf("over %d of its alerts were rejected", maxRejected))
	}
}

// errAside means that an index takes no writes for now.
var errAside = errors.New("the index is set aside")

// prepare makes an index ready for results with these fields, and says whether
// they must be written by script.
func (s *indices) prepare(ctx context.Context, ix *index, fields []plugin.Field) (scripted bool, err error) {
	s.preparing.Lock()
	defer s.preparing.Unlock()
	s.mu.Lock()
	settings, ready, scripted, retryAt := ix.Index, ix.ready, ix.scripted, ix.retryAt
	s.mu.Unlock()
	if time.Now().Before(retryAt) {
		return false, errAside
	}
	if ready != nil && slices.Equal(ready, fields) {
		return scripted, nil
	}
	scripted, err = s.makeReady(ctx, settings, fields)
	if refusal, ok := errors.AsType[*cluster.Error](err); ok && !refusal.Denied() && !refusal.Passing() || errors.Is(err, errUnfit) {
		s.setAside(ix, err)
		return false, errAside
	}
	if err != nil {
		return false, fmt.Errorf("preparing the index %s: %w", ix.Name, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	ix.ready, ix.scripted, ix.aside = append([]plugin.Field{}, fields...), scripted, nil
	return scripted, nil
}

var errUnfit = errors.New("it cannot be enriched safely")

func (s *indices) makeReady(ctx context.Context, ix cluster.Index, fields []plugin.Field) (scripted bool, err error) {
	mappings, err := s.Client.Mappings(ctx, ix.Name)
	if err != nil {
		return false, err
	}
	mapping := mappings[ix.Name]
	if err := mapping.CheckSource(); err != nil {
		return false, fmt.Errorf("%w: %w", errUnfit, err)
	}
	if s.Unmapped && !mapping.Fixed() && len(fields) > 0 && mapping.Properties[document.Namespace].Properties == nil {
		return false, fmt.Errorf("%w: it maps new fields by itself, and would take a risk for an integer; set mapping: add", errUnfit)
	}
	if s.DryRun {
		return false, nil
	}
	if err := s.Client.CheckWritable(ctx, ix.Name, mapping); err != nil {
		return false, err
	}
	types := mapping.Types()
	// Writing a whole document would run the final pipeline again, and would drop
	// vectors, which Elasticsearch 9 leaves out of the source that it returns.
	scripted = ix.FinalPipeline != "" && ix.FinalPipeline != "_none"
	for _, t := range types {
		scripted = scripted || strings.Contains(t, "_vector") || t == "semantic_text"
	}
	if s.Unmapped || len(fields) == 0 {
		return scripted, nil
	}
	return scripted, s.addFields(ctx, ix, types, fields)
}

func (s *indices) addFields(ctx context.Context, ix cluster.Index, types map[string]string, fields []plugin.Field) error {
	var wanted cluster.Mapping
	wanted.Add(sealField, string(plugin.Keyword))
	for _, f := range fields {
		wanted.Add(document.Namespace+"."+f.Path, string(f.Type))
	}
	maps.DeleteFunc(types, func(path, _ string) bool { return !strings.HasPrefix(path+".", document.Namespace+".") })
	missing, wantedTypes := false, wanted.Types()
	for _, path := range slices.Sorted(maps.Keys(wantedTypes)) {
		has, want := types[path], wantedTypes[path]
		if has != "" && has != want {
			return fmt.Errorf("%w: %s is already mapped as %s, not %s; roll the index over", errUnfit, path, has, want)
		}
		types[path], missing = want, missing || has == ""
	}
	if s.Guard {
		if err := s.Client.Guard(ctx, ix, types); err != nil {
			s.warnUnguarded(ix.Name, err)
		}
	}
	if !missing {
		return nil
	}
	s.Log.Info("adding winnow's fields to a mapping", "index", ix.Name)
	return s.Client.AddMapping(ctx, ix.Name, wanted)
}

func (s *indices) warnUnguarded(name string, cause error) {
	s.Log.Warn("no ingest guard: the cluster will reject an incoming alert whose own winnow key does not fit the mapping",
		"index", name, "cause", cause)
}
