// Package npy reads and writes one array in NumPy's format. It does not use
// npyio, whose reader allocates what a header claims, panics on a damaged one
// and refuses version 3, and whose writer takes no shape for a flat slice.
package npy

import (
	"archive/zip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/csbo/csbo/internal/memory"
)

const (
	// Magic starts every array.
	Magic     = "\x93NUMPY"
	maxHeader = math.MaxUint16
	// maxAxes is NumPy's own limit.
	maxAxes = 64
	// chunkSize is how many numbers are converted at a time.
	chunkSize = 8192
)

var (
	descrField   = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([<>|=]?)([^'"]+)['"]|\[)`)
	fortranField = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeField   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([^)]*)\)`)

	errNotNPY = errors.New("it is not a NumPy array, or its header is damaged: save it again with NumPy")
)

// Header describes an array of Count numbers.
type Header struct {
	Shape   []int
	Count   int
	fortran bool
	// size is the bytes in one element.
	size int
	// swapped says that the byte order is not the machine's.
	swapped bool
	// decode is nil for float64, which is read in place.
	decode func(out []float64, raw []byte)
	// long is nil unless the elements are integers of 64 bits.
	long *longIntegers
}

// ReadHeader reads the header of an array that takes length bytes in all, or
// an unknown number if length is negative.
func ReadHeader(r io.Reader, length int64) (Header, error) {
	var lead [12]byte
	if _, err := io.ReadFull(r, lead[:8]); err != nil || string(lead[:6]) != Magic || lead[6] < 1 || lead[6] > 3 {
		return Header{}, errNotNPY
	}
	end := 12
	if lead[6] == 1 {
		end = 10
	}
	_, err := io.ReadFull(r, lead[8:end])
	textLength := binary.LittleEndian.Uint32(lead[8:])
	used := int64(end) + int64(textLength)
	if err != nil || textLength > maxHeader || length >= 0 && used > length {
		return Header{}, errNotNPY
	}
	text := make([]byte, textLength)
	if _, err := io.ReadFull(r, text); err != nil {
		return Header{}, errNotNPY
	}
	h, err := parseHeader(string(text))
	if err != nil {
		return h, err
	}
	if held := length - used; length >= 0 && (held%int64(h.size) != 0 || held/int64(h.size) != int64(h.Count)) {
		return h, fmt.Errorf("its header claims shape %v, but it holds %d numbers: the file is damaged, so save it again", h.Shape, held/int64(h.size))
	}
	return h, nil
}

// Open calls visit with the header and the numbers of an array in an .npz archive.
func Open(member *zip.File, visit func(header Header, data io.Reader) error) error {
	r, err := member.Open()
	if err != nil {
		return fmt.Errorf("%w: save the file again with numpy.savez", err)
	}
	defer r.Close()
	header, err := ReadHeader(r, int64(member.UncompressedSize64))
	if err != nil {
		return err
	}
	return visit(header, r)
}

func parseHeader(text string) (h Header, err error) {
	descr, fortran, shape := descrField.FindStringSubmatch(text), fortranField.FindStringSubmatch(text), shapeField.FindStringSubmatch(text)
	if descr == nil || fortran == nil || shape == nil {
		return h, errNotNPY
	}
	for axis := range strings.FieldsSeq(strings.ReplaceAll(shape[1], ",", " ")) {
		n, err := strconv.Atoi(strings.TrimSuffix(axis, "L")) // Python 2 wrote 3L.
		if err != nil {
			return h, errNotNPY
		}
		h.Shape = append(h.Shape, n)
	}
	if len(h.Shape) > maxAxes {
		return h, errNotNPY
	}
	h.fortran = fortran[1] == "True" && len(h.Shape) > 1
	var ok bool
	if h.Count, ok = Elements(h.Shape); !ok {
		return h, fmt.Errorf("its header claims shape %v, which no file holds: the file is damaged, so save it again", h.Shape)
	}
	h.swapped = (descr[1] == ">") != cpu.IsBigEndian
	dtype := descr[2]
	if h.decode, ok = decoders[dtype]; !ok {
		return h, fmt.Errorf("it holds %s: save real numbers, integers or booleans, or leave the array out", describeDtype(dtype))
	}
	h.size = int(dtype[1] - '0')
	if dtype == "i8" || dtype == "u8" {
		h.long = &longIntegers{signed: dtype == "i8"}
	}
	return h, nil
}

// Elements returns how many numbers a shape holds, or false if an axis is
// negative or the count overflows.
func Elements(shape []int) (int, bool) {
	size := 1
	for _, n := range shape {
		if n < 0 || n > 0 && size > math.MaxInt/n {
			return 0, false
		}
		size *= n
	}
	return size, true
}

// ReadData returns the numbers that follow the header, in row-major order, and
// checks that nothing follows them. Unless the length given to [ReadHeader] was
// measured, it takes memory only in proportion to the numbers that have arrived.
func (h Header) ReadData(r io.Reader, measured bool) ([]float64, error) {
	copies := 1.0
	if h.fortran {
		copies = 2
	}
	if err := memory.Check(copies*memory.Number*float64(h.Count), tooLarge); err != nil {
		return nil, err
	}
	if !measured {
		return h.ReadInto(r, []float64{})
	}
	return h.ReadInto(r, memory.Uncleared(h.Count)[:0])
}

func tooLarge() (what, remedy string) { return "the array", "save a smaller one" }

// ReadInto is [Header.ReadData] into the capacity of an empty slice, which it may outgrow.
func (h Header) ReadInto(r io.Reader, data []float64) ([]float64, error) {
	var buffer []byte
	if h.decode != nil {
		buffer = viewAs[byte](make([]uint64, min(h.Count, chunkSize)*h.size/8+1))
	}
	for len(data) < h.Count {
		var err error
		if data, err = makeRoom(data, h.Count); err != nil {
			return nil, err
		}
		end := min(len(data)+chunkSize, h.Count)
		if err := h.readChunk(r, data[len(data):end], buffer); err != nil {
			return nil, err
		}
		data = data[:end]
	}
	// An archive verifies its checksum only on a read that reaches the end.
	if _, err := io.ReadFull(r, make([]byte, 1)); err == nil {
		return nil, fmt.Errorf("it holds more than its shape %v: the file is damaged, so save it again", h.Shape)
	} else if !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%w: the file is damaged, so save it again", err)
	}
	if err := h.long.check(); err != nil {
		return nil, err
	}
	if !h.fortran || h.Count == 0 {
		return data, nil
	}
	rowMajor := memory.Uncleared(h.Count)
	toRowMajor(rowMajor, data, h.Shape, 1)
	return rowMajor, nil
}

func (h Header) readChunk(r io.Reader, numbers []float64, buffer []byte) error {
	raw := viewAs[byte](numbers)
	if h.decode != nil {
		raw = buffer[:len(numbers)*h.size]
	}
	if _, err := io.ReadFull(r, raw); err != nil {
		return fmt.Errorf("it holds less than its shape %v (%w): the file is damaged, so save it again", h.Shape, err)
	}
	for at := 0; h.swapped && at < len(raw); at += h.size {
		slices.Reverse(raw[at : at+h.size])
	}
	if h.decode != nil {
		h.decode(numbers, raw)
	}
	if h.long != nil {
		return h.long.note(numbers, raw, h.Count)
	}
	return nil
}

// makeRoom lets s take another chunk, up to count elements in all. Its last copy is of at most an eighth of them.
func makeRoom[T float64 | uint64](s []T, count int) ([]T, error) {
	size, needed := count, len(s)+chunkSize
	if cap(s) >= min(needed, count) {
		return s, nil
	}
	if needed < count/64 {
		size = 8 * needed
	}
	err := memory.Allocate(memory.Number*float64(size), tooLarge, func() { s = append(make([]T, 0, size), s...) })
	return s, err
}

// toRowMajor takes a column-major array whose first axis has that step.
func toRowMajor(out, in []float64, shape []int, step int) {
	if len(shape) == 1 {
		for i := range out {
			out[i] = in[i*step]
		}
		return
	}
	size := len(out) / shape[0]
	for i := range shape[0] {
		toRowMajor(out[i*size:][:size], in[i*step:], shape[1:], step*shape[0])
	}
}

// Write writes data as a float64 array of the given shape.
func Write(w io.Writer, shape []int, data []float64) error {
	var axes strings.Builder
	for _, n := range shape {
		fmt.Fprintf(&axes, "%d, ", n)
	}
	order := map[bool]rune{false: '<', true: '>'}[cpu.IsBigEndian]
	text := fmt.Sprintf("{'descr': '%cf8', 'fortran_order': False, 'shape': (%s), }", order, strings.TrimSpace(axes.String()))
	// The format pads the header so that the numbers start at a multiple of 64.
	const lead = len(Magic) + 4
	text += strings.Repeat(" ", 63-(lead+len(text))%64) + "\n"
	header := binary.LittleEndian.AppendUint16([]byte(Magic+"\x01\x00"), uint16(len(text)))
	if _, err := w.Write(append(header, text...)); err != nil {
		return err
	}
	_, err := w.Write(viewAs[byte](data))
	return err
}
