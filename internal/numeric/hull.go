package numeric

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Hull finds the shortest vector in the convex hull of those added to it, by Wolfe's method (1976).
// It keeps only the vectors that the shortest one needs.
type Hull struct {
	// Shortest is nil until a vector is added.
	Shortest []float64
	corners  [][]float64
	weights  []float64
}

// Copies is about how many vectors the next [Hull.Add] allocates.
func (h *Hull) Copies() int { return 4 * (len(h.corners) + 1) }

// Add keeps v.
func (h *Hull) Add(v []float64) {
	h.corners, h.weights = append(h.corners, v), append(h.weights, 0)
	for {
		// The weights move towards those of the affine hull's shortest vector, until one of them is 0.
		target, share, leaving := h.affine(), 1.0, -1
		for i, w := range h.weights {
			if target[i] <= 0 && w <= share*(w-target[i]) {
				share, leaving = w/max(w-target[i], Epsilon), i
			}
		}
		floats.Scale(1-share, h.weights)
		floats.AddScaled(h.weights, share, target)
		if leaving < 0 {
			break
		}
		h.corners, h.weights = slices.Delete(h.corners, leaving, leaving+1), slices.Delete(h.weights, leaving, leaving+1)
	}
	h.Shortest = make([]float64, len(v))
	for i, corner := range h.corners {
		floats.AddScaled(h.Shortest, h.weights[i], corner)
	}
}

// affine returns the weights, which sum to 1, of the shortest combination of the corners.
// If the newest corner adds no dimension, it gets none.
func (h *Hull) affine() []float64 {
	first, rest := h.corners[0], h.corners[1:]
	weights := make([]float64, len(h.corners))
	if len(rest) > 0 {
		edges := mat.NewDense(len(first), len(rest), nil)
		for j, corner := range rest {
			edges.SetCol(j, floats.SubTo(make([]float64, len(first)), first, corner))
		}
		if len(rest) > len(first) || mat.NewVecDense(len(rest), weights[1:]).SolveVec(edges, mat.NewVecDense(len(first), first)) != nil {
			copy(weights, h.weights)
			weights[len(rest)] = 0
		}
	}
	weights[0] = 1 - floats.Sum(weights[1:])
	return weights
}
