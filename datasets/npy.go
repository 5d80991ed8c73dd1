package datasets

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"

	"github.com/csbo/csbo/datasets/internal/input"
	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/internal/npy"
	"github.com/csbo/csbo/model"
)

var arrayExtension = regexp.MustCompile(`(?i)(\.npy)?(\.gz)?$`)

// NPYOptions adjusts [LoadNPY].
type NPYOptions struct {
	// Name is the name of the tensor. Empty means the file's, without .npy or .gz,
	// and "array" for a reader that is not a file.
	Name string
	// MaxBytes limits the array's memory, at 8 bytes a number. Zero means 4 GiB.
	MaxBytes int64
}

// LoadNPY reads the array that numpy.save wrote, plain or gzipped. It takes the
// same types as [LoadNPZ].
func LoadNPY(path string, options NPYOptions) (model.Tensor, error) {
	return input.Load(path, options, ReadNPY)
}

// ReadNPY is [LoadNPY] for a reader.
func ReadNPY(r io.Reader, options NPYOptions) (model.Tensor, error) {
	if name := input.NameOf(r); options.Name == "" && name == input.NameOf(nil) {
		options.Name = "array"
	} else if options.Name == "" {
		options.Name = arrayExtension.ReplaceAllString(filepath.Base(name), "")
	}
	return input.Parse(r, options.MaxBytes, func(file *input.File) (model.Tensor, error) {
		if start, _ := file.Peek(2); string(start) == "PK" {
			return model.Tensor{}, errors.New("it is an archive, not one array: read it with LoadNPZ")
		}
		header, err := npy.ReadHeader(file, file.Size)
		if err != nil {
			return model.Tensor{}, err
		}
		if err := file.Fit(memory.Number * float64(header.Count)); err != nil {
			return model.Tensor{}, fmt.Errorf("its shape %v is %w", header.Shape, err)
		}
		data, err := header.ReadData(file, file.Size >= 0)
		return model.Tensor{Name: options.Name, Shape: header.Shape, Data: data}, err
	})
}
