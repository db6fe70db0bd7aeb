package heuristics

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/renameio/v2"
	"go.yaml.in/yaml/v3"

	"github.com/winnow/winnow/plugin/document"
)

var notInID = regexp.MustCompile(`[^a-z0-9]+`)

// Slug turns any text into part of an id.
func Slug(text string) string {
	slug := strings.Trim(notInID.ReplaceAllString(strings.ToLower(text), "_"), "_")
	return strings.TrimSuffix(slug[:min(len(slug), 48)], "_")
}

// Draft is a heuristic that a command has made.
type Draft struct {
	Definition
	// Notes become comments above it.
	Notes []string
	Lists ListFile
}

// YAML returns the text of the draft's file.
func (d Draft) YAML() ([]byte, error) {
	var text bytes.Buffer
	for _, note := range d.Notes {
		// Whatever YAML takes for a line break would end the comment.
		fmt.Fprintf(&text, "# %s\n", document.Printable(note))
	}
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(d.Definition)
	if err == nil && len(d.Lists.Lists) > 0 {
		err = encoder.Encode(d.Lists)
	}
	err = errors.Join(err, encoder.Close())
	return text.Bytes(), err
}

// ErrEdited means that a file to write is there already, with other content.
var ErrEdited = errors.New("it is there already and differs, so it is left alone")

// WriteNew writes a file below dir, and never replaces one.
func WriteNew(dir, name string, text []byte) (path string, err error) {
	path = filepath.Join(dir, name)
	switch old, err := os.ReadFile(path); {
	case err == nil && bytes.Equal(old, text):
		return path, nil
	case err == nil:
		return path, fmt.Errorf("%s: %w", path, ErrEdited)
	case !errors.Is(err, fs.ErrNotExist):
		return path, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return path, err
	}
	return path, renameio.WriteFile(path, text, 0o644, renameio.WithTempDir(filepath.Dir(path)))
}

// Write writes the draft into dir, under its id.
func (d Draft) Write(dir string) (path string, err error) {
	text, err := d.YAML()
	if err != nil {
		return "", err
	}
	return WriteNew(dir, d.ID+".yaml", text)
}
