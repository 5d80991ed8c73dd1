package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/reg"
)

func (g *generator) gemmKernels() {
	g.entry("gemm: map[tileShape]func(*gemmArgs){")
	for rows := 1; rows <= 6; rows++ {
		widest := 4
		if !g.wide() && rows > 2 { // sixteen registers hold no more
			widest = 2
		}
		for cols := 1; cols <= widest; cols++ {
			g.gemmKernel(gemmTile{generator: g, rows: rows, cols: cols, masked: true})
			if !g.wide() { // only AVX-512's masks are free
				g.gemmKernel(gemmTile{generator: g, rows: rows, cols: cols})
			}
		}
	}
	g.entry("},")
}

// gemmTile keeps rows × cols vectors of the result in registers. After them
// come a row of B, one broadcast number and AVX2's mask.
type gemmTile struct {
	*generator
	rows, cols int
	masked     bool

	lastMask mask
	row, col reg.Register
}

func (t gemmTile) sum(i, j int) op { return t.vec(i*t.cols + j) }
func (t gemmTile) b(j int) op      { return t.vec(t.rows*t.cols + j) }
func (t gemmTile) scalar() op      { return t.b(t.cols) }

func (t gemmTile) mask(j int) mask {
	if j == t.cols-1 {
		return t.lastMask
	}
	return mask{}
}

func (g *generator) gemmKernel(t gemmTile) {
	name := fmt.Sprintf("Gemm%dx%d", t.rows, t.cols)
	if t.masked {
		name += "Masked"
	}
	name, args := g.beginWithArgs(name, "gemmArgs")
	g.entry("{%d, %d, %t}: %s,", t.rows, t.cols, t.masked, name)
	if t.masked {
		t.lastMask = g.loadMask(field(args, "gemmArgs_mask"), 15)
	}
	t.row, t.col = g.read(field(args, "gemmArgs_row")), g.read(field(args, "gemmArgs_col"))
	g.repeat(g.read(field(args, "gemmArgs_tiles")), func() {
		for i := range t.rows * t.cols {
			g.zero(g.vec(i))
		}
		g.each(field(args, "gemmArgs_products"), "gemmProduct", t.addProduct)
		addends := field(args, "gemmArgs_addends")
		g.ifNonZero(lengthOf(addends), func() { g.each(addends, "gemmAddend", t.addAddend) }, nil)
		t.eachVector(field(args, "gemmArgs_out"), field(args, "gemmArgs_outStride"), func(i, j int, at mem) {
			g.store(t.sum(i, j), t.mask(j), at)
		})
		g.ADDQ(field(args, "gemmArgs_rowStep"), t.row)
		g.ADDQ(field(args, "gemmArgs_colStep"), t.col)
	})
	g.end()
}

// each loops over a Go slice of structs that is not empty.
func (g *generator) each(slice mem, structName string, body func(element reg.Register)) {
	element := g.read(slice)
	g.repeat(g.read(lengthOf(slice)), func() {
		body(element)
		g.LEAQ(sizeOf(element, structName), element)
	})
}

func (t gemmTile) addProduct(product reg.Register) {
	aRow := field(product, "gemmProduct_aRow")
	a := t.rowAddress(field(product, "gemmProduct_a"), t.row, aRow)
	aRows := t.rowsOf(a, aRow, t.rows)
	b := t.read(field(product, "gemmProduct_b"))
	t.ADDQ(t.col, b)
	var ahead reg.Register
	if !t.wide() { // AVX-512's whole-line loads leave no port free for it
		ahead = t.read(field(product, "gemmProduct_ahead"))
	}
	t.repeat(t.read(field(product, "gemmProduct_depth")), func() {
		for at := 0; at < t.cols*t.vectorBytes() && ahead != nil; at += 64 {
			t.PREFETCHT0(mem{Base: b, Index: ahead, Scale: 1, Disp: at})
		}
		for j := range t.cols {
			t.load(mem{Base: b, Disp: j * t.vectorBytes()}, t.mask(j), t.b(j))
		}
		for i := range t.rows {
			t.VBROADCASTSD(aRows[i], t.scalar())
			for j := range t.cols {
				t.VFMADD231PD(t.b(j), t.scalar(), t.sum(i, j))
			}
		}
		t.ADDQ(field(product, "gemmProduct_aCol"), a)
		t.ADDQ(field(product, "gemmProduct_bRow"), b)
	})
}

func (t gemmTile) addAddend(addend reg.Register) {
	t.VBROADCASTSD(mem{Base: t.read(field(addend, "gemmAddend_scale"))}, t.scalar())
	t.eachVector(field(addend, "gemmAddend_data"), field(addend, "gemmAddend_stride"), func(i, j int, at mem) {
		var vector op = at
		if t.mask(j).register != nil {
			vector = t.b(0)
			t.load(at, t.mask(j), vector)
		}
		t.VFMADD231PD(vector, t.scalar(), t.sum(i, j))
	})
}

// eachVector visits the tile's place in a matrix.
func (t gemmTile) eachVector(data, stride mem, visit func(i, j int, at mem)) {
	address := t.rowAddress(data, t.row, stride)
	t.ADDQ(t.col, address)
	for i := range t.rows {
		if i > 0 {
			t.ADDQ(stride, address)
		}
		for j := range t.cols {
			visit(i, j, mem{Base: address, Disp: j * t.vectorBytes()})
		}
	}
}
