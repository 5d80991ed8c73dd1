package prim

// Selects reports whether k may leave elements of its first operand unused.
// The gradients of all that leads to it must then be guarded.
func (k Kind) Selects() bool { return k == Select || k == Discard }

// guardedRule makes 0·∞ and 0·NaN count as 0 in a rule, where the 0 is all of d that an element reaches.
func guardedRule(plain rule) rule {
	return func(g pullback) node {
		shape := g.Shape(g.d)
		switch {
		case g.op.Kind.Elementwise(), g.op.Kind == Custom:
			return g.Do(Discard, plain(g), g.d)
		case table[g.op.Kind].attributes&hasAxis != 0:
			return g.Do(Discard, plain(g), g.sum(g.Do(Abs, g.d)))
		case g.op.Kind == MatMul && g.i == 0: // a column of b reaches one column of the result
			g.b = g.Do(Discard, g.b, g.usedLines(len(shape)-2, g.op.TransB))
			return plain(g)
		case g.op.Kind == MatMul:
			g.a = g.Do(Discard, g.a, g.usedLines(len(shape)-1, g.op.TransA))
			return plain(g)
		case g.op.Kind == Conv && g.i == 1:
			g.a = g.Do(Discard, g.a, g.SumTo(g.Do(Abs, g.d), Shape{shape[0], 1, 1, 1}))
			return plain(g)
		}
		return g.Do(Discard, plain(g), g.SumTo(g.Do(Abs, g.d), nil))
	}
}

// usedLines is 0 for each row or column of d that is all zeros.
func (g pullback) usedLines(axis int, transposed bool) node {
	used := g.Along(Sum, axis, g.Do(Abs, g.d))
	if transposed {
		return g.swapped(used)
	}
	return used
}
