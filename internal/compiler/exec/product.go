package exec

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// operand is a matrix in each lane, or a stack of them.
type operand struct {
	kernel.Matrix
	laneStride, stackStride int
}

func newOperand(buffer Buffer, shape prim.Shape, transposed bool) operand {
	rows, cols := prim.MatrixSize(shape.Padded(max(2, len(shape))), false)
	o := operand{kernel.Dense(buffer.Data, cols), buffer.Stride, rows * cols}
	if o.RowStride = max(cols, buffer.RowStride); rows == 1 {
		o.RowStride = 0
	}
	if transposed {
		o.RowStride, o.ColStride = o.ColStride, o.RowStride
	}
	return o
}

// WorthPadding reports whether the rows of an input would share a few cache sets, and only products among the nodes read it.
func WorthPadding(input *ir.Node, nodes []*ir.Node) bool {
	const ways, numbers = 8, 128
	return len(input.Shape) == 2 && input.Shape[0] >= ways && input.Shape[1]%numbers == 0 && !slices.ContainsFunc(nodes, func(n *ir.Node) bool {
		return slices.Contains(n.Args, input) && n.Form != ir.Gemm && (!n.Is(prim.MatMul) || n.Op.TransA && n.Op.TransB)
	})
}

func (p *planner) operand(n *ir.Node, transposed bool) operand {
	return newOperand(p.buffer(n), n.Shape, transposed)
}

// tiling calls prepare for each kernel call that a product of m rows needs,
// with the rows in that call and the way to find each operand's matrix. If the
// lanes share the right-hand operands, and their other rows follow each other
// evenly, all lanes are one call.
func (p *planner) tiling(n *ir.Node, byRow, shared []operand, prepare func(rows int, at func(operand) kernel.Matrix) kernel.Call) kernel.Call {
	m, cols := prim.MatrixSize(n.Shape, false)
	stack := n.Size() / (m * cols)
	together := stack == 1
	for _, o := range shared {
		together = together && o.laneStride == 0
	}
	for _, o := range byRow {
		together = together && (m == 1 || o.laneStride == m*o.RowStride)
	}
	if together {
		return prepare(m*p.lanes(n), func(o operand) kernel.Matrix {
			if m == 1 && o.laneStride > 0 {
				o.RowStride = o.laneStride
			}
			return o.Matrix
		})
	}
	return p.eachLane(n, func(lane int) kernel.Call {
		calls := make([]kernel.Call, stack)
		for s := range calls {
			calls[s] = prepare(m, func(o operand) kernel.Matrix {
				o.Data = o.Data[lane*o.laneStride+s*o.stackStride:]
				return o.Matrix
			})
		}
		return kernel.Sequence(calls)
	})
}

func (p *planner) lowerProduct(n *ir.Node, out Buffer) kernel.Call {
	switch {
	case !n.Op.TransB:
		return p.lowerGemm(n, out)
	case !n.Op.TransA:
		return p.lowerDots(n, out)
	}
	return nil
}

func (p *planner) lowerDots(n *ir.Node, buffer Buffer) kernel.Call {
	out, a, b := newOperand(buffer, n.Shape, false), p.operand(n.Args[0], false), p.operand(n.Args[1], false)
	cols, depth := prim.MatrixSize(n.Args[1].Shape, false)
	if size := n.Size(); size > 1 && n.Shape[len(n.Shape)-2:].Size() == 1 { // a stack of single numbers
		return p.eachLane(n, func(lane int) kernel.Call {
			return p.config.ISA.RowDots(buffer.Lane(lane, size), p.lane(n.Args[0], lane), p.lane(n.Args[1], lane), depth)
		})
	}
	if size := p.lanes(n) * depth; n.Size() == 1 && p.lanes(n) > 1 && a.laneStride == depth && b.laneStride == depth && buffer.Stride == 1 {
		return p.config.ISA.RowDots(buffer.Data[:p.lanes(n)], a.Data[:size], b.Data[:size], depth) // one number in each lane
	}
	return p.tiling(n, []operand{out, a}, []operand{b}, func(rows int, at func(operand) kernel.Matrix) kernel.Call {
		if p.shortFor(n).Dots(at(out), rows, cols, depth, at(a), at(b)) {
			return inShort
		}
		return p.config.ISA.Dots(at(out), rows, cols, depth, at(a), at(b))
	})
}

func (p *planner) lowerGemm(n *ir.Node, buffer Buffer) kernel.Call {
	products, addends, transA := [][]*ir.Node{n.Args}, [][]*ir.Node(nil), []bool{n.Op.TransA}
	if n.Form == ir.Gemm {
		products, addends = n.Operands()
		transA = n.TransA
	}
	// Each pair has one operand that follows the result's rows, and one that does not.
	var byRow, shared []operand
	for i, pair := range products {
		a := p.operand(pair[0], transA[i])
		if rows, _ := prim.MatrixSize(pair[0].Shape, transA[i]); rows == 1 {
			a.RowStride, a.ColStride = 0, 1
		}
		byRow, shared = append(byRow, a), append(shared, p.operand(pair[1], false))
	}
	for _, pair := range addends {
		byRow, shared = append(byRow, p.operand(pair[1], false)), append(shared, p.operand(pair[0], false))
	}
	out := newOperand(buffer, n.Shape, false)

	var refresh []kernel.Call
	if len(products) == 1 && !transA[0] && p.keepsPadded(n, products[0][1]) {
		refresh = append(refresh, p.padOnce(products[0][1], &shared[0]))
	}

	return kernel.Sequence(append(refresh, p.tiling(n, append(byRow, out), shared, func(rows int, at func(operand) kernel.Matrix) kernel.Call {
		var terms []kernel.Product
		var scaled []kernel.Addend
		for i := range byRow {
			if i < len(products) {
				depth, _ := prim.MatrixSize(products[i][1].Shape, false)
				terms = append(terms, kernel.Product{A: at(byRow[i]), B: at(shared[i]), Depth: depth})
			} else {
				scaled = append(scaled, kernel.Addend{Scale: &at(shared[i]).Data[0], M: at(byRow[i])})
			}
		}
		if n.Is(prim.MatMul) && n.Op.TransA && n.Args[0] == n.Args[1] && rows >= 2*gramStrip {
			return p.gram(n, at(out), rows, terms)
		}
		return p.gemm(n, at(out), rows, n.Shape[len(n.Shape)-1], terms, scaled, refresh == nil)
	})))
}

// keepsPadded reports whether a product has so few rows that packing its right operand b would
// take a good part of its time, and b changes less often than the product is computed.
func (m *Machine) keepsPadded(n, b *ir.Node) bool {
	const mostRows = 64
	if len(n.Shape) != 2 || len(b.Shape) != 2 || b.PerContext || b.Stage >= n.Stage || m.values[n].half != neither {
		return false
	}
	rows := m.lanes(n) * n.Shape[0]
	return rows <= mostRows && kernel.WorthPacking(rows, b.Shape[1], b.Shape[0])
}

// padOnce points an operand at a padded copy of b, which the call makes anew whenever b has changed.
func (p *planner) padOnce(b *ir.Node, o *operand) kernel.Call {
	padded, pad := p.config.ISA.Padded(o.Matrix, b.Shape[0], b.Shape[1])
	m, seen := p.Machine, 0
	o.Matrix = padded
	return func() {
		if seen != m.stamp[b.Stage] {
			seen = m.stamp[b.Stage]
			pad()
		}
	}
}

// gemm cuts a large product into a part for each member of the crew, along the result's longer side.
func (p *planner) gemm(n *ir.Node, out kernel.Matrix, rows, cols int, products []kernel.Product, addends []kernel.Addend, mayPack bool) kernel.Call {
	const rowUnit, colUnit = 6, 32
	isa, depth := p.config.ISA, 0
	for _, product := range products {
		depth += product.Depth
	}
	parts, length, unit := p.parts(n, rows*cols*depth/productsPerPart), cols, colUnit
	if rows >= cols {
		length, unit = rows, rowUnit
	}
	size := ceilDiv(length, parts*unit) * unit
	var tasks []kernel.Call
	for start := 0; start < length; start += size {
		i, j, height, width := 0, start, rows, min(size, length-start)
		if rows >= cols {
			i, j, height, width = start, 0, width, cols
		}
		own := kernel.ProductsFrom(products, i, j)
		if addends := kernel.AddendsFrom(addends, i, j); mayPack && kernel.WorthPacking(height, width, depth) {
			scratch := p.scratchOf(n).take(len(own) * kernel.PackedScratch)
			defer p.scratchOf(n).give(scratch)
			tasks = append(tasks, isa.PackedGemm(out.From(i, j), height, width, own, addends, scratch))
		} else {
			tasks = append(tasks, isa.Gemm(out.From(i, j), height, width, own, addends))
		}
	}
	return p.share(tasks)
}

// gramStrip is the fewest rows in a strip of a symmetric product.
const gramStrip = 24

// gram computes aᵀa in a few strips that start at the diagonal, and copies the rest from those. That changes no bit.
func (p *planner) gram(n *ir.Node, out kernel.Matrix, size int, product []kernel.Product) kernel.Call {
	const mostStrips = 6
	var calls []kernel.Call
	for i, strip := 0, ceilDiv(size, mostStrips*gramStrip)*gramStrip; i < size; i += strip {
		height := min(strip, size-i)
		calls = append(calls, p.gemm(n, out.From(i, i), height, size-i, kernel.ProductsFrom(product, i, i), nil, height > gramStrip))
		if i > 0 {
			above := kernel.Matrix{Data: out.Data[i:], RowStride: 1, ColStride: out.RowStride}
			calls = append(calls, p.config.ISA.Move(out.From(i, 0), above, height, i))
		}
	}
	return kernel.Sequence(calls)
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
