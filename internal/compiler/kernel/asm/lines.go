package main

import "math"

// lineKernels emits those that work along an axis. Each lane of a vector has a
// line of its own, so a line's sum is in order, as plain Go's is.
func (g *generator) lineKernels() {
	g.entry("lines: map[prim.Kind]func(*linesArgs){")
	g.lineKernel("Sum", 4, func(l lines) {
		for i := range l.vectors {
			g.do(zero, i)
		}
		l.each("", func(a, _ gpr) {
			for i := range l.vectors {
				g.load(l.vectors+i, l.at(a, i), l.mask)
				g.do(add, i, i, l.vectors+i)
			}
		})
	})
	g.lineKernel("Max", 4, lines.largest)
	g.lineKernel("LogSumExp", 1, func(l lines) {
		l.logSumExp()
		g.do(and, vec(1), top, ^signBit) // Beside an infinite top, the rest is NaN.
		g.choose(0, 1, equal, constant(math.Inf(1)), constant(0), 0)
		g.do(add, vec(0), vec(0), top)
	})
	g.lineKernel("LogSoftmax", 1, func(l lines) {
		l.logSumExp()
		g.do(move, total, vec(0))
		l.each("grid_out", func(a, out gpr) {
			l.loadShifted(a)
			g.do(sub, vec(0), vec(0), total)
			g.store(l.at(out, 0), vec(0), l.mask)
		})
		l.loadFirstResult()
	})
	g.lineKernel("Softmax", 1, func(l lines) {
		l.findTop()
		l.each("grid_out", func(a, out gpr) {
			l.loadShifted(a)
			g.exp()
			l.keepPower(out)
		})
		l.normalise("grid_out")
		l.loadFirstResult()
	})
	g.entry("},")
}

// The exponential leaves all of these registers alone, and log1p all but the first.
const total, top, rest, ties, isTop vec = 9, 10, 11, 12, 13

// lines is a block of a grid, each of whose elements is the start of a line.
type lines struct {
	block
	args gpr
}

// lineKernel takes a body that leaves the first element of each line's result in the first registers.
func (g *generator) lineKernel(kind string, unroll int, body func(lines)) {
	name, args := g.beginWithArgs(kind, "linesArgs")
	g.entry("prim.%s: %s,", kind, name)
	g.eachBlock(args, unroll, nil, func(b block) { body(lines{b, args}) })
	g.end()
}

// each visits the elements of the lines in order. It gives their row in the
// operand, and in the array of the operand's shape that the field out names, if any.
func (l lines) each(out string, body func(a, out gpr)) {
	l.scope(func() {
		rows := []gpr{l.rowAddress(field(l.args, "linesArgs_a"), l.row, field(l.args, "linesArgs_aStride"))}
		if out != "" {
			rows = append(rows, l.rowAddress(field(l.args, out), l.row, field(l.args, "linesArgs_aStride")))
		}
		l.repeat(l.read(field(l.args, "linesArgs_length")), func() {
			body(rows[0], rows[len(rows)-1])
			for _, row := range rows {
				l.update(add, row, field(l.args, "linesArgs_step"))
			}
		})
	})
}

// loadFirstResult ends a kernel that has stored its results itself.
func (l lines) loadFirstResult() {
	l.scope(func() {
		l.load(vec(0), l.at(l.rowAddress(field(l.args, "grid_out"), l.row, field(l.args, "grid_stride")), 0), l.mask)
	})
}

// keepPower stores register 0 as an element of a softmax that is not yet normalised.
func (l lines) keepPower(out gpr) {
	l.do(add, total, total, vec(0))
	l.store(l.at(out, 0), vec(0), l.mask)
}

func (l lines) normalise(array string) {
	l.do(move, vec(0), constant(1))
	l.do(div, total, vec(0), total)
	l.each(array, func(_, out gpr) {
		l.load(vec(0), l.at(out, 0), l.mask)
		l.do(mul, vec(0), vec(0), total)
		l.store(l.at(out, 0), vec(0), l.mask)
	})
}

// largest leaves each line's maximum, or NaN if it has one, in the first registers.
func (l lines) largest() {
	const nan, x vec = 4, 8
	for i := range l.vectors {
		l.do(move, i, constant(math.Inf(-1)))
		l.do(zero, nan+i)
	}
	l.each("", func(a, _ gpr) {
		for i := range l.vectors {
			l.load(x, l.at(a, i), l.mask)
			l.do(maximum, i, i, x)
			l.choose(nan+i, x, unordered, x, x, nan+i)
		}
	})
	for i := range l.vectors {
		l.do(add, i, i, nan+i)
	}
}

// findTop also clears the total.
func (l lines) findTop() {
	l.largest()
	l.do(move, top, vec(0))
	l.do(zero, total)
}

func (l lines) loadShifted(a gpr) {
	l.load(vec(0), l.at(a, 0), l.mask)
	l.do(sub, vec(0), vec(0), top)
}

// logSumExp leaves log Σ exp(a − top) in register 0, and stores the softmax too if that is wanted.
// The top's own 1 is left out of the sum, so that a tiny result keeps its digits.
func (l lines) logSumExp() {
	const softmax = "linesArgs_softmax"
	l.findTop()
	l.do(zero, rest)
	l.do(move, ties, constant(-1))
	l.each(softmax, func(a, out gpr) {
		l.loadShifted(a)
		l.do(zero, isTop)
		l.choose(isTop, 0, equal, isTop, constant(1), isTop)
		l.exp()
		l.ifNonZero(field(l.args, softmax), func() { l.keepPower(out) }, nil)
		l.do(sub, vec(0), vec(0), isTop)
		l.do(add, rest, rest, vec(0))
		l.do(add, ties, ties, isTop)
	})
	l.ifNonZero(field(l.args, softmax), func() { l.normalise(softmax) }, nil)
	l.do(add, vec(0), rest, ties)
	l.log1p()
}
