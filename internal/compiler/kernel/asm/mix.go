package main

import "fmt"

func (g *generator) mixKernels() {
	g.entry("mix: []func(*mixArgs){")
	for terms := 1; terms <= 8; terms++ {
		g.mixKernel(terms)
	}
	g.entry("},")
}

// mixKernel keeps each term's scale and address in registers for a whole row.
func (g *generator) mixKernel(terms int) {
	const unroll, firstScale, spare, termBytes = 4, 4, 12, 32
	name, args := g.beginWithArgs(fmt.Sprint("Mix", terms), "mixArgs")
	g.entry("%s,", name)
	data := make([]gpr, terms)
	g.eachBlock(args, unroll, func(row gpr) {
		for k := range data {
			term := func(name string) mem { return field(args, "mixArgs_terms+mixTerm_"+name).offset(k * termBytes) }
			g.scope(func() {
				g.load(scalar(firstScale+k), mem{base: g.rowAddress(term("scale"), row, term("scaleStride"))}, allLanes)
			})
			data[k] = g.rowAddress(term("data"), row, term("stride"))
		}
	}, func(b block) {
		for i := range b.vectors {
			g.do(zero, i)
			for k := range data {
				g.addScaled(i, scalar(firstScale+k), b.at(data[k], i), b.mask, spare)
			}
		}
	})
	g.end()
}
