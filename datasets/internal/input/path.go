package input

import (
	"fmt"
	"io"
	"os"
)

// Load calls read on the file at path.
func Load[T, Options any](path string, options Options, read func(io.Reader, Options) (T, error)) (T, error) {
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

// Parse calls parser on the content of r, and names r in any error.
func Parse[T any](r io.Reader, maxBytes int64, parser func(*File) (T, error)) (T, error) {
	var result, none T
	file, err := Open(r, maxBytes)
	if err == nil {
		result, err = parser(file)
	}
	if err != nil {
		return none, fmt.Errorf("%s: %w", NameOf(r), err)
	}
	return result, nil
}

// NameOf is what errors call a reader.
func NameOf(r io.Reader) string {
	if file, ok := r.(*os.File); ok && file != nil {
		return file.Name()
	}
	return "the input"
}
