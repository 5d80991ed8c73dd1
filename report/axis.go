package report

import (
	"math"
	"strconv"

	"gonum.org/v1/plot"
)

// The ticks are our own because gonum's label only powers of ten on a log axis,
// which leaves a short one bare, and only about three values on a linear one.

// flat is the relative range under which a curve is drawn as constant.
const flat = 1e-7

// linearAxis widens the range of the data by a share of it on each side.
func linearAxis(a *plot.Axis, margin float64) {
	if a.Min > a.Max { // There is no data.
		a.Min, a.Max = 0, 1
	}
	span, size := a.Max-a.Min, max(math.Abs(a.Min), math.Abs(a.Max))
	pad := margin * span
	switch {
	case size < 1/largest:
		pad = 1
	case span < flat*size:
		pad = size / 10
	}
	a.Min, a.Max = a.Min-pad, a.Max+pad
	a.Tick.Marker = plot.TickerFunc(linearTicks)
}

// logAxis needs a positive range.
func logAxis(a *plot.Axis) {
	pad := min(math.Exp(0.04*(math.Log(a.Max)-math.Log(a.Min))), 10)
	if a.Max-a.Min < flat*a.Max {
		pad = 2
	}
	a.Min, a.Max = a.Min/pad, a.Max*pad
	a.Scale, a.Tick.Marker = plot.LogScale{}, plot.TickerFunc(logTicks)
}

// linearTicks marks at most six multiples of 1, 2 or 5 times a power of ten.
func linearTicks(low, high float64) []plot.Tick {
	least := (high - low) / 5.5
	unit := math.Pow10(int(math.Floor(math.Log10(least))))
	step := 10 * unit
	for _, multiple := range []float64{5, 2, 1} {
		if multiple*unit >= least {
			step = multiple * unit
		}
	}
	var ticks []plot.Tick
	for i := int64(math.Ceil(low / step)); float64(i)*step <= high; i++ {
		ticks = append(ticks, labelled(float64(i)*step))
	}
	return ticks
}

func logTicks(low, high float64) []plot.Tick {
	first, last := math.Log10(low), math.Log10(high)
	decades := last - first
	if decades < 1 {
		return linearTicks(low, high)
	}
	stride := int(math.Ceil(decades / 7))
	var ticks []plot.Tick
	for power := int(math.Floor(first)); float64(power) <= last; power++ {
		for digit := 1; digit <= 9; digit++ {
			switch value := float64(digit) * math.Pow10(power); {
			case value < low || value > high:
			case digit == 1 && power%stride == 0, decades < 2.5 && (digit == 2 || digit == 5):
				ticks = append(ticks, labelled(value))
			case stride == 1:
				ticks = append(ticks, plot.Tick{Value: value})
			}
		}
	}
	return ticks
}

func labelled(value float64) plot.Tick {
	// Ten digits hide the rounding in a multiple such as 3 × 0.1.
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 10, 64), 64)
	return plot.Tick{Value: value, Label: strconv.FormatFloat(rounded, 'g', -1, 64)}
}
