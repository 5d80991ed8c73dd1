package kernel

import "github.com/csbo/csbo/internal/compiler/prim"

// halving is the usual window of a pooling: two elements, and the next two.
var halving = prim.Span{Size: 2, Stride: 2, Dilation: 1}

// poolWidth is how many windows the assembly takes at once.
const poolWidth = 4

// Pool prepares a MaxPool or a MaxUnpool of images of the given shape. It
// returns nil unless the windows are 2×2 and side by side.
func (isa *ISA) Pool(op *prim.Op, images prim.Shape, out, a, keys []float64) Call {
	height, width := images[2], images[3]
	down, across := height/2, width/2
	if isa.pool == nil || *op.Window != (prim.Window{Rows: halving, Cols: halving}) || across < poolWidth {
		return nil
	}
	run, pooled, whole := isa.pool, out, a
	if op.Kind == prim.MaxUnpool {
		run, pooled, whole = isa.unpool, a, out
	}
	planes := images[0] * images[1]
	if height%2 == 0 { // the rows of all planes follow each other evenly
		planes, height, down = 1, planes*height, planes*down
	}
	pooled, whole, keys = pooled[:planes*down*across], whole[:planes*height*width], keys[:planes*height*width]
	return func() {
		if op.Kind == prim.MaxUnpool && (height%2 == 1 || width%2 == 1) {
			clear(whole)
		}
		for p := range planes {
			run(&pooled[p*down*across], &whole[p*height*width], &keys[p*height*width], down, across*word, width*word)
		}
	}
}
