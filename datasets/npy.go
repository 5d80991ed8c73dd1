package datasets

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file reads and writes one array in NumPy's format. It does not use
// npyio, whose reader allocates what a header claims, panics on a damaged one
// and refuses version 3, and whose writer takes no shape for a flat slice.

const (
	npyMagic     = "\x93NUMPY"
	npyMaxHeader = math.MaxUint16
	// npyChunk is how many numbers are converted at a time.
	npyChunk = 8192
)

var (
	npyDescr   = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([<>|=]?)([^'"]+)['"]|\[)`)
	npyFortran = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShape   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([^)]*)\)`)

	errNotNPY = errors.New("it is not a NumPy array, or its header is damaged: save it again with numpy.savez")
)

type npyHeader struct {
	shape   []int
	count   int
	fortran bool
	// size is the bytes in one element.
	size   int
	decode func([]byte) float64
}

// readNPYHeader reads the header of an array that takes length bytes in all.
func readNPYHeader(r io.Reader, length uint64) (npyHeader, error) {
	var lead [12]byte
	if _, err := io.ReadFull(r, lead[:8]); err != nil || string(lead[:6]) != npyMagic || lead[6] < 1 || lead[6] > 3 {
		return npyHeader{}, errNotNPY
	}
	end := 12
	if lead[6] == 1 {
		end = 10
	}
	_, err := io.ReadFull(r, lead[8:end])
	textLength := binary.LittleEndian.Uint32(lead[8:])
	used := uint64(end) + uint64(textLength)
	if err != nil || textLength > npyMaxHeader || used > length {
		return npyHeader{}, errNotNPY
	}
	text := make([]byte, textLength)
	if _, err := io.ReadFull(r, text); err != nil {
		return npyHeader{}, errNotNPY
	}
	h, err := parseNPYHeader(string(text))
	if err != nil {
		return h, err
	}
	if held := length - used; held%uint64(h.size) != 0 || held/uint64(h.size) != uint64(h.count) {
		return h, fmt.Errorf("its header claims shape %v, but it holds %d numbers: the file is damaged, so save it again", h.shape, held/uint64(h.size))
	}
	return h, nil
}

func parseNPYHeader(text string) (h npyHeader, err error) {
	descr, fortran, shape := npyDescr.FindStringSubmatch(text), npyFortran.FindStringSubmatch(text), npyShape.FindStringSubmatch(text)
	if descr == nil || fortran == nil || shape == nil {
		return h, errNotNPY
	}
	h.fortran = fortran[1] == "True"
	for axis := range strings.FieldsSeq(strings.ReplaceAll(shape[1], ",", " ")) {
		n, err := strconv.Atoi(strings.TrimSuffix(axis, "L")) // Python 2 wrote 3L.
		if err != nil {
			return h, errNotNPY
		}
		h.shape = append(h.shape, n)
	}
	var ok bool
	if h.count, ok = elements(h.shape); !ok {
		return h, fmt.Errorf("its header claims shape %v, which no file holds: the file is damaged, so save it again", h.shape)
	}
	var order binary.ByteOrder = binary.LittleEndian
	if descr[1] == ">" {
		order = binary.BigEndian
	}
	dtype := descr[2]
	if h.decode = npyDecoder(dtype, order); h.decode == nil {
		return h, fmt.Errorf("it holds %s: save real numbers, integers or booleans, or leave the array out", describeDtype(dtype))
	}
	h.size = int(dtype[1] - '0')
	return h, nil
}

// npyDecoder returns nil for a type that is not a real number.
func npyDecoder(dtype string, order binary.ByteOrder) func([]byte) float64 {
	return map[string]func([]byte) float64{
		"b1": func(b []byte) float64 { return float64(min(b[0], 1)) },
		"u1": func(b []byte) float64 { return float64(b[0]) },
		"u2": func(b []byte) float64 { return float64(order.Uint16(b)) },
		"u4": func(b []byte) float64 { return float64(order.Uint32(b)) },
		"u8": func(b []byte) float64 { return float64(order.Uint64(b)) },
		"i1": func(b []byte) float64 { return float64(int8(b[0])) },
		"i2": func(b []byte) float64 { return float64(int16(order.Uint16(b))) },
		"i4": func(b []byte) float64 { return float64(int32(order.Uint32(b))) },
		"i8": func(b []byte) float64 { return float64(int64(order.Uint64(b))) },
		"f2": func(b []byte) float64 { return halfToFloat(order.Uint16(b)) },
		"f4": func(b []byte) float64 { return float64(math.Float32frombits(order.Uint32(b))) },
		"f8": func(b []byte) float64 { return math.Float64frombits(order.Uint64(b)) },
	}[dtype]
}

func halfToFloat(bits uint16) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return sign * math.Inf(1)
	}
	return math.NaN()
}

func describeDtype(dtype string) string {
	if dtype == "" {
		return "structured records"
	}
	kind, ok := map[byte]string{
		'c': "complex numbers", 'U': "strings", 'S': "strings", 'O': "Python objects",
		'M': "dates", 'm': "durations", 'f': "extended-precision numbers",
	}[dtype[0]]
	if !ok {
		kind = "an unknown type"
	}
	return fmt.Sprintf("%s (dtype %q)", kind, dtype)
}

// readData returns the numbers that follow the header, in row-major order.
func (h npyHeader) readData(r io.Reader) ([]float64, error) {
	// An archive's directory can be as wrong as the header, so memory is taken
	// only in proportion to the numbers that have arrived.
	data := make([]float64, 0, min(h.count, npyChunk))
	buffer := make([]byte, cap(data)*h.size)
	for len(data) < h.count {
		chunk := buffer[:min(h.count-len(data), npyChunk)*h.size]
		if _, err := io.ReadFull(r, chunk); err != nil {
			return nil, err
		}
		if len(data) == cap(data) {
			data = append(make([]float64, 0, min(h.count, 8*len(data))), data...)
		}
		for element := range slices.Chunk(chunk, h.size) {
			data = append(data, h.decode(element))
		}
	}
	if h.fortran && len(h.shape) > 1 {
		return toRowMajor(data, h.shape), nil
	}
	return data, nil
}

func toRowMajor(columnMajor []float64, shape []int) []float64 {
	rowMajor := make([]float64, len(columnMajor))
	for from, v := range columnMajor {
		to := 0
		for _, n := range shape {
			to, from = to*n+from%n, from/n
		}
		rowMajor[to] = v
	}
	return rowMajor
}

func writeNPY(w io.Writer, shape []int, data []float64) error {
	var axes strings.Builder
	for _, n := range shape {
		fmt.Fprintf(&axes, "%d, ", n)
	}
	text := fmt.Sprintf("{'descr': '<f8', 'fortran_order': False, 'shape': (%s), }", strings.TrimSpace(axes.String()))
	// The format pads the header so that the numbers start at a multiple of 64.
	const lead = len(npyMagic) + 4
	text += strings.Repeat(" ", 63-(lead+len(text))%64) + "\n"
	header := binary.LittleEndian.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(text)))
	if _, err := w.Write(append(header, text...)); err != nil {
		return err
	}
	for chunk := range slices.Chunk(data, npyChunk) {
		if err := binary.Write(w, binary.LittleEndian, chunk); err != nil {
			return err
		}
	}
	return nil
}
