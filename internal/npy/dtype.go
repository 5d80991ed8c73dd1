package npy

import (
	"fmt"
	"math"
	"slices"
	"unsafe"
)

// decoders convert elements that are aligned and in the machine's byte order. A float64 needs no conversion.
var decoders = map[string]func(out []float64, raw []byte){
	"u2": convert[uint16], "u4": convert[uint32], "u8": convert[uint64],
	"i2": convert[int16], "i4": convert[int32], "i8": convert[int64],
	"f4": convert[float32], "f8": nil,
	"u1": byTable(func(b byte) float64 { return float64(b) }),
	"i1": byTable(func(b byte) float64 { return float64(int8(b)) }),
	"b1": byTable(func(b byte) float64 { return float64(min(b, 1)) }),
	"f2": func(out []float64, raw []byte) {
		for i, v := range viewAs[uint16](raw) {
			out[i] = HalfToFloat(v)
		}
	},
}

// byTable looks each byte up, which is faster than converting it.
func byTable(number func(byte) float64) func(out []float64, raw []byte) {
	var table [256]float64
	for i := range table {
		table[i] = number(byte(i))
	}
	return func(out []float64, raw []byte) {
		out = out[:len(raw)]
		for i, b := range raw {
			out[i] = table[b]
		}
	}
}

func convert[T uint16 | uint32 | uint64 | int16 | int32 | int64 | float32](out []float64, raw []byte) {
	elements := viewAs[T](raw)
	out = out[:len(elements)]
	for i, v := range elements {
		out[i] = float64(v)
	}
}

// viewAs shares the memory of a slice of numbers, which must be aligned for To.
func viewAs[To, From any](s []From) []To {
	var to To
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), uintptr(len(s))*unsafe.Sizeof(s[0])/unsafe.Sizeof(to))
}

// longIntegers collects the integers of an array that float64 may round.
type longIntegers struct {
	signed bool
	bits   []uint64
}

// note takes some of an array's count elements, as numbers and as they were stored.
func (l *longIntegers) note(numbers []float64, raw []byte, count int) (err error) {
	for i, bits := range viewAs[uint64](raw) {
		if math.Abs(numbers[i]) >= 1<<53 {
			l.bits = append(l.bits, bits)
		}
	}
	if len(l.bits) > 0 {
		l.bits, err = makeRoom(l.bits, count)
	}
	return err
}

// check refuses two that round to one number, since they may be identifiers.
func (l *longIntegers) check() error {
	if l == nil {
		return nil
	}
	slices.Sort(l.bits)
	for i := 1; i < len(l.bits); i++ {
		a, b := l.bits[i-1], l.bits[i]
		if a != b && l.signed && float64(int64(a)) == float64(int64(b)) {
			return errTooLong(int64(a), int64(b))
		} else if a != b && !l.signed && float64(a) == float64(b) {
			return errTooLong(a, b)
		}
	}
	return nil
}

func errTooLong(a, b any) error {
	return fmt.Errorf("%d and %d are too long to tell apart as float64: number identifiers from 0, as numpy.unique's return_inverse does, or save quantities as floats", a, b)
}

// HalfToFloat reads a float16.
func HalfToFloat(bits uint16) float64 {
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
