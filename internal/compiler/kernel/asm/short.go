package main

// shortKernel computes a list of sums, each of one vector or less.
func (g *generator) shortKernel() {
	const left, right, spare, sum vec = 1, 2, 5, 6
	name, args := g.beginWithArgs("Short", "shortArgs")
	g.entry("short: %s,", name)
	g.each(field(args, "shortArgs_sums"), "shortSum", func(s gpr) {
		pointer := func(base gpr, name string) mem { return mem{base: g.read(field(base, name))} }
		lanes := field(s, "shortSum_mask")
		addTerms := func(list string, m mask, scaled bool) {
			if m >= threeLanes {
				g.loadMask(lanes, spare)
			}
			g.each(field(s, list), "shortTerm", func(term gpr) {
				g.load(left, pointer(term, "shortTerm_a"), m)
				if scaled {
					g.do(broadcast, right, pointer(term, "shortTerm_scale"))
					g.do(broadcast, right+1, pointer(term, "shortTerm_otherScale"))
					g.do(mul, right, right, right+1)
					g.do(mul, left, right, left)
				}
				g.load(right, pointer(term, "shortTerm_b"), m)
				g.do(mulAdd, sum, left, right)
			})
		}
		out := pointer(s, "shortSum_out")
		combine := func(list string, m mask) {
			addTerms(list, m, true)
			g.store(out, sum, m)
		}
		g.do(zero, sum)
		g.ifNonZero(field(s, "shortSum_total"), func() {
			g.ifNonZero(lengthOf(field(s, "shortSum_whole")), func() { addTerms("shortSum_whole", allLanes, false) }, nil)
			g.eachPartial(lanes, func(m mask) { addTerms("shortSum_partial", m, false) })
			g.storeTotals(out, sum, 1)
		}, func() {
			g.ifNonZero(lanes, func() {
				g.eachPartial(lanes, func(m mask) { combine("shortSum_partial", m) })
			}, func() { combine("shortSum_whole", allLanes) })
		})
	})
	g.end()
}
