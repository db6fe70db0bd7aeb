package enrich

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/winnow/winnow/enrich/model"
	"github.com/winnow/winnow/heuristics"
	"github.com/winnow/winnow/plugin"
)

// Enricher is the built-in [plugin.Enricher] and [plugin.Trainer]. The zero value
// is ready to load.
type Enricher struct {
	current atomic.Pointer[service]
	tally   tally

	loading  sync.Mutex
	settings []byte // at the last call of Load
	seen     string // the files' stamp then
	tried    string // and at the last attempt to load them
	failure  error  // of that attempt
	snapshot []byte
}

// service is an engine in use.
type service struct {
	*Engine
	// idle holds scorers between batches, with their caches.
	idle chan *Scorer
}

// Closed matches the alerts that analysts are done with.
var Closed = []plugin.Match{{Field: "kibana.alert.workflow_status", Values: []string{"closed"}}}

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
	defer boundGarbage()
	var old *Engine
	stamp := settings.Heuristics.Stamp()
	if s := e.current.Load(); s != nil {
		old, stamp = s.Engine, stamp+s.Set.ListStamp()
	}
	// A change must hold still from one call to the next. A half-saved file would
	// otherwise rewrite every open alert, twice.
	engine, changed := old, stamp == e.seen && stamp != e.tried || !bytes.Equal(setup.Settings, e.settings)
	if e.seen, e.settings = stamp, setup.Settings; old == nil || changed {
		if engine, e.failure = e.load(settings, setup.Snapshot, old); len(setup.Snapshot) == 0 {
			e.tried = stamp
		}
		// A broken heuristic must not hold up the settings of an incident, such as suspend.
		if e.failure != nil && old != nil && reflect.DeepEqual(settings.Heuristics, old.Settings.Heuristics) {
			engine, _ = e.load(settings, e.snapshot, old) // if the settings are what is broken, this is old
		}
	}
	refusal := ""
	if e.failure != nil {
		// An error carries no description, so it must leave everything as it was.
		if refusal = e.failure.Error(); engine == nil || !reflect.DeepEqual(settings, engine.Settings) {
			return plugin.Description{}, e.failure
		}
	}
	// New models are taken up even while a broken file keeps the old heuristics in force.
	models := LoadModels(model.Store(engine.Settings.Models), engine.Models)
	s := &service{Engine: engine.WithModels(models), idle: make(chan *Scorer, 16)}
	if engine == old && s.version == old.version {
		s.idle = e.current.Load().idle
	}
	e.current.Store(s)
	return plugin.Description{
		Revision: s.revision, Writes: s.Writes(), Reads: s.Set.Schema().Reads(), Closed: Closed, Snapshot: e.snapshot,
		Notes: append(s.Notes(), e.tally.notes()...), Faults: models.Faults(), Due: s.due(), Models: models.ages(), Counts: e.tally.counts(),
		Refusal: refusal,
	}, nil
}

// load returns a new engine with old's models, or old and an error.
func (e *Enricher) load(settings Settings, snapshot []byte, old *Engine) (*Engine, error) {
	var files []heuristics.File
	var err error
	if len(snapshot) > 0 {
		err = gob.NewDecoder(bytes.NewReader(snapshot)).Decode(&files)
	} else {
		files, err = heuristics.Read(settings.Heuristics)
	}
	if err != nil {
		return old, err
	}
	engine, err := newEngine(settings, files, old)
	var saved bytes.Buffer
	if err := errors.Join(err, gob.NewEncoder(&saved).Encode(files)); err != nil {
		return old, err
	}
	if e.snapshot = saved.Bytes(); old != nil {
		engine.Models = old.Models
	}
	return engine, nil
}

// Enrich implements [plugin.Enricher].
func (e *Enricher) Enrich(ctx context.Context, batch plugin.Batch) ([][]byte, error) {
	s := e.current.Load()
	if s == nil || s.revision != batch.Revision {
		return nil, plugin.ErrStale
	}
	var scorer *Scorer
	select {
	case scorer = <-s.idle:
	default:
		scorer = s.NewScorer()
	}
	const usualSize = 640
	results, buffer, seen := make([][]byte, len(batch.Alerts)), make([]byte, 0, usualSize*len(batch.Alerts)), newSightings()
	for i, alert := range batch.Alerts {
		var r *Result
		if batch.Failure != "" {
			r = scorer.Fail(alert, batch.Failure)
		} else {
			r = scorer.Score(alert)
		}
		start := len(buffer)
		buffer = r.AppendJSON(buffer)
		results[i] = buffer[start:]
		seen.add(r)
	}
	e.tally.add(seen)
	select {
	case s.idle <- scorer:
	default:
	}
	return results, ctx.Err()
}

// Train implements [plugin.Trainer].
func (*Enricher) Train(ctx context.Context, lesson plugin.Lesson, history plugin.Source) (string, error) {
	settings, err := decodeSettings(lesson.Settings)
	if err != nil {
		return "", err
	}
	engine, err := NewEngine(settings)
	if err != nil {
		return "", err
	}
	summary, err := engine.Train(ctx, lesson.Model, Material{Cluster: history, Scheduled: true, Progress: func(string, int, int) {}})
	if errors.Is(err, model.ErrTooLittle) {
		return "not trained: " + err.Error(), nil
	}
	return summary, err
}
