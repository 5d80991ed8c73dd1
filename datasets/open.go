package datasets

import (
	"fmt"
	"io"
	"os"

	"github.com/csbo/csbo/datasets/internal/input"
)

// load calls read on the file at path.
func load[T, Options any](path string, options Options, read func(io.Reader, Options) (T, error)) (T, error) {
	var none T
	file, err := os.Open(path)
	if err != nil {
		return none, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return none, fmt.Errorf("%s is a folder: name a file", path)
	}
	return read(file, options)
}

// parse calls parser on the content of r, and names r in any error.
func parse[T any](r io.Reader, maxBytes int64, parser func(*input.File) (T, error)) (T, error) {
	var result, none T
	file, err := input.Open(r, maxBytes)
	if err == nil {
		result, err = parser(file)
	}
	if err != nil {
		return none, fmt.Errorf("%s: %w", nameOf(r), err)
	}
	return result, nil
}

func nameOf(r io.Reader) string {
	if file, ok := r.(*os.File); ok && file != nil {
		return file.Name()
	}
	return "the input"
}
