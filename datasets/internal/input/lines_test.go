package input

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding"
)

// However its bytes arrive, a text gives the lines that a regular expression finds.
func FuzzLines(f *testing.F) {
	for _, text := range []string{"a\r\nb\rc\n\nd", "\r", "K\xf6ln\r\r\n", "a\n\uFEFFb\x00\n"} {
		f.Add(text)
	}
	line := regexp.MustCompile(`[^\r\n]*(\r\n|\r|\n)|[^\r\n]+`)
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.Repeat("x", 600) + "\n" + text // The start decides whether it is text at all.
		want := line.FindAllString(text, -1)
		for i := range want {
			want[i] = strings.ReplaceAll(strings.TrimPrefix(want[i], "\uFEFF"), "\x00", "")
		}
		file, err := Open(iotest.OneByteReader(strings.NewReader(text)), 0)
		if err != nil {
			t.Fatal(err)
		}
		next, err := file.Lines(encoding.Nop)
		var got []string
		for err == nil {
			var line []byte
			if line, err = next(); err == nil {
				got = append(got, string(line))
			}
		}
		if !errors.Is(err, io.EOF) || !slices.Equal(got, want) {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	})
}
