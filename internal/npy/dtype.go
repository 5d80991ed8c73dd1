package npy

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
)

// decoder returns nil for a type that is not a real number.
func decoder(dtype string, order binary.ByteOrder) func([]byte) float64 {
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
		"f2": func(b []byte) float64 { return HalfToFloat(order.Uint16(b)) },
		"f4": func(b []byte) float64 { return float64(math.Float32frombits(order.Uint32(b))) },
		"f8": func(b []byte) float64 { return math.Float64frombits(order.Uint64(b)) },
	}[dtype]
}

// longIntegers collects the integers of an array that float64 may round.
type longIntegers struct {
	order  binary.ByteOrder
	signed bool
	bits   []uint64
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
