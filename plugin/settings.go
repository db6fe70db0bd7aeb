package plugin

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Path is a file name in the settings. The host makes it absolute, against the
// folder of the config file that gave it.
type Path string

// Duration is a length of time in the settings, such as 90s, 12h or 7d.
type Duration time.Duration

// Day is 24 hours.
const Day = Duration(24 * time.Hour)

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	value, err := time.ParseDuration(string(text))
	if days, ok := strings.CutSuffix(string(text), "d"); ok {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		value = time.Duration(n) * time.Duration(Day)
	}
	if err != nil || value < 0 {
		return fmt.Errorf("%q is not a duration such as 90s, 12h or 7d", text)
	}
	*d = Duration(value)
	return nil
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d Duration) String() string {
	if d > 0 && d%Day == 0 {
		return fmt.Sprintf("%dd", d/Day)
	}
	return time.Duration(d).String()
}
