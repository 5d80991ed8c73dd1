package presets

import (
	"math"

	"github.com/csbo/csbo/solvers"
)

// Paper holds the numbers in which the paper's appendices B.9 and B.10 differ.
type Paper struct {
	Penalty, RTMLMC, Hessian, Reduction Printed
	// Contexts is the minibatch of the two RT-MLMC methods.
	Contexts int
	// SeriesStep is stocBiO's η.
	SeriesStep float64
}

// Printed is a method's α₀, β₀ and K.
type Printed struct {
	Outer, Inner float64
	Iterations   int
}

// Printed returns a method's settings in the paper. It prints none for [DoubleLoop]
// and [OneHot], which take those of their siblings, nor for [Auto].
func (p Presets) Printed(method string) (solvers.Settings, error) {
	var s solvers.Settings
	var printed Printed
	switch method {
	case Auto:
		return p.Default(method)
	case Penalty:
		printed = p.Paper.Penalty
		s.Method, s.OuterStep = solvers.Penalty{Lambda0: 2}, solvers.InverseSqrt(printed.Outer)
	case RTMLMC, Undamped:
		levels := solvers.RTMLMC{Lambda0: 2, MaxLevel: 37, Threshold: 10, Damping: 0.05}
		if method == Undamped {
			levels.Damping = 1
		}
		printed, s.Contexts = p.Paper.RTMLMC, p.Paper.Contexts
		s.Method, s.OuterStep = levels, solvers.Constant(printed.Outer)
	case Hessian, DoubleLoop:
		printed, s.Contexts = p.Paper.Hessian, p.Paper.Contexts
		s.Method = solvers.Hessian{Epochs: 12, DoubleLoop: method == DoubleLoop, HessianStep: 0.1} // L_g,1 = 10
		s.OuterStep = func(t int) float64 {
			if t > 1000 {
				return printed.Outer / float64(t)
			}
			return printed.Outer / math.Sqrt(float64(max(t, 1)))
		}
	case Reduction, OneHot:
		printed = p.Paper.Reduction
		s.Method = solvers.Reduction{Basis: p.basis(method), Steps: 100, Terms: 30, HessianStep: p.Paper.SeriesStep}
		s.OuterStep, s.InnerStep = solvers.Constant(printed.Outer), solvers.Constant(printed.Inner)
	}
	if s.Iterations = printed.Iterations; s.InnerStep == nil {
		s.InnerStep = solvers.Harmonic(printed.Inner, 1)
	}
	return s, nil
}
