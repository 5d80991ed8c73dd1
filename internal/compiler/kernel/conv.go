package kernel

import "github.com/csbo/csbo/internal/compiler/prim"

// bandSize is how many numbers a band of a convolution may hold, which keeps it in the second cache.
const bandSize = 40 << 10

// Convolution computes a convolution and its two gradients as matrix products,
// on one band of one image's rows at a time.
//
// It unfolds the band along the columns only: each channel has one plane for
// each column of the window, as wide as the result. Row i of the window then
// meets a contiguous part of every plane, so the result is Σᵢ filters[i]ᵀ·partᵢ.
// With a stride of 1 those parts overlap, and are stored once.
type Convolution struct {
	isa                     *ISA
	rows, cols              prim.Span
	channels, height, width int
	outs, down, across      int

	band      int   // rows of the result
	sources   []int // for each row of a plane, its row in the image, in the first band
	partRows  int   // from one part to the next
	planeSize int
	planes    []float64
	result    []float64 // outs × band × across
}

// Convolution allocates the memory for images and results of these shapes.
func (isa *ISA) Convolution(w *prim.Window, images, result prim.Shape) *Convolution {
	c := &Convolution{
		isa: isa, rows: w.Rows, cols: w.Cols, channels: images[1], height: images[2], width: images[3],
		outs: result[1], down: result[2], across: result[3],
	}
	// Few rows would unfold their overlap again and again.
	most := max(bandSize/((c.depth()*c.rows.Stride+c.outs)*c.across), c.rows.Size)
	c.band = tile(c.down, most)[0].size
	if c.rows.Stride == 1 && c.rows.Dilation < c.band {
		c.partRows = c.rows.Dilation
	} else {
		c.partRows = c.band
	}
	c.sources = make([]int, (c.rows.Size-1)*c.partRows+c.band)
	for i := range c.rows.Size {
		for y := range c.band {
			c.sources[i*c.partRows+y] = c.rows.At(y, i)
		}
	}
	c.planeSize = wholeLines(len(c.sources) * c.across)
	c.planes, c.result = Alloc(c.depth()*c.planeSize), Alloc(c.outs*c.pitch())
	return c
}

// wholeLines rounds up to an odd number of cache lines, so that rows that far apart spread over the cache's sets.
func wholeLines(n int) int { return ((n+7)/8 | 1) * 8 }

func (c *Convolution) depth() int     { return c.channels * c.cols.Size }
func (c *Convolution) positions() int { return c.band * c.across }
func (c *Convolution) pitch() int     { return wholeLines(c.positions()) }

// part is the depth × positions matrix that row i of the window meets.
func (c *Convolution) part(i int) Matrix { return Dense(c.planes[i*c.partRows*c.across:], c.planeSize) }

// filterRow is the depth × outs matrix of row i of the window.
func (c *Convolution) filterRow(filters []float64, i int) Matrix {
	return Dense(filters[i*c.depth()*c.outs:], c.outs)
}

// Result prepares the convolution itself.
func (c *Convolution) Result(images, filters, result []float64) Call {
	products := make([]Product, c.rows.Size)
	for i := range products {
		products[i] = Product{Matrix{c.filterRow(filters, i).Data, 1, c.outs}, c.part(i), c.depth()}
	}
	multiply := c.isa.Gemm(Dense(c.result, c.pitch()), c.outs, c.positions(), products, nil)
	return c.eachBand(images, result, func(image, result []float64, top int) {
		c.unfold(image, top)
		multiply()
		for o := range c.outs {
			copy(c.bandOf(result, o, top), c.result[o*c.pitch():])
		}
	})
}

// Images prepares the gradient in the images, from that in the result.
func (c *Convolution) Images(images, filters, result []float64) Call {
	calls := make([]Call, c.rows.Size)
	for i := range calls {
		product := Product{c.filterRow(filters, i), Dense(c.result, c.pitch()), c.outs}
		calls[i] = c.isa.Gemm(c.part(i), c.depth(), c.positions(), []Product{product}, []Addend{{&one, c.part(i)}})
	}
	multiply := Sequence(calls)
	return c.eachBand(images, result, func(image, result []float64, top int) {
		if top == 0 {
			clear(image)
		}
		c.load(result, top)
		clear(c.planes)
		multiply()
		c.fold(image, top)
	})
}

// Filters prepares the gradient in the filters, from that in the result.
func (c *Convolution) Filters(images, filters, result []float64) Call {
	transposed := Alloc(len(c.result))
	calls := make([]Call, c.rows.Size)
	for i := range calls {
		product, sum := Product{c.part(i), Dense(transposed, c.outs), c.positions()}, c.filterRow(filters, i)
		calls[i] = c.isa.Gemm(sum, c.depth(), c.outs, []Product{product}, []Addend{{&one, sum}})
	}
	multiply := Sequence(calls)
	accumulate := c.eachBand(images, result, func(image, result []float64, top int) {
		c.unfold(image, top)
		c.load(result, top)
		c.isa.Transpose(transposed, c.result, c.outs, c.pitch())
		multiply()
	})
	return func() {
		clear(filters)
		accumulate()
	}
}

// eachBand visits each image and its result, with the first row of each band.
func (c *Convolution) eachBand(images, results []float64, visit func(image, result []float64, top int)) Call {
	imageSize, resultSize := c.channels*c.height*c.width, c.outs*c.down*c.across
	return func() {
		for i := range len(images) / imageSize {
			for top := 0; top < c.down; top += c.band {
				visit(images[i*imageSize:][:imageSize], results[i*resultSize:][:resultSize], top)
			}
		}
	}
}

// bandOf returns a band of one channel of a result. The last may be short.
func (c *Convolution) bandOf(result []float64, o, top int) []float64 {
	return result[(o*c.down+top)*c.across : (o*c.down+min(top+c.band, c.down))*c.across]
}

func (c *Convolution) load(result []float64, top int) {
	for o := range c.outs {
		row := c.result[o*c.pitch():][:c.positions()]
		clear(row[copy(row, c.bandOf(result, o, top)):])
	}
}

// unfold never writes the planes' columns that lie in the padding, which so stay 0.
func (c *Convolution) unfold(image []float64, top int) {
	stride := c.cols.Stride
	for j := range c.cols.Size {
		first, end := prim.Within(c.cols.At(0, j), stride, c.across, c.width)
		for channel := 0; channel < c.channels && first < end; channel++ {
			plane, pixels := c.planes[(channel*c.cols.Size+j)*c.planeSize:], image[channel*c.height*c.width+c.cols.At(first, j):]
			for r, y := range c.sources {
				row := plane[r*c.across+first : r*c.across+end]
				switch y += top * c.rows.Stride; {
				case y < 0 || y >= c.height:
					clear(row)
				case stride == 1:
					copy(row, pixels[y*c.width:])
				default:
					for x := range row {
						row[x] = pixels[y*c.width+x*stride]
					}
				}
			}
		}
	}
}

// fold is the adjoint of unfold. It adds to the image.
func (c *Convolution) fold(image []float64, top int) {
	stride := c.cols.Stride
	for j := range c.cols.Size {
		first, end := prim.Within(c.cols.At(0, j), stride, c.across, c.width)
		for channel := 0; channel < c.channels && first < end; channel++ {
			plane, pixels := c.planes[(channel*c.cols.Size+j)*c.planeSize:], image[channel*c.height*c.width+c.cols.At(first, j):]
			for r, y := range c.sources {
				if y += top * c.rows.Stride; 0 <= y && y < c.height {
					line := pixels[y*c.width:]
					for x, v := range plane[r*c.across+first : r*c.across+end] {
						line[x*stride] += v
					}
				}
			}
		}
	}
}
