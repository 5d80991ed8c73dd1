package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"gonum.org/v1/plot"
)

// figureSize makes room for many more curves than a history has.
const figureSize = 1.25

// Spread is the mean and the standard deviation of a metric after some work.
type Spread struct {
	Work, Mean, Deviation float64
}

// Band is a curve of means, shaded one deviation to each side.
type Band struct {
	// Label stands in the legend, even if there are no points.
	Label string
	// Style picks a colour, a dash and a marker. Styles 0 to 8 differ in colour.
	Style int
	// Points are in the order of their work. A mean that is not finite leaves a
	// gap, and a deviation that is not finite leaves no shade.
	Points []Spread
}

// Chart is one panel of a [Figure].
type Chart struct {
	// Title stands above the chart, with spaces for its underscores.
	Title string
	// Log makes the vertical axis logarithmic if every mean is positive. A shade
	// that reaches zero then runs to the foot of the chart.
	Log   bool
	Bands []Band
}

// Figure is a picture of several charts, with one legend below them.
type Figure struct {
	Charts []Chart
	// Against is the horizontal axis. Unless Lines is set, curves against [Seconds]
	// are drawn as steps, so that none shows progress before it was made.
	Against Axis
	Lines   bool
	// WorkLabel, if set, replaces the name of that axis.
	WorkLabel string
	// LogWork makes that axis logarithmic, which leaves out the points at zero.
	LogWork bool
	// Zoom fits the vertical axes to the means past the first tenth of each curve's work.
	// A high start or a wide shade then runs off the chart, and does not squeeze the rest.
	Zoom bool
	// Caption is a line below the legend.
	Caption string
}

// WritePNG draws the figure.
func (f Figure) WritePNG(w io.Writer) error {
	xLabel, err := f.Against.label()
	if err != nil {
		return err
	}
	if len(f.Charts) == 0 {
		return errors.New("report: the figure has no Charts: add one")
	}
	shared := legend{caption: f.Caption}
	plots := make([]*plot.Plot, len(f.Charts))
	for i, c := range f.Charts {
		for _, b := range c.Bands {
			if b.Style < 0 {
				return fmt.Errorf("report: the Style of %q is %d: count styles from 0", b.Label, b.Style)
			}
			if k := (key{b.Label, b.Style}); !slices.Contains(shared.keys, k) {
				shared.keys = append(shared.keys, k)
			}
		}
		plots[i] = f.plot(c, cmp.Or(f.WorkLabel, xLabel))
	}
	return drawPlots(w, plots, figureSize, shared)
}

func (f Figure) plot(c Chart, xLabel string) *plot.Plot {
	layer := bands{steps: f.Against == Seconds && !f.Lines}
	var shown []Spread
	for _, b := range c.Bands {
		for _, points := range b.stretches(f.LogWork) {
			layer.stretches = append(layer.stretches, Band{Style: b.Style, Points: points})
			shown = append(shown, points...)
		}
	}
	p := emptyPlot(readable(c.Title), xLabel)
	p.Add(layer)
	for _, s := range shown {
		p.X.Min, p.X.Max = min(p.X.Min, s.Work), max(p.X.Max, s.Work)
	}
	fitted := shown
	if f.Zoom {
		fitted = layer.laterMeans()
	}
	for _, s := range fitted {
		p.Y.Min, p.Y.Max = min(p.Y.Min, s.Mean), max(p.Y.Max, s.Mean)
	}
	if f.LogWork && len(shown) > 0 {
		logAxis(&p.X)
	} else {
		linearAxis(&p.X, 0.01)
	}

	log := c.Log && len(shown) > 0 && !slices.ContainsFunc(shown, func(s Spread) bool { return s.Mean < 1/largest })
	floor := p.Y.Min / 3 // A lower edge near zero must not stretch a log axis.
	for _, s := range fitted {
		if low := s.Mean - s.Deviation; log {
			p.Y.Min = min(p.Y.Min, max(low, floor))
		} else {
			p.Y.Min = min(p.Y.Min, low)
		}
		p.Y.Max = max(p.Y.Max, s.Mean+s.Deviation)
	}
	if log {
		logAxis(&p.Y)
	} else {
		if f.Zoom && len(shown) > 0 { // Leave room to see where the highest curve comes from.
			p.Y.Max += (p.Y.Max - p.Y.Min) / 4
		}
		linearAxis(&p.Y, 0.04)
	}
	return p
}

// stretches splits the band at the points that its axes cannot show.
func (b Band) stretches(logWork bool) [][]Spread {
	stretches := [][]Spread{nil}
	for _, s := range b.Points {
		if s.Deviation = math.Abs(s.Deviation); !(s.Deviation <= largest) {
			s.Deviation = 0
		}
		if math.Abs(s.Work) <= largest && math.Abs(s.Mean) <= largest && (!logWork || s.Work >= 1/largest) {
			stretches[len(stretches)-1] = append(stretches[len(stretches)-1], s)
		} else {
			stretches = append(stretches, nil)
		}
	}
	return slices.DeleteFunc(stretches, func(points []Spread) bool { return points == nil })
}
