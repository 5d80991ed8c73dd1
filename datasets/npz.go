package datasets

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/csbo/csbo/datasets/internal/input"
	"github.com/csbo/csbo/internal/atomicfile"
	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/internal/npy"
	"github.com/csbo/csbo/model"
)

// NPZOptions adjusts [LoadNPZ].
type NPZOptions struct {
	// Arrays names the arrays to read; the others may hold anything. Nil means all.
	Arrays []string
	// MaxBytes limits the file's size, and the memory of all the arrays together
	// at 8 bytes a number. Zero means 4 GiB.
	MaxBytes int64
}

// LoadNPZ reads the arrays that numpy.savez or numpy.savez_compressed wrote, in
// the file's order. Floats, integers and booleans of either byte order and
// either layout become row-major float64. Any other type is an error that names
// the array, and so are two integers beyond 2⁵³ that float64 cannot tell apart.
// NaN and infinities are kept; [NewTable] refuses them.
//
// What scipy.sparse.save_npz wrote becomes one [Sparse] column, named "features".
//
// It reads format versions 1 to 3, and floats of 16, 32 or 64 bits. A sparse matrix must be CSR, CSC or COO: save
// any other as matrix.tocsr(). A failed checksum, or a header that disagrees with its array's length, is an error.
func LoadNPZ(path string, options NPZOptions) (model.Values, error) {
	return input.Load(path, options, ReadNPZ)
}

// ReadNPZ is [LoadNPZ] for a reader.
func ReadNPZ(r io.Reader, options NPZOptions) (model.Values, error) {
	return input.Parse(r, options.MaxBytes, options.read)
}

func (o NPZOptions) read(file *input.File) (model.Values, error) {
	members, err := o.members(file)
	if err != nil {
		return nil, err
	}
	format, at := sparseFormat(members)
	if format == "" {
		return readArrays(members, file)
	}
	arrays, err := readArrays(slices.Delete(members, at, at+1), file)
	if err != nil {
		return nil, err
	}
	features, err := fromSciPy(format, arrays, file)
	if err != nil {
		return nil, fmt.Errorf("the SciPy sparse matrix (%.10q): %w", format, err)
	}
	return model.Values{features}, nil
}

func readArrays(members []*zip.File, file *input.File) (model.Values, error) {
	// Every header is checked against the limit before any array is allocated.
	total := 0.0
	err := eachArray(members, func(_ string, header npy.Header, _ io.Reader) error {
		total += memory.Number * float64(header.Count)
		if err := file.Fit(total); err != nil {
			return fmt.Errorf("with its shape %v the archive is %w", header.Shape, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var values model.Values
	err = eachArray(members, func(name string, header npy.Header, r io.Reader) error {
		// An archive's directory can be as wrong as a header.
		data, err := header.ReadData(r, false)
		values = append(values, model.Tensor{Name: name, Shape: header.Shape, Data: data})
		return err
	})
	return values, err
}

func arrayName(member *zip.File) string { return strings.TrimSuffix(member.Name, ".npy") }

// members returns the archive's entries for the arrays that are wanted.
func (o NPZOptions) members(file *input.File) ([]*zip.File, error) {
	if start, _ := file.Peek(len(npy.Magic)); string(start) == npy.Magic {
		return nil, errors.New("it is one array, not an .npz archive: save it with numpy.savez, or read it with LoadNPY")
	}
	content, err := file.Whole()
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(content, content.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) || len(archive.File) == 0 && content.Size() > emptyZipSize {
		return nil, errors.New("it is not an .npz archive, or is cut short: save it with numpy.savez")
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	var members []*zip.File
	var names []string
	for _, member := range archive.File {
		if !namesAgree(content, member) {
			return nil, fmt.Errorf("the entry %.60q is damaged: save the file again", member.Name)
		}
		// Archives that were packed by hand list folders, and macOS's notes on files.
		if strings.HasSuffix(member.Name, "/") || strings.HasPrefix(member.Name, "__MACOSX/") {
			continue
		}
		if names = append(names, arrayName(member)); o.Arrays == nil || slices.Contains(o.Arrays, arrayName(member)) {
			members = append(members, member)
		}
	}
	if name, twice := repeated(names); twice {
		return nil, fmt.Errorf("two arrays are named %q: rename one", name)
	}
	for _, name := range o.Arrays {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("there is no array %q: it has %q", name, names)
		}
	}
	return members, nil
}

const emptyZipSize = 22

// namesAgree compares the two copies of an entry's name, which no checksum
// covers. The first follows the lengths of itself and of some extra fields.
func namesAgree(content io.ReaderAt, member *zip.File) bool {
	const mostExtra = 512
	end, err := member.DataOffset()
	if err != nil || end < 0 {
		return false
	}
	before := make([]byte, min(end, int64(4+len(member.Name)+mostExtra)))
	if n, _ := content.ReadAt(before, end-int64(len(before))); n < len(before) {
		return false
	}
	for at := len(before) - len(member.Name); at >= 4; at-- {
		nameLength, extra := int(binary.LittleEndian.Uint16(before[at-4:])), int(binary.LittleEndian.Uint16(before[at-2:]))
		if nameLength == len(member.Name) && at+nameLength+extra == len(before) && bytes.HasPrefix(before[at:], []byte(member.Name)) {
			return true
		}
	}
	return false
}

func eachArray(members []*zip.File, visit func(name string, header npy.Header, data io.Reader) error) error {
	for _, member := range members {
		err := npy.Open(member, func(header npy.Header, data io.Reader) error { return visit(arrayName(member), header, data) })
		if err != nil {
			return fmt.Errorf("array %q: %w", arrayName(member), err)
		}
	}
	return nil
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
		if err := cmp.Or(refuseSparse("SaveNPZ", t), checkSize(t)); err != nil {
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
		if err := npy.Write(member, t.Shape, t.Data); err != nil {
			return err
		}
	}
	return archive.Close()
}
