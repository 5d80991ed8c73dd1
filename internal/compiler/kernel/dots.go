package kernel

const dotsCols = 5

// Dots prepares out = a·bᵀ: each element is the dot product of one of a's m
// rows and one of b's n rows. All three have contiguous rows.
func (isa *ISA) Dots(out Matrix, m, n, depth int, a, b Matrix) Call {
	if isa.width == 0 {
		return dotsGo(out, m, n, depth, a, b)
	}
	tallest := 1
	for isa.dots[tileShape{rows: tallest + 1, cols: min(n, dotsCols)}] != nil {
		tallest++
	}
	var calls []Call
	for _, rows := range tile(m, tallest) {
		for _, cols := range tile(n, dotsCols) {
			run := isa.dots[tileShape{rows: rows.size, cols: cols.size}]
			for _, l := range lines(rows, cols) {
				args := dotsArgs{
					out: out.From(l.row, l.col).pointer(m-l.row, n-l.col), outStride: out.RowStride * word,
					a: a.From(l.row, 0).pointer(m-l.row, depth), aStride: a.RowStride * word,
					b: b.From(l.col, 0).pointer(n-l.col, depth), bStride: b.RowStride * word,
					outStep: (l.rowStep*out.RowStride + l.colStep) * word,
					aStep:   l.rowStep * a.RowStride * word,
					bStep:   l.colStep * b.RowStride * word,
					tiles:   l.tiles, vectors: depth / isa.width, mask: firstLanes(depth % isa.width),
				}
				calls = append(calls, func() { run(&args) })
			}
		}
	}
	return Sequence(calls)
}

// RowDots prepares out[i] = aᵢ·bᵢ for consecutive rows, with the arithmetic of [ISA.Dots].
func (isa *ISA) RowDots(out, a, b []float64, depth int) Call {
	a, b = a[:len(out)*depth], b[:len(out)*depth]
	if isa.width == 0 {
		return func() {
			for i := range out {
				out[i] = dotGo(a[i*depth:][:depth], b[i*depth:][:depth])
			}
		}
	}
	// Four rows go side by side, so that no multiply-add waits for the last.
	const tall = 4
	var calls []Call
	tiles := func(run func(*dotsArgs), first, height, count int) {
		args := dotsArgs{
			out: &out[first], a: &a[first*depth], b: &b[first*depth], outStride: word, aStride: depth * word, bStride: depth * word,
			outStep: height * word, aStep: height * depth * word, bStep: height * depth * word,
			tiles: count, vectors: depth / isa.width, mask: firstLanes(depth % isa.width),
		}
		calls = append(calls, func() { run(&args) })
	}
	if len(out) >= tall {
		tiles(isa.rowDots, 0, tall, len(out)/tall)
	}
	if rest := len(out) % tall; rest > 0 {
		tiles(isa.dots[tileShape{rows: 1, cols: 1}], len(out)-rest, 1, rest)
	}
	return Sequence(calls)
}

func dotsGo(out Matrix, m, n, depth int, a, b Matrix) Call {
	return func() {
		for i := range m {
			for j := range n {
				out.Data[i*out.RowStride+j] = dotGo(a.Data[i*a.RowStride:][:depth], b.Data[j*b.RowStride:][:depth])
			}
		}
	}
}

// dotGo keeps four sums, so that no addition waits for the one before.
func dotGo(a, b []float64) float64 {
	var s0, s1, s2, s3 float64
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		s0 += a[0] * b[0]
		s1 += a[1] * b[1]
		s2 += a[2] * b[2]
		s3 += a[3] * b[3]
	}
	for i := range a {
		s0 += a[i] * b[i]
	}
	return (s0 + s1) + (s2 + s3)
}
