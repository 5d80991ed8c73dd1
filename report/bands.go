package report

import (
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const shadeOpacity = 0x20

// markers end the curves. With the dashes they tell 20 apart without any colour.
var markers = []draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}, diamond{}}

type diamond struct{}

// DrawGlyph implements [draw.GlyphDrawer].
func (diamond) DrawGlyph(c *draw.Canvas, style draw.GlyphStyle, at vg.Point) {
	r := 1.25 * style.Radius
	c.FillPolygon(style.Color, []vg.Point{{X: at.X - r, Y: at.Y}, {X: at.X, Y: at.Y + r}, {X: at.X + r, Y: at.Y}, {X: at.X, Y: at.Y - r}})
}

func markerStyle(i int) draw.GlyphStyle {
	return draw.GlyphStyle{Color: palette[i%len(palette)], Radius: vg.Points(3), Shape: markers[i%len(markers)]}
}

// bands draws all the shades of a chart and then its lines and their markers, so that none is hidden by a shade.
type bands struct {
	stretches []Band
	steps     bool
}

// laterMeans returns the points past the first tenth of each stretch, without their deviations.
// The tenth is the stretch's own, since a short one may lie wholly within that of the longest.
func (b bands) laterMeans() (means []Spread) {
	for _, s := range b.stretches {
		first, last := s.Points[0].Work, s.Points[len(s.Points)-1].Work
		for _, point := range s.Points {
			if point.Work >= first+(last-first)/10 {
				means = append(means, Spread{Work: point.Work, Mean: point.Mean})
			}
		}
	}
	return means
}

// Plot implements [plot.Plotter].
func (b bands) Plot(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	trace := func(points []Spread, deviations float64) (line []vg.Point) {
		for i, s := range points {
			y := s.Mean + deviations*s.Deviation
			if deviations < 0 { // A log axis has no place for an edge below zero.
				y = max(y, min(p.Y.Min, s.Mean))
			}
			at := vg.Point{X: toX(s.Work), Y: toY(y)}
			if b.steps && i > 0 {
				line = append(line, vg.Point{X: at.X, Y: line[len(line)-1].Y})
			}
			line = append(line, at)
		}
		return line
	}
	for _, s := range b.stretches {
		lower, solid := trace(s.Points, -1), palette[s.Style%len(palette)]
		slices.Reverse(lower)
		c.FillPolygon(color.NRGBA{R: solid.R, G: solid.G, B: solid.B, A: shadeOpacity}, c.ClipPolygonY(append(trace(s.Points, 1), lower...)))
	}
	for _, s := range b.stretches {
		line := trace(s.Points, 0)
		if len(line) == 1 { // A lone point has no shade, so it gets an error bar.
			c.StrokeLines(lineStyle(s.Style), append(trace(s.Points, -1), trace(s.Points, 1)...))
		} else {
			c.StrokeLines(lineStyle(s.Style), c.ClipLinesY(line)...)
		}
	}
	for _, s := range b.stretches {
		c.DrawGlyph(markerStyle(s.Style), trace(s.Points[len(s.Points)-1:], 0)[0])
	}
}
