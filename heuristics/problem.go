package heuristics

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Place is a position in a file. Lines and columns start at 1.
type Place struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
	// Excerpt is the text of the line.
	Excerpt string `json:"-"`
}

func (p Place) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

func (p Place) startsWith(want rune) bool {
	column := 0
	for _, r := range p.Excerpt {
		if column++; column == p.Column {
			return r == want
		}
	}
	return false
}

// Problem is something wrong in a heuristic file.
type Problem struct {
	Place
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
	// Warning is set if the file works all the same.
	Warning bool `json:"warning"`
}

// String gives the place and message, the line with a caret, and the hint.
func (p Problem) String() string {
	var b strings.Builder
	if p.File != "" {
		fmt.Fprintf(&b, "%s: ", p.Place)
	}
	if p.Warning {
		b.WriteString("warning: ")
	}
	b.WriteString(p.Message)
	if line := []rune(strings.ReplaceAll(p.Excerpt, "\t", " ")); len(line) > 0 {
		const reach = 70
		at := min(max(p.Column-1, 0), len(line))
		from := max(at-reach, 0)
		fmt.Fprintf(&b, "\n    %s\n    %s^", string(line[from:min(at+reach, len(line))]), strings.Repeat(" ", at-from))
	}
	if p.Hint != "" {
		b.WriteString("\n    hint: " + p.Hint)
	}
	return b.String()
}

// Problems is the error of a set that did not load.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

func (ps *Problems) add(at Place, hint, format string, args ...any) {
	*ps = append(*ps, Problem{Place: at, Message: fmt.Sprintf(format, args...), Hint: hint})
}

func (ps Problems) sort() {
	slices.SortStableFunc(ps, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
}
