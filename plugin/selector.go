package plugin

import (
	"slices"
	"time"

	"github.com/winnow/winnow/plugin/document"
)

// A Selector applies a [Query] to documents without a cluster. It is not safe
// for concurrent use.
type Selector struct {
	query  Query
	paths  []string
	reader *document.Reader
}

// NewSelector returns a selector for q.
func NewSelector(q Query) *Selector {
	paths := append([]string{TimeField, "timestamp"}, q.Fields...)
	for _, m := range slices.Concat(q.All, q.Any, q.None) {
		paths = append(paths, m.Field)
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	return &Selector{q, paths, document.Compile(paths).NewReader()}
}

// Selects reads doc and reports whether the query matches it.
func (s *Selector) Selects(doc []byte) (bool, error) {
	if err := s.reader.Read(doc); err != nil {
		return false, err
	}
	q := &s.query
	if slices.ContainsFunc(q.All, func(m Match) bool { return !s.holds(m) }) || slices.ContainsFunc(q.None, s.holds) ||
		len(q.Any) > 0 && !slices.ContainsFunc(q.Any, s.holds) {
		return false, nil
	}
	if q.From.IsZero() && q.To.IsZero() && len(q.Except) == 0 {
		return true, nil
	}
	at := s.Time()
	return at.IsZero() || !at.Before(q.From) && (q.To.IsZero() || at.Before(q.To)) &&
		!slices.ContainsFunc(q.Except, func(p Period) bool { return p.Contains(at) }), nil
}

func (s *Selector) holds(m Match) bool {
	return slices.ContainsFunc(s.Field(m.Field).Values, func(v document.Value) bool {
		return len(m.Values) == 0 || slices.Contains(m.Values, v.Text)
	})
}

// Field returns the last document's value at a path that the query names.
func (s *Selector) Field(path string) document.Field {
	i, _ := slices.BinarySearch(s.paths, path)
	return s.reader.Field(i)
}

// Time returns the last document's time, or zero. A file may come from before
// the ingest pipeline that copies timestamp to [TimeField].
func (s *Selector) Time() time.Time {
	at, ok := document.ParseTime(s.Field(TimeField).Text())
	if !ok {
		at, _ = document.ParseTime(s.Field("timestamp").Text())
	}
	return at
}
