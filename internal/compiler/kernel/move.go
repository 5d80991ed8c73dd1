package kernel

// Move prepares a copy between two views of any strides, which do not overlap.
func (isa *ISA) Move(out, a Matrix, rows, cols int) Call {
	if cols < min(rows, 3) { // so that the inner loop is the long one
		out, a, rows, cols = out.transposed(), a.transposed(), cols, rows
	}
	if out.ColStride == 1 && a.ColStride == 1 {
		move := isa.mover(out.RowStride, a.RowStride, rows, cols)
		return func() { move(out.Data, a.Data) }
	}
	return func() {
		for i := range rows {
			moveStrided(out.Data[i*out.RowStride:][:(cols-1)*out.ColStride+1], out.ColStride, a.Data[i*a.RowStride:], a.ColStride)
		}
	}
}

// mover prepares a copy of contiguous rows with those strides, wherever they start.
func (isa *ISA) mover(outStride, stride, rows, cols int) func(out, a []float64) {
	if isa.width == 0 {
		return func(out, a []float64) {
			for i := range rows {
				copy(out[i*outStride:][:cols], a[i*stride:])
			}
		}
	}
	args, run := mapArgs{grid: isa.emptyGrid(outStride, rows, cols), a: operand{stride: stride * word, contiguous: 1}}, isa.move
	outSize, size := (rows-1)*outStride+cols, (rows-1)*stride+cols
	return func(out, a []float64) {
		_, _ = out[outSize-1], a[size-1]
		args.out, args.a.data = &out[0], &a[0]
		run(&args)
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
