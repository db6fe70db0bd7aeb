package enrich

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/winnow/winnow/heuristics"
	"github.com/winnow/winnow/plugin"
)

// Enricher is the built-in [plugin.Enricher]. The zero value is ready to load.
type Enricher struct {
	current atomic.Pointer[service]

	loading  sync.Mutex
	settings []byte // at the last call of Load
	seen     string // the files' stamp then
	tried    string // and at the last attempt to load them
	failure  error  // of that attempt
}

// service is an engine in use.
type service struct {
	*Engine
	description plugin.Description
	scorers     sync.Pool
}

// closed matches the alerts that analysts are done with.
var closed = []plugin.Match{{Field: "kibana.alert.workflow_status", Values: []string{"closed"}}}

func decodeSettings(text []byte) (s Settings, err error) {
	if err = json.Unmarshal(text, &s, json.RejectUnknownMembers(true)); err != nil {
		err = fmt.Errorf("reading the settings: %w", err)
	}
	return s, err
}

// Load implements [plugin.Enricher].
func (e *Enricher) Load(_ context.Context, setup plugin.Setup) (plugin.Description, error) {
	settings, err := decodeSettings(setup.Settings)
	if err != nil {
		return plugin.Description{}, err
	}
	e.loading.Lock()
	defer e.loading.Unlock()
	current, stamp := e.current.Load(), settings.Heuristics.Stamp()
	if current != nil {
		stamp += current.Set.ListStamp()
	}
	// A change must hold still from one call to the next. A half-saved file would
	// otherwise rewrite every open alert, twice.
	changed := stamp == e.seen && stamp != e.tried || !bytes.Equal(setup.Settings, e.settings)
	if e.seen, e.settings = stamp, setup.Settings; current == nil || changed {
		if e.failure = e.load(settings, setup.Snapshot); len(setup.Snapshot) == 0 {
			e.tried = stamp
		}
	}
	if e.failure != nil {
		return plugin.Description{}, e.failure
	}
	return e.current.Load().description, nil
}

func (e *Enricher) load(settings Settings, snapshot []byte) error {
	var files []heuristics.File
	var err error
	if len(snapshot) > 0 {
		err = gob.NewDecoder(bytes.NewReader(snapshot)).Decode(&files)
	} else {
		files, err = heuristics.Read(settings.Heuristics)
	}
	if err != nil {
		return err
	}
	var previous *Engine
	if current := e.current.Load(); current != nil {
		previous = current.Engine
	}
	engine, err := newEngine(settings, files, previous)
	if err != nil {
		return err
	}
	var saved bytes.Buffer
	if err := gob.NewEncoder(&saved).Encode(files); err != nil {
		return err
	}
	e.current.Store(&service{
		Engine:  engine,
		scorers: sync.Pool{New: func() any { return engine.NewScorer() }},
		description: plugin.Description{
			Revision: engine.revision, Writes: engine.Writes(), Reads: engine.Set.Schema().Reads(),
			Closed: closed, Snapshot: saved.Bytes(), Notes: engine.Notes,
		},
	})
	return nil
}

// Enrich implements [plugin.Enricher].
func (e *Enricher) Enrich(ctx context.Context, batch plugin.Batch) ([][]byte, error) {
	s := e.current.Load()
	if s == nil || s.revision != batch.Revision {
		return nil, plugin.ErrStale
	}
	scorer := s.scorers.Get().(*Scorer)
	defer s.scorers.Put(scorer)
	const usualSize = 512
	results, buffer := make([][]byte, len(batch.Alerts)), make([]byte, 0, usualSize*len(batch.Alerts))
	for i, alert := range batch.Alerts {
		start := len(buffer)
		if batch.Failure != "" {
			buffer = scorer.Fail(alert, batch.Failure).AppendJSON(buffer)
		} else {
			buffer = scorer.Score(alert).AppendJSON(buffer)
		}
		results[i] = buffer[start:]
	}
	return results, ctx.Err()
}
