package list

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// maxFragment is the longest piece of a glob that it is filed under.
const maxFragment = 16

// globs files each pattern under its least crowded fragment of literal text, so
// that a lookup tries only patterns that share a fragment with the value.
type globs struct {
	byFragment map[string][]string
	lengths    []int // of the fragments in use
}

func (g *globs) add(pattern string) {
	best, crowd := "", -1
	for literal := range strings.FieldsFuncSeq(pattern, func(r rune) bool { return r == '*' || r == '?' }) {
		size := min(len(literal), maxFragment)
		for i := 0; i+size <= len(literal); i++ {
			fragment := literal[i : i+size]
			if n := len(g.byFragment[fragment]); crowd < 0 || n < crowd || n == crowd && size > len(best) {
				best, crowd = fragment, n
			}
		}
	}
	if g.byFragment == nil {
		g.byFragment = map[string][]string{}
	}
	g.byFragment[best] = append(g.byFragment[best], pattern)
	if !slices.Contains(g.lengths, len(best)) {
		g.lengths = append(g.lengths, len(best))
	}
}

func (g *globs) match(value string) bool {
	var tried map[string]bool // a long value that repeats a fragment would cost its length squared
	for _, size := range g.lengths {
		for i := 0; i+size <= len(value); i++ {
			fragment := value[i : i+size]
			patterns := g.byFragment[fragment]
			if len(patterns) == 0 || tried[fragment] {
				continue
			}
			if slices.ContainsFunc(patterns, func(p string) bool { return matchGlob(p, value) }) {
				return true
			}
			if tried == nil {
				tried = map[string]bool{}
			}
			tried[fragment] = true
		}
	}
	return false
}

// matchGlob matches * and ? only. Brackets and backslashes are literal, unlike
// in glob libraries, because Windows paths and account names are full of them.
func matchGlob(pattern, value string) bool {
	p, v, star, resume := 0, 0, -1, 0
	for v < len(value) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			p++
			star, resume = p, v
		case p < len(pattern) && pattern[p] == '?':
			_, size := utf8.DecodeRuneInString(value[v:])
			p, v = p+1, v+size
		case p < len(pattern) && pattern[p] == value[v]:
			p, v = p+1, v+1
		case star >= 0:
			_, size := utf8.DecodeRuneInString(value[resume:])
			resume += size
			p, v = star, resume
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}
