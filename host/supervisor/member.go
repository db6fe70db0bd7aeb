package supervisor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/winnow/winnow/plugin"
	"github.com/winnow/winnow/plugin/document"
)

// member gets results from one enricher, whatever the alerts do to it.
type member struct {
	*keeper
	timeout time.Duration
	// alone is held for writing while alerts are tried one by one, so that a
	// fault can only be that alert's.
	alone sync.RWMutex
}

// fault is a call that cost the enricher its process.
type fault struct{ error }

func (m *member) enrich(ctx context.Context, revision string, alerts [][]byte) ([][]byte, error) {
	results := make([][]byte, 0, len(alerts))
	for len(alerts) > 0 {
		if len(alerts[0]) > document.MaxSize {
			results, alerts = append(results, Failure(fmt.Sprintf("over the limit of %d MB", document.MaxSize>>20))), alerts[1:]
			continue
		}
		n, size := 1, len(alerts[0])
		for ; n < len(alerts) && size+len(alerts[n]) <= plugin.MaxBatch && n < maxBatchAlerts; n++ {
			size += len(alerts[n])
		}
		batch := plugin.Batch{Revision: revision, Alerts: alerts[:n]}
		m.alone.RLock()
		some, err := m.call(ctx, batch)
		m.alone.RUnlock()
		if _, failed := errors.AsType[fault](err); failed {
			some, err = m.oneByOne(ctx, batch)
		}
		if err != nil {
			return nil, err
		}
		results, alerts = append(results, some...), alerts[n:]
	}
	return results, nil
}

// maxBatchAlerts bounds the reply to a batch of tiny alerts.
const maxBatchAlerts = 2000

func (m *member) call(ctx context.Context, batch plugin.Batch) ([][]byte, error) {
	p, err := m.running(ctx)
	if err != nil {
		return nil, err
	}
	deadline, cancel := context.WithTimeout(ctx, m.timeout)
	defer cancel()
	switch results, err := p.Enrich(deadline, batch); {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, plugin.ErrStale):
		return nil, err
	case err != nil:
		m.discard(p, err)
		return nil, fault{err}
	default:
		m.worked()
		for i, result := range results {
			// A result goes into the alert as it is, so it must be one object on one line.
			if bytes.IndexByte(result, '\n') >= 0 || document.Members(result, func([]byte, int, int) {}) != nil {
				results[i] = Failure("the enricher's result is not a JSON object on one line")
			}
		}
		return results, nil
	}
}

// oneByOne blames an alert that fails twice on its own. It then asks for the
// enricher's least result, and failing that writes the error alone.
func (m *member) oneByOne(ctx context.Context, batch plugin.Batch) ([][]byte, error) {
	m.alone.Lock()
	defer m.alone.Unlock()
	var results [][]byte
	for _, alert := range batch.Alerts {
		single := plugin.Batch{Revision: batch.Revision, Alerts: [][]byte{alert}}
		for try := 1; ; try++ {
			result, err := m.call(ctx, single)
			if _, failed := errors.AsType[fault](err); failed && single.Failure != "" {
				result = [][]byte{Failure(single.Failure)}
			} else if failed {
				if try == 2 {
					single.Failure = err.Error()
					m.log.Warn("an alert is singled out and gets winnow.error", "cause", err)
				}
				continue
			} else if err != nil {
				return nil, err
			}
			results = append(results, result[0])
			break
		}
	}
	return results, nil
}

// Failure returns the result of an alert that no enricher could speak for.
func Failure(cause string) []byte {
	return append(document.AppendString([]byte(`{"error":`), document.Cut(cause)), '}')
}
