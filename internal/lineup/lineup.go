// Package lineup names the methods in the project's own figures, and gives each one style in all of them.
package lineup

import "slices"

// The methods' names in tables and legends.
const (
	Penalty    = "Algorithm 1"
	RTMLMC     = "Algorithm 2"
	Hessian    = "Hessian, RT-MLMC"
	DoubleLoop = "Hessian, double loop"
	Reduction  = "Reduction, Chebyshev"
	OneHot     = "Reduction, one-hot"
	Auto       = "Auto"
	Undamped   = "Algorithm 2, a1 = 1"
)

// order is that of the examples' comparisons, where an entry's style is its place.
var order = []string{Penalty, RTMLMC, Hessian, DoubleLoop, Reduction, OneHot, Auto, Undamped}

// Style returns the style of a curve by its name. What is not a method, such as a bound, gets one that no method has.
func Style(name string) int {
	if i := slices.Index(order, name); i >= 0 {
		return i
	}
	return len(order)
}
