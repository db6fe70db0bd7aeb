package document

import (
	"math"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"
)

// Digest hashes what a JSON object says, leaving out the named top-level keys.
// It survives what a cluster does when it rewrites a document: other key order,
// escapes or spacing, numbers rounded to 32 bits, sorted arrays, an array of one
// turned into its value, and nulls or empty arrays dropped.
func Digest(object []byte, except ...string) (uint64, error) {
	var d digester
	d.reset(object, MaxDepth)
	err := d.whole(func(i int) int { return d.value(i, 0, except) })
	return d.sum, err
}

type digester struct {
	scanner
	sum uint64
}

func (d *digester) value(i int, path uint64, except []string) int {
	start, more := i, false
	switch d.peek(i) {
	case '{':
		for i, more = d.open(i, '}'); more; i, more = d.next(i, '}') {
			key, value := d.key(i)
			if value < 0 || slices.Contains(except, string(key)) {
				i = d.skip(value)
			} else {
				i = d.value(value, xxh3.HashSeed(key, path), nil)
			}
		}
	case '[':
		for i, more = d.open(i, ']'); more; i, more = d.next(i, ']') {
			i = d.value(i, path, nil)
		}
	default:
		if i = d.skip(i); i >= 0 && d.data[start] != 'n' {
			d.sum += d.leaf(d.data[start:i], path)
		}
	}
	return i
}

func (d *digester) leaf(raw []byte, path uint64) uint64 {
	switch raw[0] {
	case '"':
		if d.escaped {
			return xxh3.HashSeed(unquote(raw), path)
		}
		return xxh3.HashSeed(raw[1:len(raw)-1], path)
	case 't', 'f':
		return xxh3.HashSeed(raw, ^path)
	}
	f, _ := strconv.ParseFloat(string(raw), 32) // out of range gives an infinity, which serves
	return xxh3.HashSeed(nil, path+math.Float64bits(f)+1)
}
