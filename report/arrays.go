package report

import (
	"fmt"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"github.com/csbo/csbo/model"
)

// These start the names of a metric's two arrays in a checkpoint.
const (
	valuesOf = "metric/"
	presence = "has/"
)

// Arrays returns the history as arrays with one number for each point: iteration,
// inner_steps and seconds, and for each metric, metric/NAME with its values and
// has/NAME with 1 where a point has it. With [History.SetArrays], it makes a
// *History the History of a solvers.Checkpoint.
func (h History) Arrays() model.Values {
	var arrays model.Values
	column := func(name string) []float64 {
		if arrays.Get(name) == nil {
			arrays = append(arrays, model.NewValues(model.Field{Name: name, Shape: tensor.Shape{len(h)}})...)
		}
		return arrays.Get(name)
	}
	for i, p := range h {
		for axis, name := range workColumns {
			column(name)[i] = Axis(axis).Of(p)
		}
		for _, m := range p.Metrics {
			column(valuesOf + m.Name)[i], column(presence + m.Name)[i] = m.Value, 1
		}
	}
	return arrays
}

// SetArrays replaces the history with the one whose [History.Arrays] are given.
// If they are not a history's, it is left as it was.
func (h *History) SetArrays(arrays model.Values) error {
	count := len(arrays.Get(workColumns[0]))
	needed := slices.Clone(workColumns)
	var metrics []string
	for _, array := range arrays {
		if name, ok := strings.CutPrefix(array.Name, valuesOf); ok {
			metrics, needed = append(metrics, name), append(needed, array.Name, presence+name)
		}
	}
	for _, name := range needed {
		if got := len(arrays.Get(name)); got != count || count == 0 && len(arrays) > 0 {
			return fmt.Errorf("report: the arrays are not a History's: %q has %d numbers, for %d points", name, got, count)
		}
	}

	history := make(History, count)
	for i := range history {
		work := func(axis Axis) float64 { return arrays.Get(workColumns[axis])[i] }
		history[i] = Point{Iteration: int(work(Iterations)), InnerSteps: int64(work(InnerSteps)), Seconds: work(Seconds)}
		for _, name := range metrics {
			if arrays.Get(presence + name)[i] != 0 {
				history[i].Metrics = append(history[i].Metrics, Metric{name, arrays.Get(valuesOf + name)[i]})
			}
		}
	}
	*h = history
	return nil
}
