// Package supervisor runs enrichers as subprocesses and gets a result for every
// alert, through crashes, hangs and reloads.
//
// [Start] one, cut alerts with a [Cutter] of its [Supervisor.Plan], and call
// [Supervisor.Enrich].
package supervisor

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/winnow/winnow/plugin"
	"github.com/winnow/winnow/plugin/document"
)

// DefaultTimeout is how long an enricher has for one batch, unless set.
const DefaultTimeout = 10 * time.Second

// Options configure a supervisor.
type Options struct {
	Command  Command
	Settings []byte
	// Timeout is how long an enricher has for one batch.
	Timeout time.Duration
	Log     *slog.Logger
}

// A Supervisor is safe for concurrent use.
type Supervisor struct {
	main *member
	log  *slog.Logger
	plan atomic.Pointer[Plan]

	reloading sync.Mutex
}

// Plan is the description in force, ready to cut alerts with.
type Plan struct {
	plugin.Description
	paths *document.Paths
}

// Start starts the enricher and loads it. The caller must call Close.
func Start(ctx context.Context, o Options) (*Supervisor, error) {
	k, err := newKeeper(ctx, o.Command, o.Settings, o.Log)
	if err != nil {
		return nil, err
	}
	s := &Supervisor{main: &member{keeper: k, timeout: cmp.Or(o.Timeout, DefaultTimeout)}, log: o.Log}
	s.plan.Store(&Plan{})
	s.replan()
	return s, nil
}

// Plan returns the plan in force.
func (s *Supervisor) Plan() *Plan { return s.plan.Load() }

// replan makes the plan follow the enricher's latest description.
func (s *Supervisor) replan() {
	old, next := s.Plan(), &Plan{Description: *s.main.described.Load()}
	if next.paths = old.paths; next.paths == nil || next.Revision != old.Revision {
		next.paths = document.Compile(next.Reads)
	}
	for _, note := range next.Notes {
		if !slices.Contains(old.Notes, note) {
			s.log.Info(note)
		}
	}
	for _, fault := range next.Faults {
		if !slices.Contains(old.Faults, fault) {
			s.log.Error(fault)
		}
	}
	s.plan.Store(next)
}

// Reload has the enricher load the settings and look at its files again. After
// an error the plan in force stays.
func (s *Supervisor) Reload(ctx context.Context, settings []byte) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	defer s.replan()
	return s.main.reload(ctx, settings)
}

// Enrich returns a result for each alert, which was cut for plan. It returns
// [plugin.ErrStale] if the plan has been replaced, and another error only if the
// enricher cannot be started.
func (s *Supervisor) Enrich(ctx context.Context, plan *Plan, alerts [][]byte) ([][]byte, error) {
	results, err := s.main.enrich(ctx, plan.Revision, alerts)
	if errors.Is(err, plugin.ErrStale) {
		s.reloading.Lock() // waits for the reload that caused it
		defer s.reloading.Unlock()
		s.replan()
	}
	return results, err
}

// Conclude ends a job that is not a service. It logs the enricher's last notes,
// and returns an error if the enricher had to work without something.
func (s *Supervisor) Conclude(ctx context.Context) error {
	faults := s.Plan().Faults
	_ = s.Reload(ctx, s.main.loadedSettings()) // the job is done, so a file that broke since does not matter
	if len(faults) > 0 {
		return errors.New("the alerts were scored without what is named above")
	}
	return nil
}

// Close stops the enricher.
func (s *Supervisor) Close() { s.main.close() }

// A Cutter cuts alerts down to what a plan reads. It is not safe for concurrent use.
type Cutter struct {
	editor *document.Editor
	buffer []byte
}

// NewCutter returns a cutter that refuses nesting past maxDepth.
func (p *Plan) NewCutter(maxDepth int) *Cutter {
	return &Cutter{editor: p.paths.NewEditor(maxDepth)}
}

// Cut returns the part of doc to enrich, which is valid until Reset.
func (c *Cutter) Cut(doc []byte) (alert []byte, marks document.Marks, err error) {
	start := len(c.buffer)
	c.buffer, marks, err = c.editor.Project(c.buffer, doc)
	return c.buffer[start:], marks, err
}

// Reset lets the cutter reuse its memory.
func (c *Cutter) Reset() { c.buffer = c.buffer[:0] }
