package kernel

import "github.com/csbo/csbo/internal/compiler/prim"

// softplus composes max(a, 0) + log(1 + e), for e = exp(−|a|), from the vector kernels. With u = 1 + e
// as it rounds, log(1 + e) is log u + (1 − u + e). It works on blocks that stay in the first-level cache.
func (isa *ISA) softplus(out Matrix, rows, cols int, a Matrix) Call {
	const block = 1024
	width := min(cols, block)
	height := min(rows, block/width)
	temporary := func() Matrix { return Dense(Alloc(height*width), width) }
	if isa.row != nil { // Only one row is computed at a time, so all share their temporaries.
		height, temporary = rows, func() Matrix { return Dense(Alloc(width), 0) }
	}
	e, u, log := temporary(), temporary(), temporary()
	plus, minus := Matrix{Data: []float64{1}}, Matrix{Data: []float64{-1}}
	var calls []Call
	for i := 0; i < rows; i += height {
		for j := 0; j < cols; j += width {
			m, n, a, out := min(height, rows-i), min(width, cols-j), a.From(i, j), out.From(i, j)
			calls = append(calls,
				isa.Map(prim.Abs, e, m, n, a, a),
				isa.Combine(e, m, n, [][]Matrix{{minus, e}}),
				isa.Map(prim.Exp, e, m, n, e, e),
				isa.Combine(u, m, n, [][]Matrix{{e}, {plus}}),
				isa.Map(prim.Log, log, m, n, u, u),
				isa.Combine(u, m, n, [][]Matrix{{minus, u}, {plus}}),
				isa.Combine(e, m, n, [][]Matrix{{u}, {e}}),
				isa.Map(prim.ReLU, u, m, n, a, a),
				isa.Combine(out, m, n, [][]Matrix{{e}, {log}, {u}}))
		}
	}
	return Sequence(calls)
}
