package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/csbo/csbo/internal/atomicfile"
)

// Axis is a measure of work to draw metrics against.
type Axis int

// The measures of work that a [Point] holds.
const (
	Iterations Axis = iota
	InnerSteps
	Seconds
)

var axisLabels = map[Axis]string{Iterations: "outer iterations", InnerSteps: "inner steps", Seconds: "solver time (s)"}

func (a Axis) label() (string, error) {
	label, ok := axisLabels[a]
	if !ok {
		return "", fmt.Errorf("report: Against is %d: use Iterations, InnerSteps or Seconds", a)
	}
	return label, nil
}

// Of returns the work that it took to reach a point.
func (a Axis) Of(p Point) float64 {
	switch a {
	case InnerSteps:
		return float64(p.InnerSteps)
	case Seconds:
		return p.Seconds
	}
	return float64(p.Iteration)
}

// Panel is one chart of a picture.
type Panel struct {
	// Title stands above the chart. Empty means the names of the metrics. The
	// font has Latin, Greek and Cyrillic letters, but lacks symbols such as ∇.
	Title string
	// Metrics names the curves. Two or more get a legend.
	Metrics []string
	// Log makes the vertical axis logarithmic, and leaves out values that are
	// not positive. If that would leave nothing, the axis stays linear.
	Log bool
}

// PlotOptions adjusts a picture of a [History].
type PlotOptions struct {
	// Panels lists the charts. Nil means a linear one for each metric.
	Panels []Panel
	// Against is the horizontal axis. The zero value is [Iterations].
	Against Axis
}

// WritePNG draws the history as one picture. A value that is NaN or infinite
// leaves a gap in its curve, and an empty history gives empty charts.
func (h History) WritePNG(w io.Writer, options PlotOptions) error {
	charts, err := h.charts(options)
	if err != nil {
		return err
	}
	return drawCharts(w, charts)
}

// SavePNG writes the picture of [History.WritePNG] to a file.
func (h History) SavePNG(path string, options PlotOptions) error {
	return atomicfile.Write(path, func(w io.Writer) error { return h.WritePNG(w, options) })
}

func (h History) charts(options PlotOptions) ([]chart, error) {
	xLabel, err := options.Against.label()
	if err != nil {
		return nil, err
	}
	names, err := h.metricNames()
	if err != nil {
		return nil, err
	}
	panels := slices.Clip(options.Panels)
	if len(panels) == 0 {
		for _, name := range names {
			panels = append(panels, Panel{Metrics: []string{name}})
		}
	}
	if len(panels) == 0 {
		return []chart{{xLabel: xLabel}}, nil
	}
	charts := make([]chart, len(panels))
	for i, panel := range panels {
		if len(panel.Metrics) == 0 {
			return nil, fmt.Errorf("report: panel %d has no Metrics: name some of %q", i, names)
		}
		charts[i] = chart{title: cmp.Or(panel.Title, readable(strings.Join(panel.Metrics, ", "))), xLabel: xLabel, log: panel.Log}
		for _, name := range panel.Metrics {
			if len(h) > 0 && !slices.Contains(names, name) {
				return nil, fmt.Errorf("report: the history has no metric %q: it has %q", name, names)
			}
			charts[i].curves = append(charts[i].curves, h.curve(name, options.Against))
		}
	}
	return charts, nil
}

func (h History) curve(name string, against Axis) curve {
	c := curve{label: readable(name)}
	for _, p := range h {
		if value, ok := p.Metric(name); ok {
			c.points = append(c.points, xy{X: against.Of(p), Y: value})
		}
	}
	return c
}

func readable(name string) string { return strings.ReplaceAll(name, "_", " ") }
