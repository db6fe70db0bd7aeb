package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/winnow/winnow/host/cluster"
)

// Config is a starting config.
type Config struct {
	Connection cluster.Settings
	Addresses  []string
	// Others holds further keys with their values, and Sample the text that ends the file.
	Others [][2]string
	Sample string
}

// Write writes the config, with no secret in it, unless the file exists. It reports
// whether it did.
func (c Config) Write(path string) (bool, error) {
	s, addresses := c.Connection, c.Addresses
	var text strings.Builder
	set := func(key, value string) {
		if value != "" {
			fmt.Fprintf(&text, "%s: %q\n", key, value)
		}
	}
	text.WriteString("# winnow's settings. winnow schema config lists every key.\n")
	if s.CloudID != "" {
		addresses = nil
	}
	for _, pair := range append([][2]string{
		{"url", strings.Join(addresses, ",")}, {"cloud_id", s.CloudID}, {"api_key_file", string(s.APIKeyFile)}, {"username", s.Username},
		{"password_file", string(s.PasswordFile)}, {"ca_file", string(s.CAFile)}, {"cert_file", string(s.CertFile)}, {"key_file", string(s.KeyFile)},
	}, c.Others...) {
		set(pair[0], pair[1])
	}
	if cmp.Or(s.APIKey, s.Password) != "" || strings.Contains(string(s.URL), "@") {
		text.WriteString("# The secret is not written here. Put it in a file, and name that in api_key_file or password_file.\n")
	}
	text.WriteString(c.Sample)
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	_, err = f.WriteString(text.String())
	return true, errors.Join(err, f.Close())
}
