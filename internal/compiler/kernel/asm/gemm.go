package main

import "fmt"

func (g *generator) gemmKernels() {
	g.entry("gemm: map[tileShape]func(*gemmArgs){")
	for rows := 1; rows <= 6; rows++ {
		widest := 4
		if g.registers == 16 && rows > 2 { // they hold no more
			widest = 2
		} else if rows == 1 { // with fewer sums, each multiply-add would wait for the last
			widest = 8
		}
		for cols := 1; cols <= widest; cols++ {
			g.gemmKernel(gemmTile{generator: g, rows: rows, cols: cols, masked: true})
			if !g.freeMasks {
				g.gemmKernel(gemmTile{generator: g, rows: rows, cols: cols})
			}
		}
	}
	g.entry("},")
}

// gemmTile keeps rows × cols vectors of the result in registers. After them
// come one number of A and a row of B, of which a tile of one row keeps only a vector.
type gemmTile struct {
	*generator
	rows, cols int
	masked     bool

	row, col gpr
}

func (t gemmTile) sum(i, j int) vec { return vec(i*t.cols + j) }
func (t gemmTile) b(j int) vec      { return vec(t.rows*t.cols + 1 + j) }
func (t gemmTile) scalar() scalar   { return scalar(t.rows * t.cols) }

func (t gemmTile) mask(j int) mask {
	if t.masked && j == t.cols-1 {
		return loadedLanes
	}
	return allLanes
}

func (g *generator) gemmKernel(t gemmTile) {
	name := fmt.Sprintf("Gemm%dx%d", t.rows, t.cols)
	if t.masked {
		name += "Masked"
	}
	name, args := g.beginWithArgs(name, "gemmArgs")
	g.entry("{%d, %d, %t}: %s,", t.rows, t.cols, t.masked, name)
	if t.masked {
		g.loadMask(field(args, "gemmArgs_mask"), scratch)
	}
	t.row, t.col = g.read(field(args, "gemmArgs_row")), g.read(field(args, "gemmArgs_col"))
	g.repeat(g.read(field(args, "gemmArgs_tiles")), func() {
		for i := range t.rows * t.cols {
			g.do(zero, vec(i))
		}
		distant := field(args, "gemmArgs_distant")
		g.ifNonZero(lengthOf(distant), func() { g.each(distant, "gemmAddend", t.prefetchAddend) }, nil)
		g.each(field(args, "gemmArgs_products"), "gemmProduct", t.addProduct)
		addends := field(args, "gemmArgs_addends")
		g.ifNonZero(lengthOf(addends), func() { g.each(addends, "gemmAddend", t.addAddend) }, nil)
		store := func(last mask) {
			g.scope(func() {
				t.eachVector(field(args, "gemmArgs_out"), field(args, "gemmArgs_outStride"), func(i, j int, at mem) {
					g.store(at, t.sum(i, j), min(t.mask(j), last))
				})
			})
		}
		if t.masked && !g.freeMasks {
			g.eachPartial(field(args, "gemmArgs_mask"), store)
		} else {
			store(loadedLanes)
		}
		g.update(add, t.row, field(args, "gemmArgs_rowStep"))
		g.update(add, t.col, field(args, "gemmArgs_colStep"))
	})
	g.end()
}

func (t gemmTile) addProduct(product gpr) {
	aRow := field(product, "gemmProduct_aRow")
	a := t.rowAddress(field(product, "gemmProduct_a"), t.row, aRow)
	aRows := t.rowsOf(a, aRow, t.rows)
	b := t.read(field(product, "gemmProduct_b"))
	t.update(add, b, t.col)
	var ahead gpr
	if t.prefetches {
		ahead = t.read(field(product, "gemmProduct_ahead"))
	}
	// The loop's other loads nearly fill x86's ports, so the strides stay in registers.
	aCol, bRow := t.read(field(product, "gemmProduct_aCol")), t.read(field(product, "gemmProduct_bRow"))
	t.repeat(t.read(field(product, "gemmProduct_depth")), func() {
		for at := 0; at < t.cols*t.vectorBytes() && t.prefetches; at += 64 {
			t.prefetch(mem{base: b, index: ahead, scale: 1, disp: at}, 1)
		}
		t.addOuterProduct(aRows, b)
		t.update(add, a, aCol)
		t.update(add, b, bRow)
	})
}

// addOuterProduct adds a column of A times a row of B.
func (t gemmTile) addOuterProduct(a []mem, b gpr) {
	at := func(j int) mem { return mem{base: b, disp: j * t.vectorBytes()} }
	for j := 0; j < t.cols && t.rows > 1; j++ {
		t.load(t.b(j), at(j), t.mask(j))
	}
	for i := range t.rows {
		t.load(t.scalar(), a[i], allLanes)
		for j := range t.cols {
			if t.rows > 1 {
				t.do(mulAdd, t.sum(i, j), t.scalar(), t.b(j))
			} else {
				t.addScaled(t.sum(i, j), t.scalar(), at(j), t.mask(j), t.b(0))
			}
		}
	}
}

func (t gemmTile) addAddend(addend gpr) {
	t.load(t.scalar(), mem{base: t.read(field(addend, "gemmAddend_scale"))}, allLanes)
	t.eachVector(field(addend, "gemmAddend_data"), field(addend, "gemmAddend_stride"), func(i, j int, at mem) {
		t.addScaled(t.sum(i, j), t.scalar(), at, t.mask(j), t.b(0))
	})
}

func (t gemmTile) prefetchAddend(addend gpr) {
	t.eachVector(field(addend, "gemmAddend_data"), field(addend, "gemmAddend_stride"), func(_, j int, at mem) {
		if j*t.vectorBytes()%64 == 0 {
			t.prefetch(at, 2)
		}
	})
}

// eachVector visits the tile's place in a matrix.
func (t gemmTile) eachVector(data, stride mem, visit func(i, j int, at mem)) {
	address := t.rowAddress(data, t.row, stride)
	t.update(add, address, t.col)
	for i := range t.rows {
		if i > 0 {
			t.update(add, address, stride)
		}
		for j := range t.cols {
			visit(i, j, mem{base: address, disp: j * t.vectorBytes()})
		}
	}
}
