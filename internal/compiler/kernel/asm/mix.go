package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/reg"
)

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
	data := make([]reg.Register, terms)
	g.eachBlock(args, unroll, func(row reg.Register) {
		for k := range data {
			term := func(name string) mem { return field(args, "mixArgs_terms+mixTerm_"+name).Offset(k * termBytes) }
			g.VBROADCASTSD(mem{Base: g.rowAddress(term("scale"), row, term("scaleStride"))}, g.vec(firstScale+k))
			data[k] = g.rowAddress(term("data"), row, term("stride"))
		}
	}, func(b block) {
		for i := range b.vectors {
			g.zero(g.vec(i))
			for k := range data {
				var vector op = b.at(data[k], i)
				if b.mask.register != nil {
					vector = g.vec(spare)
					g.load(b.at(data[k], i), b.mask, vector)
				}
				g.VFMADD231PD(vector, g.vec(firstScale+k), g.vec(i))
			}
		}
	})
	g.end()
}
