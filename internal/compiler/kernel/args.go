package kernel

// The assembly reads these structures by the offsets in go_asm.h. Strides,
// steps and columns are in bytes.

const word = 8

// tileShape selects a kernel that keeps rows × cols accumulators in registers.
// For gemm, cols counts vectors, the last of which may be masked.
type tileShape struct {
	rows, cols int
	masked     bool
}

// laneMask enables the first lanes of a vector.
type laneMask struct {
	bits  int      // for AVX-512 and NEON
	lanes [4]int64 // for AVX2
}

func firstLanes(n int) laneMask {
	mask := laneMask{bits: 1<<n - 1}
	for i := range min(n, len(mask.lanes)) {
		mask.lanes[i] = -1
	}
	return mask
}

// gemmArgs describes a line of tiles.
type gemmArgs struct {
	out              *float64
	outStride        int
	row, col         int
	rowStep, colStep int
	tiles            int
	products         []gemmProduct
	addends          []gemmAddend
	distant          []gemmAddend // those addends to prefetch while the products are summed
	mask             laneMask
}

type gemmProduct struct {
	a, b             *float64
	aRow, aCol, bRow int
	depth            int
	ahead            int // how far down B to prefetch
}

type gemmAddend struct {
	scale, data *float64
	stride      int
}

// dotsArgs describes a line of tiles.
type dotsArgs struct {
	out, a, b                   *float64
	outStride, aStride, bStride int
	outStep, aStep, bStep       int
	tiles                       int
	vectors                     int // whole vectors in each row; the mask covers the rest
	mask                        laneMask
}

// operand is a matrix whose rows are contiguous, or repeat one number.
type operand struct {
	data       *float64
	stride     int
	contiguous int
}

// grid is the result of an elementwise kernel.
type grid struct {
	out    *float64
	stride int
	// first is the operands' row that goes with out.
	first, rows int
	whole       int // bytes of whole vectors in each row; the mask covers the rest
	mask        laneMask
}

type mapArgs struct {
	grid
	a, b operand
}

// linesArgs has a line for each element of the grid, whose own elements are step apart. softmax may be nil.
type linesArgs struct {
	grid
	a, softmax            *float64
	aStride, step, length int
}

type combineArgs struct {
	grid
	terms []combineTerm
}

// combineTerm is (a·b)·c, or a·c if b has no data.
type combineTerm struct {
	a, b, c operand
}

type mixArgs struct {
	grid
	terms [mostMixed]mixTerm
}

// mixTerm is a matrix with contiguous rows, and a scale for each row.
type mixTerm struct {
	scale       *float64
	scaleStride int
	data        *float64
	stride      int
}

type shortArgs struct {
	sums []shortSum
}

// shortSum adds up terms of whole vectors, or else terms under the mask. With total, it is
// a dot product: it adds up both lists without their scales, and then its lanes.
type shortSum struct {
	out            *float64
	whole, partial []shortTerm
	total          int
	mask           laneMask
}

// shortTerm is ((scale·otherScale)·a)·b, for two numbers and two vectors.
type shortTerm struct {
	scale, otherScale, a, b *float64
}

// winnersArgs describes the windows over four planes, whose pixels are interleaved.
type winnersArgs struct {
	out     *int
	keys    *float64
	windows []window
	// rowStep and colStep lead from one tap to the next.
	rowStep, colStep int
}

// window is the taps of one position that miss the padding. Its corner is the offset of the first.
type window struct{ corner, rows, cols int }
