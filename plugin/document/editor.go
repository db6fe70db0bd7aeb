package document

import "bytes"

// Namespace is the one top-level key that winnow writes.
const Namespace = "winnow"

// An Editor cuts documents down to compiled paths and replaces their winnow
// keys, leaving every other byte alone. It is not safe for concurrent use.
type Editor struct {
	scanner
	paths *Paths
	limit int
	out   []byte
	marks Marks
}

// Marks locates the winnow keys of one document.
type Marks struct {
	own    []span // each top-level winnow member, with the comma after it
	nested span   // the value of the last one named plain "winnow"
	brace  int    // the document's closing brace
}

type span struct{ start, end int }

// NewEditor returns an editor for p that refuses nesting past maxDepth.
func (p *Paths) NewEditor(maxDepth int) *Editor {
	return &Editor{paths: p, limit: maxDepth}
}

// Project appends to dst the part of doc that holds the editor's paths, in the
// same spelling, so that a [Reader] finds the same values in both. Keys in
// winnow's namespace are never part of it.
func (e *Editor) Project(dst, doc []byte) ([]byte, Marks, error) {
	e.reset(doc, e.limit)
	e.out, e.marks = dst, Marks{}
	if err := e.whole(e.top); err != nil {
		return dst, Marks{}, err
	}
	return e.out, e.marks, nil
}

func (e *Editor) top(i int) int {
	e.out = append(e.out, '{')
	i, more := e.open(i, '}')
	for more {
		start := i
		key, value := e.key(i)
		if rest, ok := bytes.CutPrefix(key, []byte(Namespace)); !ok || len(rest) > 0 && rest[0] != '.' {
			i, more = e.next(e.member(start, key, value, &e.paths.root), '}')
			continue
		}
		end := e.skip(value)
		if len(key) == len(Namespace) {
			e.marks.nested = span{value, end}
		}
		if i, more = e.next(end, '}'); more {
			end = i
		}
		e.marks.own = append(e.marks.own, span{start, end})
	}
	e.marks.brace = i - 1
	e.close('}')
	return i
}

// member copies the member at start if its key leads to or through a path.
func (e *Editor) member(start int, key []byte, value int, n *node) int {
	for value >= 0 {
		n, key = n.step(key)
		switch {
		case n == nil:
			return e.skip(value)
		case n.slot >= 0:
			end := e.skip(value)
			if end >= 0 {
				e.out = append(append(e.out, e.data[start:end]...), ',')
			}
			return end
		case key == nil:
			return e.branch(start, value, n)
		}
	}
	return -1
}

// branch copies data[start:i] and what is wanted of the value at i, or nothing
// if none of it is.
func (e *Editor) branch(start, i int, n *node) int {
	opener := e.peek(i)
	if opener != '{' && opener != '[' {
		return e.skip(i)
	}
	before, closer, more := len(e.out), opener+2, false
	e.out = append(e.out, e.data[start:i+1]...)
	empty := len(e.out)
	for i, more = e.open(i, closer); more; i, more = e.next(i, closer) {
		if opener == '[' {
			i = e.branch(i, i, n)
		} else {
			key, value := e.key(i)
			i = e.member(i, key, value, n)
		}
	}
	if len(e.out) == empty {
		e.out = e.out[:before]
		return i
	}
	e.close(closer)
	e.out = append(e.out, ',')
	return i
}

func (e *Editor) close(closer byte) {
	e.out = append(bytes.TrimSuffix(e.out, []byte{','}), closer)
}

// Stored returns the value of doc's winnow key. It returns nil if there is
// none, or if any other key is in the namespace too.
func (m Marks) Stored(doc []byte) []byte {
	if len(m.own) != 1 || m.nested.end == 0 {
		return nil
	}
	return doc[m.nested.start:m.nested.end]
}

// Any reports whether the document has a winnow key.
func (m Marks) Any() bool { return len(m.own) > 0 }

// Replace appends to dst the document with all its winnow keys dropped and
// result, a JSON object, as its last member. A nil result adds nothing, which
// undoes an earlier Replace byte for byte.
func (m Marks) Replace(dst, doc, result []byte) []byte {
	from := 0
	for _, s := range m.own {
		dst, from = append(dst, doc[from:s.start]...), s.end
	}
	dst = append(dst, doc[from:m.brace]...)
	last := len(dst) - 1
	for isSpace(dst[last]) {
		last--
	}
	switch {
	case result == nil && dst[last] == ',':
		dst = append(dst[:last], dst[last+1:]...)
	case result != nil && dst[last] != '{' && dst[last] != ',':
		dst = append(dst, ',')
	}
	if result != nil {
		dst = append(append(dst, `"`+Namespace+`":`...), result...)
	}
	return append(dst, doc[m.brace:]...)
}
