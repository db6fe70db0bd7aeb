package document

import (
	"strconv"
	"strings"
	"time"
)

// timeLayouts are the year-first spellings. A fraction may follow the seconds of each.
var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly,
}

// ParseTime reads a time as alerts hold it: ISO 8601 with any form of offset
// (UTC without one), or seconds or milliseconds since 1970.
func ParseTime(text string) (time.Time, bool) {
	if len(text) >= len(time.DateOnly) && text[4] == '-' {
		text = strings.Replace(text, " ", "T", 1)
		layouts := timeLayouts
		if c := text[len(text)-5]; c == '+' || c == '-' {
			layouts = layouts[1:] // a failed attempt is slow, and every Wazuh alert would pay it
		}
		for _, layout := range layouts {
			if t, err := time.Parse(layout, text); err == nil {
				return t, true
			}
		}
		return time.Time{}, false
	}
	// 1e8 seconds is 1973. 1e11 is the year 5138 in seconds and 1973 in milliseconds.
	n, err := strconv.ParseFloat(text, 64)
	switch {
	case err == nil && n >= 1e8 && n < 1e11:
		return time.UnixMilli(int64(n * 1000)).UTC(), true
	case err == nil && n >= 1e11 && n < 1e14:
		return time.UnixMilli(int64(n)).UTC(), true
	}
	return time.Time{}, false
}
