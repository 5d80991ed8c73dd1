package prim

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Shape is the size of each axis. It is empty for a scalar, and never modified.
type Shape []int

// Size counts the elements.
func (s Shape) Size() int {
	size := 1
	for _, n := range s {
		size *= n
	}
	return size
}

// Equal tells (3) from (3,1), which gorgonia's comparison does not.
func (s Shape) Equal(other Shape) bool { return slices.Equal(s, other) }

// With returns s with one axis resized.
func (s Shape) With(axis, size int) Shape {
	resized := slices.Clone(s)
	resized[axis] = size
	return resized
}

// Without returns s with one axis removed.
func (s Shape) Without(axis int) Shape { return slices.Concat(s[:axis], s[axis+1:]) }

// Padded returns s with leading axes of size 1, up to the rank.
func (s Shape) Padded(rank int) Shape {
	return append(slices.Repeat(Shape{1}, rank-len(s)), s...)
}

// Split views s as three axes: those before axis, axis itself, and those after.
func (s Shape) Split(axis int) (outer, n, inner int) {
	return s[:axis].Size(), s[axis], s[axis+1:].Size()
}

// Axis checks an axis of s, counting a negative one from the end.
func (s Shape) Axis(axis int) (int, error) {
	if axis < -len(s) || axis >= len(s) {
		return 0, fmt.Errorf("shape %v has no axis %d", s, axis)
	}
	return (axis + len(s)) % len(s), nil
}

// Check refuses axes that are empty or negative, and sizes that no machine holds.
func (s Shape) Check() error { return s.check(mostElements) }

const mostElements = 1 << 32

func (s Shape) check(most float64) error {
	size := 1.0
	for _, n := range s {
		if n < 1 {
			return fmt.Errorf("shape %v has an axis of size %d, and each must be at least 1", s, n)
		}
		size *= float64(n)
	}
	if size > most {
		return fmt.Errorf("shape %v has %.3g elements, and the limit is 2^32", s, size)
	}
	return nil
}

func (s Shape) String() string {
	sizes := make([]string, len(s))
	for i, n := range s {
		sizes[i] = strconv.Itoa(n)
	}
	return "(" + strings.Join(sizes, ",") + ")"
}

// BroadcastsTo reports whether repeating s along new leading axes and axes of size 1 gives the other.
func (s Shape) BroadcastsTo(other Shape) bool {
	return len(s) <= len(other) && slices.EqualFunc(s, other[len(other)-len(s):], func(n, m int) bool { return n == m || n == 1 })
}

// BroadcastShapes applies NumPy's rule.
func BroadcastShapes(a, b Shape) (Shape, error) {
	if b.BroadcastsTo(a) {
		return slices.Clip(a), nil
	}
	if a.BroadcastsTo(b) {
		return slices.Clip(b), nil
	}
	rank := max(len(a), len(b))
	out := a.Padded(rank)
	for i, n := range b.Padded(rank) {
		if n != out[i] && n != 1 && out[i] != 1 {
			return nil, fmt.Errorf("shape mismatch: %v and %v do not broadcast", a, b)
		}
		out[i] = max(out[i], n)
	}
	return out, nil
}
