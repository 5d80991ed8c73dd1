package passes

import (
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

const (
	// partSize is how many numbers a part should hold, for a few parts to fit in the second cache.
	partSize = 1 << 15
	// splitFrom is the size of the smallest batch of images that is split.
	splitFrom = 4 * partSize
	// mostParts and mostNodes bound the time that a split program takes to compile.
	mostParts, mostNodes = 128, 1 << 16
)

// split cuts a large batch of images into parts, from each convolution on and
// for as long as ops treat the images apart. One part then passes through
// several layers while it is in the cache, and not each layer through memory.
func split(p ir.Program) ir.Program {
	order := ir.Sort(p.Roots()...)
	s := splitter{counts: map[*ir.Node]int{}}
	largest := map[int]int{} // for each number of images, so that a network's layers are cut alike
	for _, n := range order {
		if images, size := batchOf(n); size >= splitFrom {
			largest[images] = max(largest[images], size)
		}
	}
	if len(largest) == 0 {
		return p
	}
	for _, n := range order {
		count := 0
		for i, arg := range n.Args {
			if followsRows(n, i) && !arg.Is(prim.ConvFilters) {
				count = max(count, s.counts[arg])
			}
		}
		if images, size := batchOf(n); size >= splitFrom && count == 0 {
			count = partCount(images, largest[images], min(mostParts, mostNodes/len(order)))
		} else if 0 < size && size < partSize { // a small convolution runs whole
			continue
		}
		if count > 1 && divisible(n, count) {
			s.counts[n] = count
		}
	}
	s.parts, s.whole = map[*ir.Node][]*ir.Node{}, ir.Memoize(func(_ ir.Mapping, n *ir.Node) *ir.Node { return s.join(n) })
	return p.Map(s.whole)
}

// batchOf gives a convolution's number of images and its largest batch's size, or else zeros.
func batchOf(n *ir.Node) (count, size int) {
	if !n.Is(prim.Conv, prim.ConvImages, prim.ConvFilters) {
		return 0, 0
	}
	images, _, result := prim.ConvRoles(n.Op.Kind, n, n.Args[0], n.Args[1])
	return images.Shape[0], max(images.Size(), result.Size())
}

// partCount is the first divisor of the images' number that gives small parts, or else the last up to most.
func partCount(images, size, most int) int {
	count := 1
	for next := 2; next <= most && size/count > partSize; next++ {
		if images%next == 0 {
			count = next
		}
	}
	return count
}

// followsRows reports whether a part of n, along the first axis, needs only that part of argument i.
func followsRows(n *ir.Node, i int) bool {
	arg := n.Args[i].Shape
	switch {
	case len(n.Shape) == 0 || len(arg) == 0:
		return false
	case n.Elementwise(), n.Is(prim.Broadcast, prim.Custom, prim.StopGradient, prim.Kink):
		return len(arg) == len(n.Shape) && arg[0] == n.Shape[0]
	case n.Is(prim.Conv, prim.ConvImages):
		return i == 0
	case n.Is(prim.Sum, prim.Max, prim.Concat, prim.Slice, prim.Unslice):
		return n.Op.Axis > 0
	}
	return n.Is(prim.Reshape, prim.ConvFilters, prim.MaxPool, prim.MaxUnpool)
}

func divisible(n *ir.Node, count int) bool {
	for i, arg := range n.Args {
		if followsRows(n, i) && arg.Shape[0]%count != 0 {
			return false
		}
	}
	return n.Is(prim.ConvFilters) || n.Shape[0]%count == 0
}

type splitter struct {
	counts map[*ir.Node]int
	parts  map[*ir.Node][]*ir.Node
	whole  ir.Mapping
}

// join builds all of n. The parts of a gradient in filters are terms of it.
func (s *splitter) join(n *ir.Node) *ir.Node {
	switch {
	case s.counts[n] == 0:
		return s.whole.Under(n)
	case n.Is(prim.ConvFilters):
		return pairwiseSum(s.cut(n))
	}
	return build.Along(prim.Concat, 0, s.cut(n)...)
}

// cut builds the parts of a node that is split.
func (s *splitter) cut(n *ir.Node) []*ir.Node {
	if s.parts[n] != nil {
		return s.parts[n]
	}
	count, op := s.counts[n], n.Op
	if op.Dims != nil {
		op.Dims = n.Shape.With(0, n.Shape[0]/count)
	}
	parts := make([]*ir.Node, count)
	for part := range parts {
		args := make([]*ir.Node, len(n.Args))
		for i, arg := range n.Args {
			switch {
			case !followsRows(n, i):
				args[i] = s.whole(arg)
			case s.counts[arg] == count && !arg.Is(prim.ConvFilters):
				args[i] = s.cut(arg)[part]
			default:
				rows := arg.Shape[0] / count
				args[i] = build.Slice(s.whole(arg), 0, part*rows, rows)
			}
		}
		parts[part] = build.Apply(op, args...)
	}
	s.parts[n] = parts
	return parts
}

// pairwiseSum keeps few terms waiting in memory.
func pairwiseSum(terms []*ir.Node) *ir.Node {
	if len(terms) == 1 {
		return terms[0]
	}
	return build.Do(prim.Add, pairwiseSum(terms[:len(terms)/2]), pairwiseSum(terms[len(terms)/2:]))
}
