package lift

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

const (
	// narrow is the most variables in a sum that is left as it is: a variable and a row of its own would cost as much.
	narrow = 8
	// worthSpreading is the factor by which a new variable must thin a Jacobian.
	worthSpreading = 4
)

// widths estimates how many variables an element of each node holds.
type widths struct {
	of map[*ir.Node]float64
	// all counts the variables.
	all float64
}

func (p *Program) newWidths() *widths {
	w := &widths{of: map[*ir.Node]float64{}}
	for _, v := range p.Variables {
		w.addVariable(v)
	}
	return w
}

func (w *widths) addVariable(v *ir.Node) { w.of[v], w.all = 1, w.all+float64(v.Size()) }

// add needs the widths of n's arguments.
func (w *widths) add(n *ir.Node) {
	sum := 0.0
	for i, arg := range n.Args {
		if w.of[arg] > 0 {
			sum += reads(n, i) * w.of[arg]
		}
	}
	if sum > 0 {
		w.of[n] = min(sum, w.all)
	}
}

// reads is how many elements of an operand go into one of the result, on average.
func reads(n *ir.Node, i int) float64 {
	ratio := float64(n.Args[i].Size()) / float64(n.Size())
	switch {
	case n.Elementwise(), n.Is(prim.Custom, prim.Probability, prim.StopGradient, prim.Kink, prim.Reshape, prim.Broadcast, prim.Transpose, prim.Slice, prim.Gather):
		return 1
	case n.Is(prim.Sum, prim.Max, prim.LogSumExp, prim.Scatter, prim.Unslice, prim.Concat):
		return ratio
	case n.Is(prim.Softmax, prim.LogSoftmax, prim.Cumsum):
		return float64(n.Shape[n.Op.Axis])
	case n.Is(prim.SparseProduct):
		m := n.Op.Sparse.Matrix(n.Op.TransA)
		return float64(len(m.Index)+1) / float64(m.Rows())
	case n.Is(prim.RowsProduct):
		return (n.Op.Sparse.Matrix(false).EntriesPerRow()*float64(n.Args[1].Size()) + 1) / float64(n.Shape[0])
	case n.Is(prim.MatMul):
		_, depth := prim.MatrixSize(n.Args[0].Shape, n.Op.TransA)
		return float64(depth) * density(n.Args[1-i])
	}
	return float64(n.Args[i].Size())
}

func density(n *ir.Node) float64 {
	entries := 1
	for _, v := range n.Data {
		if v != 0 {
			entries++
		}
	}
	if n.Form != ir.Constant {
		return 1
	}
	return float64(entries) / float64(n.Size()+1)
}

// variableFor adds one that equals an affine node. A running sum is tied to its last element, and not to all before it.
func (p *Program) variableFor(n *ir.Node) *ir.Node {
	v := p.newVariable(n)
	if !n.Is(prim.Cumsum) {
		p.require(Zero, do(prim.Sub, n, v))
		return v
	}
	axis, length, from := n.Op.Axis, n.Shape[n.Op.Axis], 0
	if n.Op.Reverse {
		from = 1
	}
	last := build.Apply(prim.Op{Kind: prim.Unslice, Axis: axis, Start: 1 - from, Step: 1, Length: length}, build.Slice(v, axis, from, length-1))
	p.require(Zero, do(prim.Sub, do(prim.Add, last, n.Args[0]), v))
	return v
}

// liftSpreadSums gives variables to running sums, and to wide sums that many elements read, as in y − mean(y).
func (p *Program) liftSpreadSums() {
	w, degrees, lifted := p.newWidths(), p.degrees(), map[*ir.Node]*ir.Node{}
	variableFor := func(n *ir.Node) *ir.Node {
		if lifted[n] == nil {
			lifted[n] = p.variableFor(n)
			w.addVariable(lifted[n])
		}
		return lifted[n]
	}
	p.rewrite(func(old, n *ir.Node) *ir.Node {
		if n.Is(prim.Cumsum) && degrees[old] == 1 && n.Shape[n.Op.Axis] > narrow {
			return variableFor(n)
		}
		for i, arg := range n.Args {
			if width := w.of[arg]; width > narrow && degrees[old.Args[i]] == 1 {
				size, read := float64(n.Size()), reads(n, i)
				if size*min(read*width, w.all) > worthSpreading*(size*read+float64(arg.Size())*width) {
					args := slices.Clone(n.Args)
					args[i] = variableFor(arg)
					n = n.With(args...)
				}
			}
		}
		w.add(n)
		return n
	})
}

// liftSquaredSums gives variables to the wide sums under a curved op, whose Hessian would couple
// all that they hold: a road's total flow, or the residuals of a wide regression.
func (p *Program) liftSquaredSums() {
	w, degrees, order := p.newWidths(), p.degrees(), ir.Sort(p.Roots()...)
	for _, n := range order {
		w.add(n)
	}
	squared, chosen := map[*ir.Node]bool{}, map[*ir.Node]bool{}
	for _, n := range slices.Backward(order) {
		if w.of[n] == 0 || n.Form == ir.Input {
			continue
		}
		widens := !slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return w.of[arg] >= w.of[n] })
		if chosen[n] = squared[n] && degrees[n] == 1 && widens && w.of[n] > narrow; chosen[n] {
			continue
		}
		if squared[n] || w.couplesMany(n) {
			for _, arg := range n.Args {
				squared[arg] = true
			}
		}
	}
	p.rewrite(func(old, n *ir.Node) *ir.Node {
		if chosen[old] {
			return p.variableFor(n)
		}
		return n
	})
}

// couplesMany reports whether an op is curved, and has more entries in its Hessian than its operands have in their Jacobians.
func (w *widths) couplesMany(n *ir.Node) bool {
	if n.LinearIn(func(i int) bool { return w.of[n.Args[i]] > 0 }) {
		return false
	}
	a, b := n.Args[0], n.Args[min(1, len(n.Args)-1)]
	if w.of[b] == 0 {
		b = a
	} else if w.of[a] == 0 {
		a = b
	}
	size := float64(max(a.Size(), b.Size()))
	return min(w.of[a], w.of[b]) > narrow && min(size*w.of[a]*w.of[b], w.all*w.all) > size*(w.of[a]+w.of[b])
}
