package prim

import (
	"fmt"
	"math"
)

// Window slides over the last two axes of images.
type Window struct{ Rows, Cols Span }

func (w *Window) String() string { return fmt.Sprint(w.Rows, w.Cols) }

// Span is a window along one axis. Its Size taps lie Dilation apart, it moves
// by Stride, and the axis is padded by Before and After.
type Span struct{ Size, Stride, Dilation, Before, After int }

// At is the element under a tap of the window at a position. It may lie in the padding.
func (s *Span) At(position, tap int) int { return position*s.Stride + tap*s.Dilation - s.Before }

// Positions counts the window's positions on an axis of n elements.
func (s *Span) Positions(n int) int { return (n+s.Before+s.After-s.extent())/s.Stride + 1 }

func (s *Span) extent() int { return (s.Size-1)*s.Dilation + 1 }

// Taps returns the range of taps that lie on the axis, at a position.
func (s *Span) Taps(position, n int) (first, end int) {
	return Within(s.At(position, 0), s.Dilation, s.Size, n)
}

// Within returns the range of i below count for which 0 ≤ start + i·step < n.
func Within(start, step, count, n int) (first, end int) {
	if start >= 0 && start+(count-1)*step < n { // spares two divisions
		return 0, count
	}
	end = min(count, max(n-start+step-1, 0)/step)
	return min(max(step-1-start, 0)/step, end), end
}

func (s *Span) check(n int) error {
	switch {
	case min(s.Size, s.Stride, s.Dilation) < 1 || min(s.Before, s.After) < 0 || max(s.Size, s.Stride, s.Dilation, s.Before, s.After) > 1<<30:
		return fmt.Errorf("size %d, stride %d and dilation %d must be from 1 to 2^30, and padding %d from 0", s.Size, s.Stride, s.Dilation, s.Before)
	case s.extent() > n+s.Before+s.After:
		return fmt.Errorf("shape mismatch: the window spans %d elements, and the padded axis has only %d", s.extent(), n+s.Before+s.After)
	}
	return nil
}

// over gives the shape of a result with one element for each position and channel.
func (w *Window) over(images Shape, channels int) (Shape, error) {
	for i, s := range [...]*Span{&w.Rows, &w.Cols} {
		if err := s.check(images[2+i]); err != nil {
			return nil, err
		}
	}
	return Shape{images[0], channels, w.Rows.Positions(images[2]), w.Cols.Positions(images[3])}, nil
}

// Convolve takes filters in PyTorch's order: (channels out, channels in, rows, columns).
func (g Algebra[T]) Convolve(images, filters T, w Window) T {
	return g.Apply(Op{Kind: Conv, Window: &w}, images, g.Transpose(filters, 2, 1, 3, 0))
}

// MaxPool takes the largest element of each window.
func (g Algebra[T]) MaxPool(images T, w Window) T {
	return g.Apply(Op{Kind: MaxPool, Window: &w}, images, images)
}

// MeanPool averages each window, as a convolution of each channel alone with a constant filter.
func (g Algebra[T]) MeanPool(images T, w Window) T {
	shape := g.Shape(images)
	pooled, err := w.over(shape, shape[1])
	if err != nil {
		panic(fmt.Errorf("meanpool: %w", err))
	}
	planes := g.Reshape(images, Shape{shape[0] * shape[1], 1, shape[2], shape[3]})
	filter := g.Broadcast(g.Scalar(1/float64(w.Rows.Size*w.Cols.Size)), Shape{1, 1, w.Rows.Size, w.Cols.Size})
	return g.Reshape(g.Convolve(planes, filter, w), pooled)
}

func convShape(op Op, args []Shape) (Shape, error) {
	images, filters := args[0], args[1]
	if images[1] != filters[1] {
		return nil, fmt.Errorf("shape mismatch: the input has %d channels on axis 1, and the filters take %d", images[1], filters[1])
	}
	return op.Window.over(images, filters[3])
}

func filtersShape(op Op, args []Shape) (Shape, error) {
	return Shape{op.Window.Rows.Size, args[0][1], op.Window.Cols.Size, args[1][1]}, nil
}

// ConvRoles names the result and the operands of one of the three convolution kinds.
// Each is a derivative of the one sum Σ result·filters·images.
func ConvRoles[T any](kind Kind, out, a, b T) (images, filters, result T) {
	switch kind {
	case ConvImages:
		return out, b, a
	case ConvFilters:
		return a, out, b
	}
	return a, b, out
}

// convRule builds the wanted member of the three from the other two, with d in the place of out.
func convRule(wanted Kind) rule {
	return func(g pullback) node {
		images, filters, result := ConvRoles(g.op.Kind, g.d, g.a, g.b)
		op := Op{Kind: wanted, Window: g.op.Window}
		switch wanted {
		case ConvImages:
			op.Dims = g.Shape(images)
			return g.Apply(op, result, filters)
		case ConvFilters:
			return g.Apply(op, images, result)
		}
		return g.Apply(op, images, filters)
	}
}

func convValue(op *Op, out Tensor, args []Tensor) error {
	clear(out.Data)
	images, filters, result := ConvRoles(op.Kind, out, args[0], args[1])
	rows, cols := op.Window.Rows, op.Window.Cols
	channels, height, width := images.Shape[1], images.Shape[2], images.Shape[3]
	outs, down, across := result.Shape[1], result.Shape[2], result.Shape[3]
	for r := range result.Data {
		image, filter, y, x := r/(outs*down*across), r/(down*across)%outs, r/across%down, r%across
		top, bottom := rows.Taps(y, height)
		left, right := cols.Taps(x, width)
		for c := range channels {
			for i := top; i < bottom; i++ {
				for j := left; j < right; j++ {
					pixel := &images.Data[((image*channels+c)*height+rows.At(y, i))*width+cols.At(x, j)]
					weight := &filters.Data[((i*channels+c)*cols.Size+j)*outs+filter]
					sum, a, b := &result.Data[r], pixel, weight
					switch op.Kind {
					case ConvImages:
						sum, a = a, sum
					case ConvFilters:
						sum, b = b, sum
					}
					*sum += *a * *b
				}
			}
		}
	}
	return nil
}

func poolShape(op Op, args []Shape) (Shape, error) {
	shape, err := op.Window.over(args[0], args[0][1])
	if err != nil {
		return nil, err
	}
	for i, s := range [...]*Span{&op.Window.Rows, &op.Window.Cols} {
		for position := range shape[2+i] {
			if first, end := s.Taps(position, args[0][2+i]); first == end {
				return nil, fmt.Errorf("with padding %d, a window of size %d holds only padding: pad less", max(s.Before, s.After), s.Size)
			}
		}
	}
	return shape, nil
}

// poolValue serves MaxPool and MaxUnpool. Of equal elements the first wins, and a NaN beats all.
func poolValue(op *Op, out Tensor, args []Tensor) error {
	pooled, whole, keys := out, args[0], args[1].Data
	if op.Kind == MaxUnpool {
		pooled, whole = whole, pooled
		clear(out.Data)
	}
	rows, cols, height, width := &op.Window.Rows, &op.Window.Cols, whole.Shape[2], whole.Shape[3]
	rowStep, colStep, next := rows.Dilation*width, cols.Dilation, 0
	for plane := 0; plane < len(keys); plane += height * width {
		for y := range pooled.Shape[2] {
			top, bottom := rows.Taps(y, height)
			for x := range pooled.Shape[3] {
				left, right := cols.Taps(x, width)
				best := largest(keys, plane+rows.At(y, top)*width+cols.At(x, left), bottom-top, rowStep, right-left, colStep)
				if op.Kind == MaxPool {
					pooled.Data[next] = whole.Data[best]
				} else {
					whole.Data[best] += pooled.Data[next]
				}
				next++
			}
		}
	}
	return nil
}

// largest searches a grid of keys. It compares integers in the order of the
// numbers, which needs no branch: on real data one would be unpredictable.
func largest(keys []float64, corner, rows, rowStep, cols, colStep int) (best int) {
	most := int64(math.MinInt64)
	for i := range rows {
		for j := range cols {
			at := corner + i*rowStep + j*colStep
			if math.IsNaN(keys[at]) {
				best, most = at, math.MaxInt64
			}
			bits := int64(math.Float64bits(keys[at]))
			sign := bits >> 63
			if rank := (bits&math.MaxInt64 ^ sign) - sign; rank > most {
				best, most = at, rank
			}
		}
	}
	return best
}
