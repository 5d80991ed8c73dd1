package kernel

import "github.com/csbo/csbo/internal/compiler/prim"

// halving is the usual window of a pooling: two elements, and the next two.
var halving = prim.Span{Size: 2, Stride: 2, Dilation: 1}

// poolWidth is how many windows, or planes, the assembly takes at once.
const poolWidth = 4

// Pool prepares a MaxPool or a MaxUnpool of images of the given shape. It
// returns nil if the op's own Go code is as good.
func (isa *ISA) Pool(op *prim.Op, images prim.Shape, out, a, keys []float64) Call {
	switch {
	case isa.width == 0:
	case *op.Window == prim.Window{Rows: halving, Cols: halving} && images[3]/2 >= poolWidth:
		return isa.poolHalving(op, images, out, a, keys)
	case images[0]*images[1] >= poolWidth:
		return isa.poolPlanes(op, images, out, a, keys)
	}
	return nil
}

// PoolScratch bounds the numbers that [ISA.Pool] keeps, for images and a result of these shapes.
func PoolScratch(images, pooled prim.Shape) float64 {
	const perWindow = poolWidth + 3
	if images[0]*images[1] < poolWidth {
		return 0
	}
	return poolWidth*float64(images[2:].Size()) + perWindow*float64(pooled[2:].Size())
}

// poolPlanes takes any window. It gives each lane a plane, and the assembly finds where each window's largest key is.
func (isa *ISA) poolPlanes(op *prim.Op, images prim.Shape, out, a, keys []float64) Call {
	const pixelBytes = poolWidth * word
	rows, cols, height, width := &op.Window.Rows, &op.Window.Cols, images[2], images[3]
	planes, size := images[0]*images[1], height*width
	windows := make([]window, 0, rows.Positions(height)*cols.Positions(width))
	for y := range rows.Positions(height) {
		top, bottom := rows.Taps(y, height)
		for x := range cols.Positions(width) {
			left, right := cols.Taps(x, width)
			windows = append(windows, window{(rows.At(y, top)*width + cols.At(x, left)) * pixelBytes, bottom - top, right - left})
		}
	}
	interleaved, winners := Alloc(poolWidth*size), make([]int, poolWidth*len(windows))
	args := winnersArgs{&winners[0], &interleaved[0], windows, rows.Dilation * width * pixelBytes, cols.Dilation * pixelBytes}
	return func() {
		for next := 0; next < planes; next += poolWidth {
			first := min(next, planes-poolWidth) // The last four overlap the four before.
			isa.Transpose(interleaved, keys[first*size:], poolWidth, size)
			isa.winners(&args)
			for plane := next; plane < first+poolWidth; plane++ {
				own := winners[plane-first:]
				if op.Kind == prim.MaxPool {
					pooled, whole := out[plane*len(windows):][:len(windows)], a[plane*size:]
					for i := range pooled {
						pooled[i] = whole[uint(own[i*poolWidth])/pixelBytes]
					}
					continue
				}
				whole := out[plane*size:][:size]
				clear(whole)
				for i, v := range a[plane*len(windows):][:len(windows)] {
					whole[uint(own[i*poolWidth])/pixelBytes] += v
				}
			}
		}
	}
}

// poolHalving takes windows of 2×2 that lie side by side.
func (isa *ISA) poolHalving(op *prim.Op, images prim.Shape, out, a, keys []float64) Call {
	height, width := images[2], images[3]
	down, across := height/2, width/2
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
