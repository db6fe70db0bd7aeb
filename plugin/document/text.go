package document

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxText is how many bytes of an alert's text may be copied into a result.
const MaxText = 256

// Cut shortens text to [MaxText] bytes without splitting a character.
func Cut(text string) string {
	if len(text) <= MaxText {
		return text
	}
	end := MaxText
	for end > MaxText-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// AppendString appends text as a JSON string. Invalid UTF-8 becomes U+FFFD.
func AppendString(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // the error only reports that replacement
	return dst
}

// Decode turns a saved file into text: it drops a byte order mark and converts
// UTF-16 that has one.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadFile returns a file's text, decoded as by [Decode], and refuses more than
// limit bytes of it. Its errors name the file.
func ReadFile(path string, limit int) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	var text strings.Builder
	if _, err := io.Copy(&text, io.LimitReader(Decode(f), int64(limit)+1)); err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	if text.Len() > limit {
		return "", fmt.Errorf("%s is over the limit of %d MB", path, limit>>20)
	}
	return text.String(), nil
}

// Printable escapes whatever in text could move a terminal's cursor, start a
// new line or reverse the writing direction.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if strconv.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
