package datasets

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/csbo/csbo/internal/atomicfile"
	"github.com/csbo/csbo/model"
)

// NPZOptions adjusts [LoadNPZ].
type NPZOptions struct {
	// MaxBytes limits the memory of all the arrays together, at 8 bytes a
	// number. Zero means 4 GiB.
	MaxBytes int64
}

// LoadNPZ reads the arrays that numpy.savez or numpy.savez_compressed wrote, in
// the file's order. Floats, integers and booleans of either byte order and
// either layout become row-major float64. Any other type is an error that names
// the array. NaN and infinities are kept; [NewTable] refuses them.
func LoadNPZ(path string, options NPZOptions) (model.Values, error) {
	if options.MaxBytes < 0 {
		return nil, fmt.Errorf("datasets: MaxBytes is %d: use a positive limit, or 0 for 4 GiB", options.MaxBytes)
	}
	archive, err := zip.OpenReader(path)
	if errors.Is(err, zip.ErrFormat) {
		return nil, fmt.Errorf("%s is not an .npz archive, or is cut short: save it with numpy.savez", path)
	}
	if err != nil {
		return nil, err
	}
	defer archive.Close()

	room := cmp.Or(options.MaxBytes, 4<<30) / 8
	var values model.Values
	seen := map[string]bool{}
	for _, file := range archive.File {
		name := strings.TrimSuffix(file.Name, ".npy")
		if seen[name] {
			return nil, fmt.Errorf("%s: two arrays are named %q: rename one", path, name)
		}
		seen[name] = true
		t, err := readMember(file, room)
		if err != nil {
			return nil, fmt.Errorf("%s: array %q: %w", path, name, err)
		}
		t.Name = name
		values, room = append(values, t), room-int64(len(t.Data))
	}
	return values, nil
}

// readMember reads an array of at most room numbers.
func readMember(file *zip.File, room int64) (model.Tensor, error) {
	r, err := file.Open()
	if err != nil {
		return model.Tensor{}, err
	}
	defer r.Close()
	header, err := readNPYHeader(r, file.UncompressedSize64)
	if err != nil {
		return model.Tensor{}, err
	}
	if int64(header.count) > room {
		return model.Tensor{}, fmt.Errorf("its shape %v is past the limit on memory, which has room for %d more numbers: raise NPZOptions.MaxBytes", header.shape, room)
	}
	data, err := header.readData(r)
	if err == nil {
		// The checksum is verified only by a read that reaches the end.
		_, err = io.Copy(io.Discard, r)
	}
	if err != nil {
		return model.Tensor{}, fmt.Errorf("%w: the file is damaged, so save it again", err)
	}
	return model.Tensor{Shape: header.shape, Data: data}, nil
}

// SaveNPZ writes values as float64 arrays that numpy.load and [LoadNPZ] read.
// The same values always give the same bytes. If it fails, any file that was at
// path stays as it was.
func SaveNPZ(path string, values model.Values) error {
	return atomicfile.Write(path, func(w io.Writer) error { return writeNPZ(w, values) })
}

func writeNPZ(w io.Writer, values model.Values) error {
	fields := make([]model.Field, len(values))
	for i, t := range values {
		if err := checkSize(t); err != nil {
			return err
		}
		fields[i].Name = t.Name
	}
	if err := checkNames("the archive", fields); err != nil {
		return err
	}
	archive := zip.NewWriter(w)
	for _, t := range values {
		member, err := archive.CreateHeader(&zip.FileHeader{Name: t.Name + ".npy", Method: zip.Store})
		if err != nil {
			return err
		}
		if err := writeNPY(member, t.Shape, t.Data); err != nil {
			return err
		}
	}
	return archive.Close()
}
