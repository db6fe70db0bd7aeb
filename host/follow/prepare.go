package follow

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/winnow/winnow/host/cluster"
	"github.com/winnow/winnow/plugin"
	"github.com/winnow/winnow/plugin/document"
)

var (
	// errAside means that an index takes no writes for now.
	errAside = errors.New("the index is set aside")
	errUnfit = errors.New("it cannot be enriched safely")
)

// prepare makes an index ready for a batch of results with these fields, and says
// whether they must be written by script.
func (s *indices) prepare(ctx context.Context, ix *index, fields []plugin.Field) (scripted bool, err error) {
	ready, fresh, err := s.ready(ctx, ix, fields)
	if err == nil && !fresh && !s.DryRun {
		// The role may have been narrowed since the last batch, so that this one was read with fields hidden.
		err = s.Client.CheckWritable(ctx, ix.Name, ready.routed)
	}
	if refusal, ok := errors.AsType[*cluster.Error](err); ok && !refusal.Denied() && !s.awaits(refusal) || errors.Is(err, errUnfit) {
		s.setAside(ix, err)
		return false, errAside
	}
	if err != nil {
		return false, fmt.Errorf("preparing the index %s: %w", ix.Name, err)
	}
	return ready.scripted, nil
}

// ready returns an index's readiness, and whether it was checked just now.
func (s *indices) ready(ctx context.Context, ix *index, fields []plugin.Field) (r readiness, fresh bool, err error) {
	s.preparing.Lock()
	defer s.preparing.Unlock()
	s.mu.Lock()
	settings, r, retryAt := ix.Index, ix.readiness, ix.retryAt
	s.mu.Unlock()
	if time.Now().Before(retryAt) {
		return r, false, errAside
	}
	if time.Since(r.at) < readyFor && slices.Equal(r.fields, fields) {
		return r, false, nil
	}
	if r, err = s.makeReady(ctx, settings, fields); err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		ix.readiness, ix.aside = r, nil
	}
	return r, true, err
}

func (s *indices) makeReady(ctx context.Context, ix cluster.Index, fields []plugin.Field) (readiness, error) {
	mappings, err := s.Client.Mappings(ctx, ix.Name)
	if err != nil {
		return readiness{}, err
	}
	mapping := mappings[ix.Name]
	r := readiness{fields: fields, at: time.Now(), routed: mapping.Routing.Required}
	if err := mapping.CheckSource(); err != nil {
		return r, fmt.Errorf("%w: %w", errUnfit, err)
	}
	if s.Unmapped && !mapping.Fixed() && len(fields) > 0 && mapping.Properties[document.Namespace].Properties == nil {
		return r, fmt.Errorf("%w: it maps new fields by itself, and would take a risk for an integer; set mapping: add", errUnfit)
	}
	if s.DryRun {
		return r, nil
	}
	if err := s.Client.CheckWritable(ctx, ix.Name, r.routed); err != nil {
		return r, err
	}
	types := mapping.Types()
	// Writing a whole document would run the final pipeline again, and would drop
	// vectors, which Elasticsearch 9 leaves out of the source that it returns.
	r.scripted = ix.FinalPipeline != "" && ix.FinalPipeline != "_none"
	for _, t := range types {
		r.scripted = r.scripted || strings.Contains(t, "_vector")
	}
	if s.Unmapped || len(fields) == 0 {
		return r, nil
	}
	return r, s.addFields(ctx, ix, types, fields)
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
		err := s.Client.Guard(ctx, ix, types)
		if refusal, ok := errors.AsType[*cluster.Error](err); ok && refusal.Passing() || errors.Is(err, cluster.ErrUnreachable) {
			return err
		}
		if err != nil && !s.unguarded[ix.UUID] {
			s.unguarded[ix.UUID] = true
			s.Log.Warn("no ingest guard: the cluster will reject an incoming alert whose own winnow key does not fit the mapping",
				"index", ix.Name, "cause", err)
		}
	}
	if !missing {
		return nil
	}
	s.Log.Info("adding winnow's fields to a mapping", "index", ix.Name)
	return s.Client.AddMapping(ctx, ix.Name, wanted)
}
