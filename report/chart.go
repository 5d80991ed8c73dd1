package report

import (
	"image/color"
	"io"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

const (
	chartWidth, chartHeight = 4.4 * vg.Inch, 3.4 * vg.Inch
	chartMargin             = 0.15 * vg.Inch
	dotsPerInch             = 130
	// largest keeps the arithmetic of an axis from overflowing.
	largest = 1e300
)

// palette is Okabe and Ito's, which colour-blind readers can tell apart, less
// the yellow that is faint on white, and then Paul Tol's wine and a grey.
var palette = []color.RGBA{
	{0x00, 0x72, 0xB2, 0xFF}, {0xD5, 0x5E, 0x00, 0xFF}, {0x00, 0x9E, 0x73, 0xFF}, {0xCC, 0x79, 0xA7, 0xFF},
	{0xE6, 0x9F, 0x00, 0xFF}, {0x56, 0xB4, 0xE9, 0xFF}, {0x00, 0x00, 0x00, 0xFF}, {0x88, 0x22, 0x55, 0xFF},
	{0x88, 0x88, 0x88, 0xFF},
}

type xy = plotter.XY

type curve struct {
	label  string
	points []xy
}

type chart struct {
	title, xLabel string
	log           bool
	curves        []curve
}

// dashes tell curves apart in grey print too. Their number shares no factor with
// that of the colours, so 45 curves pass before a pair repeats.
var dashes = [][]vg.Length{nil, {6, 2.5}, {1.6, 1.8}, {7, 2, 1.6, 2}, {3.2, 3.2}}

func lineStyle(i int) draw.LineStyle {
	return draw.LineStyle{Color: palette[i%len(palette)], Width: vg.Points(1.6), Dashes: dashes[i%len(dashes)]}
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func drawCharts(w io.Writer, charts []chart) error {
	plots := make([]*plot.Plot, len(charts))
	for i, c := range charts {
		plots[i] = c.plot()
	}
	return drawPlots(w, plots, 1, legend{})
}

// drawPlots tiles the plots, at a multiple of the usual size, above the legend that they share.
func drawPlots(w io.Writer, plots []*plot.Plot, size vg.Length, shared legend) error {
	columns := min(len(plots), 3)
	if len(plots) == 4 {
		columns = 2
	}
	rows := (len(plots) + columns - 1) / columns
	width := max(vg.Length(columns)*size*chartWidth, shared.leastWidth())
	below := shared.height(width)
	image := vgimg.NewWith(vgimg.UseWH(width, vg.Length(rows)*size*chartHeight+below), vgimg.UseDPI(dotsPerInch))
	tiles := draw.Tiles{Rows: rows, Cols: columns, PadBottom: below}
	for i, p := range plots {
		tile := tiles.At(draw.New(image), i%columns, i/columns)
		p.Draw(draw.Crop(tile, chartMargin, -chartMargin, chartMargin, -chartMargin))
	}
	shared.draw(draw.New(image), width)
	_, err := vgimg.PngCanvas{Canvas: image}.WriteTo(w)
	return err
}

// emptyPlot has the fonts and the grid of every chart.
func emptyPlot(title, xLabel string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text = title, xLabel
	p.Title.Padding, p.Legend.Padding = vg.Points(6), vg.Points(3)
	p.Title.TextStyle.Font, p.X.Label.TextStyle.Font, p.Legend.TextStyle.Font = sans(13), sans(11), sans(10)
	p.X.Tick.Label.Font, p.Y.Tick.Label.Font = sans(10), sans(10)

	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = color.Gray{Y: 0xE0}, color.Gray{Y: 0xE0}
	p.Add(grid)
	return p
}

func (c chart) plot() *plot.Plot {
	log := c.log && slices.ContainsFunc(c.curves, func(c curve) bool { return len(c.stretches(true)) > 0 })
	p := emptyPlot(c.title, c.xLabel)
	for i, curve := range c.curves {
		style := lineStyle(i)
		for _, points := range curve.stretches(log) {
			if len(points) == 1 {
				p.Add(&plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: style.Color, Radius: vg.Points(2.5), Shape: draw.CircleGlyph{}}})
			} else {
				p.Add(&plotter.Line{XYs: points, LineStyle: style})
			}
		}
		if len(c.curves) > 1 {
			p.Legend.Add(curve.label, &plotter.Line{LineStyle: style})
		}
	}
	linearAxis(&p.X, 0)
	if log {
		logAxis(&p.Y)
	} else {
		linearAxis(&p.Y, 0.04)
	}
	c.placeLegend(p, log)
	return p
}

// placeLegend puts the legend in the corner that holds the fewest points.
func (c chart) placeLegend(p *plot.Plot, log bool) {
	fewest := math.MaxInt
	for _, corner := range []struct{ top, left bool }{{true, false}, {false, false}, {false, true}, {true, true}} {
		covered := 0
		for _, curve := range c.curves {
			for _, point := range slices.Concat(curve.stretches(log)...) {
				x, y := p.X.Norm(point.X), p.Y.Norm(point.Y)
				if (x < 0.5) == corner.left && (corner.top && y > 0.75 || !corner.top && y < 0.25) {
					covered++
				}
			}
		}
		if covered < fewest {
			fewest, p.Legend.Top, p.Legend.Left = covered, corner.top, corner.left
		}
	}
}

// stretches splits the curve at the points that its axes cannot show.
func (c curve) stretches(log bool) []plotter.XYs {
	var stretches []plotter.XYs
	var current plotter.XYs
	for _, p := range c.points {
		if math.Abs(p.X) <= largest && math.Abs(p.Y) <= largest && (!log || p.Y >= 1/largest) {
			current = append(current, p)
		} else if current != nil {
			stretches, current = append(stretches, current), nil
		}
	}
	if current != nil {
		stretches = append(stretches, current)
	}
	return stretches
}
