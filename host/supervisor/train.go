package supervisor

import (
	"context"
	"syscall"
	"time"

	"github.com/winnow/winnow/plugin"
)

// trainTimeout ends a training that hangs. The largest take well under an hour.
const trainTimeout = 6 * time.Hour

// Train trains a model in a process of its own, at low priority, with the settings
// in force. The running enricher takes the result up at its next reload.
func (s *Supervisor) Train(ctx context.Context, model string, history plugin.Source) (summary string, err error) {
	p, err := launch(s.main.command, s.log)
	if err != nil {
		return "", err
	}
	defer p.stop()
	// On Linux a priority belongs to a thread, and only a process group reaches them all.
	if err := syscall.Setpriority(syscall.PRIO_PGRP, p.pid, 19); err != nil {
		s.log.Warn("training runs at normal priority", "cause", err)
	}
	ctx, cancel := context.WithTimeout(ctx, trainTimeout)
	defer cancel()
	return p.Train(ctx, plugin.Lesson{Model: model, Settings: s.main.loadedSettings()}, history)
}
