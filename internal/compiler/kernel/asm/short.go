package main

// shortKernel computes a list of sums, each of one vector or less.
func (g *generator) shortKernel() {
	const left, right, spare, sum vec = 1, 2, 5, 6
	name, args := g.beginWithArgs("Short", "shortArgs")
	g.entry("short: %s,", name)
	g.each(field(args, "shortArgs_sums"), "shortSum", func(s gpr) {
		pointer := func(base gpr, name string) mem { return mem{base: g.read(field(base, name))} }
		addTerms := func(list string, m mask) {
			g.each(field(s, list), "shortTerm", func(term gpr) {
				g.do(broadcast, left, pointer(term, "shortTerm_scale"))
				g.do(broadcast, right, pointer(term, "shortTerm_otherScale"))
				g.do(mul, left, left, right)
				g.load(right, pointer(term, "shortTerm_a"), m)
				g.do(mul, left, left, right)
				g.load(right, pointer(term, "shortTerm_b"), m)
				g.do(mulAdd, sum, left, right)
			})
		}
		finish := func(m mask) {
			g.scope(func() {
				out := pointer(s, "shortSum_out")
				g.ifNonZero(field(s, "shortSum_total"), func() { g.storeTotals(out, sum, 1) }, func() { g.store(out, sum, m) })
			})
		}
		g.do(zero, sum)
		g.ifNonZero(lengthOf(field(s, "shortSum_whole")), func() { addTerms("shortSum_whole", allLanes) }, nil)
		g.ifNonZero(field(s, "shortSum_mask"), func() {
			g.eachPartial(field(s, "shortSum_mask"), func(m mask) {
				if m == loadedLanes {
					g.loadMask(field(s, "shortSum_mask"), spare)
				}
				addTerms("shortSum_partial", m)
				finish(m)
			})
		}, func() { finish(allLanes) })
	})
	g.end()
}
