package table

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/araddon/dateparse"

	"github.com/winnow/winnow/plugin/document"
)

// dateOrder is how a file writes dates such as 03/04/2026.
type dateOrder int

const (
	undecided dateOrder = iota
	dayFirst
	monthFirst
)

var (
	numericDate = regexp.MustCompile(`^(\d\d?)([/.-])(\d\d?)[/.-](\d\d(?:\d\d)?)\b`)
	// zoneName matches the likes of CET, which Go would silently read as UTC.
	zoneName = regexp.MustCompile(`\d\s*(?:[AP]M\s+)?([A-Z]{2,4}T)\b`)
)

// Time returns the time in a column, or zero if the cell is empty. A time with
// no zone is UTC, and a date alone stands for the end of that day.
func (r *Row) Time(column string) (time.Time, error) {
	text := r.Get(column)
	if text == "" {
		return time.Time{}, nil
	}
	t, err := parseTime(text, func() dateOrder {
		if r.order == undecided {
			r.order = r.findOrder(column)
		}
		return r.order
	})
	if err != nil {
		err = fmt.Errorf("%s %q: %w; write it like 2026-03-31T14:05:00Z", column, document.Cut(text), err)
	}
	return t, err
}

// ParseTime is [Row.Time] for a value on its own.
func ParseTime(text string) (time.Time, error) {
	return parseTime(text, func() dateOrder { return orderOf(text) })
}

func parseTime(text string, order func() dateOrder) (time.Time, error) {
	t, ok := document.ParseTime(text)
	if !ok {
		var err error
		if t, err = otherTime(text, order); err != nil {
			return t, err
		}
	}
	if _, err := strconv.ParseFloat(text, 64); !strings.Contains(text, ":") && (err != nil || !ok) && t.Equal(t.Truncate(24*time.Hour)) {
		t = t.Add(24*time.Hour - time.Second)
	}
	return t, nil
}

func otherTime(text string, order func() dateOrder) (time.Time, error) {
	if zone := zoneName.FindStringSubmatch(text); zone != nil && zone[1] != "GMT" {
		return time.Time{}, errors.New("a zone's name is ambiguous")
	}
	if parts := numericDate.FindStringSubmatch(text); parts != nil {
		month, day := parts[1], parts[3]
		switch order() {
		case dayFirst:
			month, day = day, month
		case undecided:
			return time.Time{}, errors.New("nothing in the file tells day from month")
		}
		text = month + "/" + day + "/" + parts[4] + strings.TrimPrefix(text[len(parts[0]):], ",")
	}
	t, err := dateparse.ParseIn(text, time.UTC)
	if err != nil || t.Year() < 1973 || len(text) < len("1/1/26") {
		return time.Time{}, errors.New("not a time")
	}
	return t, nil
}

// findOrder reads the file again for a date that can only be read one way.
func (r *Row) findOrder(column string) (order dateOrder) {
	decided := errors.New("decided")
	_ = Read(r.path, r.required, func(other *Row) error { // the first reading reports what is wrong with the file
		if order = orderOf(other.Get(column)); order != undecided {
			return decided
		}
		return nil
	})
	return order
}

func orderOf(text string) dateOrder {
	if parts := numericDate.FindStringSubmatch(text); parts != nil {
		first, _ := strconv.Atoi(parts[1]) // digits by the pattern
		second, _ := strconv.Atoi(parts[3])
		if first > 12 || parts[2] == "." && second <= 12 { // dots are only used with the day first
			return dayFirst
		} else if second > 12 {
			return monthFirst
		}
	}
	return undecided
}
