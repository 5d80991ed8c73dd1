package model_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/model"
)

// p is the projection of v if it is in the set, and ⟨v − p, q − p⟩ ≤ 0 for every q in it.
func TestProjectionsGiveTheNearestPoint(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for name, c := range map[string]struct {
		project model.Projection
		holds   func([]float64) bool
	}{
		"box":     {model.Box(-1, math.Inf(1)), func(p []float64) bool { return slices.Min(p) >= -1 }},
		"ball":    {model.Ball(2), func(p []float64) bool { return floats.Norm(p, 2) <= 2+1e-12 }},
		"simplex": {model.Simplex(3), func(p []float64) bool { return slices.Min(p) >= 0 && math.Abs(floats.Sum(p)-3) < 1e-12 }},
	} {
		for range 300 {
			size, scale := 1+rng.IntN(9), math.Exp(3*rng.NormFloat64())
			draw := func() (v, p []float64) {
				for range size {
					v = append(v, scale*rng.NormFloat64())
				}
				p = slices.Clone(v)
				if err := c.project(model.Tensor{Data: p}); err != nil || !c.holds(p) {
					t.Fatalf("%s: %v became %v, %v", name, v, p, err)
				}
				return v, p
			}
			v, p := draw()
			_, q := draw()
			if floats.Dot(floats.SubTo(v, v, p), floats.SubTo(q, q, p)) > 1e-11*(1+scale) {
				t.Fatalf("%s: %v is not the nearest point", name, p)
			}
		}
	}
}

func TestEmptySetsAreErrors(t *testing.T) {
	for i, projection := range []model.Projection{model.Box(1, 0), model.Box(math.NaN(), 0), model.Ball(0), model.Simplex(-1)} {
		if projection(model.Tensor{Data: []float64{1}}) == nil {
			t.Errorf("set %d was accepted", i)
		}
	}
}
