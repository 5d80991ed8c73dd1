package step

import (
	"math"

	"github.com/csbo/csbo/solvers/internal/outer"
)

// clip limits the k-th gradient to a multiple of the root mean square of the earlier ones. The multiple grows as ½√k, so its
// bias vanishes (Catoni, 2012): a rare large gradient that recurs comes to count in full, and one that does not
// at most doubles the mean square, in which it has the weight 4/k.
type clip struct{ k, limit, weight float64 }

const (
	// firstLimit is so many deviations that only a heavy tail reaches it.
	firstLimit = 10
	// shortestMemory is the fewest gradients that a mean covers, once there are as many.
	shortestMemory = 10
	// unsettled is the number of gradients in which one that dwarfs the others may have been the first.
	unsettled = 4
)

func newClip(k float64) clip {
	return clip{k, max(firstLimit, math.Sqrt(k/averagePower)), max(1/k, min(outer.RecentWeight(k), 1.0/shortestMemory))}
}

// longest is the most that a gradient of a positive length counts for. It corrects a scale that is missing, or that a wild first gradient set.
func (c clip) longest(length float64, scale *float64) float64 {
	if *scale == 0 {
		*scale = length
	} else if c.k <= unsettled {
		*scale = min(*scale, firstLimit*length)
	}
	return c.limit * *scale
}

// apply takes a positive length into scale, the root mean square, and returns the clipped length over the new scale.
func (c clip) apply(length float64, scale *float64) float64 {
	relative := min(length, c.longest(length, scale))
	relative /= *scale
	change := math.Sqrt(1 + c.weight*(relative*relative-1))
	*scale *= change
	return relative / change
}
