package document

import (
	"slices"
	"strconv"
)

// Kind is the JSON type of a [Value].
type Kind uint8

// The kinds of value. Arrays are flattened and nulls dropped.
const (
	String Kind = iota + 1
	Number
	Bool
	Object
)

// Value is one value of a field.
type Value struct {
	Kind Kind
	// Text is a string's content, or a number or boolean as written. It shares
	// memory with a copy of the document: clone it to keep it for long.
	Text string
}

// Float returns a number, or a string that holds one.
func (v Value) Float() (float64, bool) {
	f, err := strconv.ParseFloat(v.Text, 64)
	return f, err == nil && f-f == 0
}

// Field is what a document holds at one path.
type Field struct {
	// Values is empty when the path is absent, null or an empty array.
	Values []Value
	// Array reports that the values were in or under an array.
	Array bool
	// Conflict reports that the path is spelt twice with different values.
	// Values then holds those of every spelling.
	Conflict bool
}

// Text returns the first value's text, or "" for an absent or conflicting field.
func (f Field) Text() string {
	if len(f.Values) == 0 || f.Conflict {
		return ""
	}
	return f.Values[0].Text
}

// A Reader finds the values of compiled paths in one document after another.
// It is not safe for concurrent use.
type Reader struct {
	scanner
	paths   *Paths
	text    string
	slots   []slot
	touched []int
	within  []int // offsets of the objects and arrays around the cursor
	arrays  int   // how many of those are arrays
}

type slot struct {
	Field
	last   int   // offset of the latest occurrence; 0 before the first
	starts []int // where in Values each further spelling begins
}

// NewReader returns a reader for p.
func (p *Paths) NewReader() *Reader {
	return &Reader{paths: p, slots: make([]slot, p.count)}
}

// Field returns what the last document held at the path with that index.
// The Values slice is reused by the next Read.
func (r *Reader) Field(index int) Field { return r.slots[index].Field }

// Read reads doc, which must be one JSON object within [MaxDepth].
func (r *Reader) Read(doc []byte) error {
	for _, i := range r.touched {
		s := &r.slots[i]
		*s = slot{Field: Field{Values: s.Values[:0]}, starts: s.starts[:0]}
	}
	r.touched, r.within, r.arrays, r.text = r.touched[:0], r.within[:0], 0, string(doc)
	r.reset(doc, MaxDepth)
	err := r.whole(func(i int) int { return r.value(i, &r.paths.root) })
	for _, i := range r.touched {
		r.slots[i].settle()
	}
	return err
}

func (r *Reader) value(i int, n *node) int {
	start, more := i, false
	switch r.peek(i) {
	case '{':
		r.found(n, i, Value{Kind: Object})
		if !n.branches {
			return r.skip(i)
		}
		r.within = append(r.within, i)
		for i, more = r.open(i, '}'); more; i, more = r.next(i, '}') {
			i = r.member(i, n)
		}
		r.within = r.within[:len(r.within)-1]
	case '[':
		r.within, r.arrays = append(r.within, i), r.arrays+1
		for i, more = r.open(i, ']'); more; i, more = r.next(i, ']') {
			i = r.value(i, n)
		}
		r.within, r.arrays = r.within[:len(r.within)-1], r.arrays-1
	default:
		if i = r.skip(i); i >= 0 && n.slot >= 0 {
			r.found(n, start, r.scalar(start, i))
		}
	}
	return i
}

func (r *Reader) member(i int, n *node) int {
	key, i := r.key(i)
	for i >= 0 {
		if n, key = n.step(key); n == nil {
			return r.skip(i)
		}
		if key == nil {
			return r.value(i, n)
		}
		r.found(n, i, Value{Kind: Object}) // the key "a.b" makes a an object
	}
	return -1
}

func (r *Reader) scalar(start, end int) Value {
	switch r.data[start] {
	case 'n':
		return Value{}
	case 't', 'f':
		return Value{Bool, r.text[start:end]}
	case '"':
		if r.escaped {
			return Value{String, string(unquote(r.data[start:end]))}
		}
		return Value{String, r.text[start+1 : end-1]}
	}
	return Value{Number, r.text[start:end]}
}

// found records an occurrence at offset i; the zero Value is a null.
func (r *Reader) found(n *node, i int, v Value) {
	if n.slot < 0 {
		return
	}
	s := &r.slots[n.slot]
	if s.last == 0 {
		r.touched = append(r.touched, n.slot)
	} else if r.data[r.sharedWith(s.last)] == '{' {
		// Two occurrences that part ways in an array are two values. In an
		// object, they are two spellings.
		s.starts = append(s.starts, len(s.Values))
	}
	s.last, s.Array = i, s.Array || r.arrays > 0
	if v.Kind != 0 {
		s.Values = append(s.Values, v)
	}
}

// sharedWith returns the innermost open container that also holds offset i.
func (r *Reader) sharedWith(i int) int {
	k := len(r.within) - 1
	for r.within[k] >= i {
		k--
	}
	return r.within[k]
}

// settle compares the spellings of a path and keeps one if they agree.
func (s *slot) settle() {
	if len(s.starts) == 0 {
		return
	}
	first := s.Values[:s.starts[0]]
	s.starts = append(s.starts, len(s.Values))
	for k := 1; k < len(s.starts) && !s.Conflict; k++ {
		s.Conflict = !slices.Equal(first, s.Values[s.starts[k-1]:s.starts[k]])
	}
	if !s.Conflict {
		s.Values = first
	}
}
