package compare

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/csbo/csbo/internal/atomicfile"
	"github.com/csbo/csbo/report"
)

// PlotOptions adjusts a picture of a [Result].
type PlotOptions struct {
	// Against is the horizontal axis. The zero value is [report.Iterations].
	Against report.Axis
	// Metrics names the charts, and Entries the curves. Nil means all. An entry's
	// colour and dashes follow its place in the comparison, whichever are shown.
	Metrics, Entries []string
	// LinearWork makes the horizontal axis linear instead of logarithmic.
	LinearWork bool
	// LinearMetrics keeps every vertical axis linear. Otherwise it is logarithmic
	// where the means are positive and span a factor of ten.
	LinearMetrics bool
	// Zoom lets a high start or a wide shade run off the chart, as [report.Figure] describes.
	Zoom bool
}

// WritePNG draws the [Result.Curve] of each entry, in one chart for each metric.
// The legend says which runs a curve leaves out.
//
// Curves against time are drawn as steps, or with EqualSpacing as lines. A shade is one sample standard deviation
// to each side. On a logarithmic axis, one that reaches zero runs to the foot of the chart.
func (r *Result) WritePNG(w io.Writer, options PlotOptions) error {
	figure, err := r.figure(options)
	if err != nil {
		return err
	}
	return figure.WritePNG(w)
}

// SavePNG writes the picture of [Result.WritePNG] to a file.
func (r *Result) SavePNG(path string, options PlotOptions) error {
	return atomicfile.Write(path, func(w io.Writer) error { return r.WritePNG(w, options) })
}

func (r *Result) figure(options PlotOptions) (report.Figure, error) {
	figure := report.Figure{Against: options.Against, LogWork: !options.LinearWork, Lines: r.grid.equal, Zoom: options.Zoom, Caption: "One seed"}
	if r.seeds > 1 {
		figure.Caption = fmt.Sprintf("Mean ± one standard deviation over %d seeds", r.seeds)
	}
	metrics := options.Metrics
	if len(metrics) == 0 {
		metrics = r.Metrics
	}
	indices, err := r.choose(options.Entries, metrics...)
	if err != nil {
		return figure, err
	}
	if r.seeds > 1 && slices.ContainsFunc(indices, func(i int) bool { return r.losses(r.Outcomes[i]) != "" }) {
		figure.Caption += ", less the runs in brackets"
	}
	if options.Zoom {
		figure.Caption += ". A shade or a curve's start may run off the chart."
	}
	for _, metric := range metrics {
		chart := report.Chart{Title: metric}
		for _, i := range indices {
			curve, err := r.Curve(r.Outcomes[i].Name, metric, options.Against)
			if err != nil {
				return figure, err
			}
			if figure.LogWork && r.interpolates(options.Against) {
				curve = r.Outcomes[i].fromFirstScore(curve, options.Against)
			}
			chart.Bands = append(chart.Bands, report.Band{Label: r.label(r.Outcomes[i]), Style: i, Points: curve})
		}
		chart.Log = !options.LinearMetrics && spansDecade(chart.Bands)
		figure.Charts = append(figure.Charts, chart)
	}
	return figure, nil
}

// fromFirstScore drops the points that are interpolated from the start of some run.
// Nothing was measured there, and a logarithmic axis would give them much of its width.
func (o Outcome) fromFirstScore(curve []report.Spread, against report.Axis) []report.Spread {
	for _, t := range o.with(Finished) {
		for len(curve) > 1 && t.reached(against, curve[0].Work) < 2 {
			curve = curve[1:]
		}
	}
	return curve
}

func (r *Result) label(o Outcome) string {
	label := o.Name
	if slices.ContainsFunc(o.with(Finished), func(t Trial) bool { return t.last().Iteration == 0 }) {
		label += ", too slow for one iteration on some seed"
	}
	if losses := r.losses(o); losses != "" {
		label += " (" + losses + ")"
	}
	return label
}

func spansDecade(bands []report.Band) bool {
	low, high := math.Inf(1), math.Inf(-1)
	for _, b := range bands {
		for _, s := range b.Points {
			if finite(s.Mean) {
				low, high = min(low, s.Mean), max(high, s.Mean)
			}
		}
	}
	return low > 0 && high >= 10*low
}
