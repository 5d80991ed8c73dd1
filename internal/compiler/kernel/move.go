package kernel

// Move prepares a copy between two views of any strides, which do not overlap.
func (isa *ISA) Move(out, a Matrix, rows, cols int) Call {
	if cols < min(rows, 3) { // so that the inner loop is the long one
		out, a, rows, cols = out.transposed(), a.transposed(), cols, rows
	}
	contiguous := out.ColStride == 1 && a.ColStride == 1
	if contiguous && isa.width > 0 {
		args, run := mapArgs{grid: isa.grid(out, rows, cols), a: a.operand(rows, cols)}, isa.move
		return func() { run(&args) }
	}
	return func() {
		for i := range rows {
			to, from := out.Data[i*out.RowStride:], a.Data[i*a.RowStride:]
			if contiguous {
				copy(to[:cols], from)
			} else {
				moveStrided(to[:(cols-1)*out.ColStride+1], out.ColStride, from, a.ColStride)
			}
		}
	}
}

// moveStrided is not inlined, so that its loop has the registers to itself.
//
//go:noinline
func moveStrided(to []float64, toStep int, from []float64, fromStep int) {
	for i, j := uint(0), 0; i < uint(len(to)); i, j = i+uint(toStep), j+fromStep {
		to[i] = from[j]
	}
}

func (m Matrix) transposed() Matrix { return Matrix{m.Data, m.ColStride, m.RowStride} }
