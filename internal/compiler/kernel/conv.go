package kernel

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// bandSize is how many numbers a band of a convolution should hold, which keeps it in the second cache.
const bandSize = 40 << 10

// Convolution computes a convolution and its two gradients as matrix products,
// on one band of one image's rows at a time.
//
// It unfolds the band along the columns only: each channel has one plane for
// each column of the window, as wide as the result. Row i of the window then
// meets a contiguous part of every plane, so the result is Σᵢ filters[i]ᵀ·partᵢ.
// With a stride of 1 those parts overlap, and are stored once.
type Convolution struct {
	isa *ISA
	// The sizes are those of one channel of an image and of a result.
	channels, imageSize, outs, resultSize int
	// A window has parts rows, and depth is its columns times the channels.
	parts, depth        int
	partStep, planeSize int
	bands               []band
}

// band is some rows of a result: count positions, from the first.
type band struct {
	first, count int
	// planes has one for each column of the window. All channels are alike.
	planes []plane
}

// Convolution lays out the work for images and results of these shapes, whatever their number.
func (isa *ISA) Convolution(w *prim.Window, images, result prim.Shape) *Convolution {
	height, width, down, across := images[2], images[3], result[2], result[3]
	c := &Convolution{
		isa: isa, channels: images[1], imageSize: height * width, outs: result[1], resultSize: down * across,
		parts: w.Rows.Size, depth: images[1] * w.Cols.Size,
	}
	// Too few rows would unfold their overlap again and again.
	rows := tile(down, max(bandSize/((c.depth*w.Rows.Stride+c.outs)*across), c.parts))[0].size
	partRows := rows
	if w.Rows.Stride == 1 {
		partRows = min(w.Rows.Dilation, rows)
	}
	sources := make([]int, (c.parts-1)*partRows+rows) // for each row of a plane, the image's
	c.partStep, c.planeSize = partRows*across, oddLines(len(sources)*across)
	for top := 0; top < down; top += rows {
		for i := range c.parts {
			for y := range rows {
				sources[i*partRows+y] = w.Rows.At(top+y, i)
			}
		}
		b := band{first: top * across, count: min(rows, down-top) * across}
		for j := range w.Cols.Size {
			b.planes = append(b.planes, newPlane(sources, w.Cols.At(0, j), w.Cols.Stride, across, height, width))
		}
		c.bands = append(c.bands, b)
	}
	return c
}

// oddLines rounds up to an odd number of cache lines, so that rows that far apart spread over the cache's sets.
func oddLines(n int) int { return ((n+7)/8 | 1) * 8 }

// Scratch is the size of the memory that the calls work in. Nothing there need last from call to call.
func (c *Convolution) Scratch() int { return c.depth*c.planeSize + c.outs*c.bands[0].count }

// part is the matrix, depth × positions, that row i of the window meets.
func (c *Convolution) part(scratch []float64, i int) Matrix {
	return Dense(scratch[i*c.partStep:], c.planeSize)
}

// filterRow is the matrix, depth × outs, of row i of the window.
func (c *Convolution) filterRow(filters []float64, i int) Matrix {
	return Dense(filters[i*c.depth*c.outs:], c.outs)
}

// Result prepares the convolution itself.
func (c *Convolution) Result(images, filters, results, scratch []float64) Call {
	products := make([]Product, c.parts)
	for i := range products {
		products[i] = Product{Matrix{c.filterRow(filters, i).Data, 1, c.outs}, c.part(scratch, i), c.depth}
	}
	return c.eachBand(images, results, func(b *band, image []float64, result Matrix) []Call {
		return []Call{func() { c.unfold(b, image, scratch) }, c.isa.Gemm(result, c.outs, b.count, products, nil)}
	})
}

// Images prepares the gradient in the images, from that in the results. Each
// stretch of the planes is one sum, over the parts that overlap there.
func (c *Convolution) Images(images, filters, results, scratch []float64) Call {
	return c.eachBand(images, results, func(b *band, image []float64, result Matrix) []Call {
		var calls []Call
		if b.first == 0 {
			calls = append(calls, func() { clear(image) })
		} else if b.count < c.bands[0].count {
			calls = append(calls, func() { clear(scratch[:c.depth*c.planeSize]) })
		}
		var ends []int
		for i := range c.parts {
			ends = append(ends, i*c.partStep, i*c.partStep+b.count)
		}
		slices.Sort(ends)
		ends = slices.Compact(ends)
		for k, start := range ends[:len(ends)-1] {
			var products []Product
			for i := range c.parts {
				if at := start - i*c.partStep; 0 <= at && at < b.count {
					products = append(products, Product{c.filterRow(filters, i), result.From(0, at), c.outs})
				}
			}
			if products != nil {
				calls = append(calls, c.isa.Gemm(Dense(scratch[start:], c.planeSize), c.depth, ends[k+1]-start, products, nil))
			}
		}
		return append(calls, func() { c.fold(b, image, scratch) })
	})
}

// Filters prepares the gradient in the filters, from that in the results.
func (c *Convolution) Filters(images, filters, results, scratch []float64) Call {
	transposed, earlier := Dense(scratch[c.depth*c.planeSize:], c.outs), 0
	return c.eachBand(images, results, func(b *band, image []float64, result Matrix) []Call {
		calls := []Call{func() {
			c.isa.transposeRows(transposed, result, c.outs, b.count)
			c.unfold(b, image, scratch)
		}}
		for i := range c.parts {
			sum, product := c.filterRow(filters, i), Product{c.part(scratch, i), transposed, b.count}
			calls = append(calls, c.isa.Gemm(sum, c.depth, c.outs, []Product{product}, []Addend{{&one, sum}}[:earlier]))
		}
		earlier = 1
		return calls
	})
}

// eachBand joins the calls for each band of each image. The band's result is outs × positions.
func (c *Convolution) eachBand(images, results []float64, prepare func(b *band, image []float64, result Matrix) []Call) Call {
	var calls []Call
	for size := c.channels * c.imageSize; len(images) > 0; images, results = images[size:], results[c.outs*c.resultSize:] {
		for b := range c.bands {
			calls = append(calls, prepare(&c.bands[b], images[:size], Dense(results[c.bands[b].first:], c.resultSize))...)
		}
	}
	return Sequence(calls)
}

func (c *Convolution) unfold(b *band, image, planes []float64) {
	for channel := range c.channels {
		for j := range b.planes {
			b.planes[j].unfold(planes[(channel*len(b.planes)+j)*c.planeSize:], image[channel*c.imageSize:])
		}
	}
}

// fold is the adjoint of unfold. It adds to the image.
func (c *Convolution) fold(b *band, image, planes []float64) {
	for channel := range c.channels {
		for j := range b.planes {
			b.planes[j].fold(c.isa, planes[(channel*len(b.planes)+j)*c.planeSize:], image[channel*c.imageSize:])
		}
	}
}
