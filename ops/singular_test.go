package ops_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// factorings gives the error of each op that factors a matrix.
func factorings() map[string]func(a *mat.Dense) error {
	all := map[string]func(a *mat.Dense) error{}
	for name, op := range map[string]func(node) node{
		"Solve": func(a node) node { return ops.Solve(a, a) }, "LogDet": ops.LogDet, "Cholesky": ops.Cholesky,
	} {
		f := autodiff.NewFunction(func(x, _, _, _ model.Inputs) node { return op(x.Get("a")) })
		all[name] = func(a *mat.Dense) error {
			n, _ := a.Dims()
			_, err := f.Eval(model.Values{{Name: "a", Shape: []int{n, n}, Data: a.RawMatrix().Data}}, nil, nil, nil)
			return err
		}
	}
	return all
}

// inUnits scales rows and columns by powers of two up to 2^±spread, which rounds nothing.
func inUnits(a *mat.Dense, rng *rand.Rand, spread int, symmetric bool) {
	n, _ := a.Dims()
	powers := make([]int, 2*n)
	for i := range powers {
		powers[i] = rng.IntN(2*spread+1) - spread
	}
	if symmetric {
		copy(powers[n:], powers[:n])
	}
	a.Apply(func(i, j int, v float64) float64 { return math.Ldexp(v, powers[i]+powers[n+j]) }, a)
}

// A product of whole numbers is exact, and singular if its depth is under n.
func TestExactlySingularMatricesAreErrors(t *testing.T) {
	rng, ops := rand.New(rand.NewPCG(1, 1)), factorings()
	for trial := range 3000 {
		n, largest, symmetric := []int{2, 3, 5, 8, 12, 30}[rng.IntN(6)], []int{1, 9, 1000}[rng.IntN(3)], trial%2 == 0
		left := mat.NewDense(n, max(1, n-1-rng.IntN(3)/2), nil)
		draw := func(_, _ int, _ float64) float64 { return float64(rng.IntN(2*largest+1) - largest) }
		left.Apply(draw, left)
		if n > 2 && rng.IntN(3) == 0 { // so that the lost pivot is not the last
			left.SetRow(rng.IntN(n), left.RawRowView(rng.IntN(n)))
		}
		var a, right mat.Dense
		if right.CloneFrom(left); !symmetric {
			right.Apply(draw, left)
		}
		a.Mul(left, right.T())
		inUnits(&a, rng, 30*rng.IntN(2), symmetric)
		for name, factor := range ops {
			if err := factor(&a); (symmetric || name != "Cholesky") && (err == nil || !strings.Contains(err.Error(), "singular")) {
				t.Errorf("%s of the singular %d×%d matrix of trial %d gives the error %v", name, n, n, trial, err)
			}
		}
	}
}

func TestIllConditionedMatricesAreNotSingular(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	hilbert, gaussian := mat.NewDense(10, 10, nil), mat.NewDense(100, 100, nil) // with conditions 2e13 and 5e12
	hilbert.Apply(func(i, j int, _ float64) float64 { return 1 / float64(i+j+1) }, hilbert)
	gaussian.Apply(func(i, j int, _ float64) float64 {
		if i == j {
			return 1 + 1e-11
		}
		return math.Exp(-float64((i-j)*(i-j)) / 1000)
	}, gaussian)
	random := mat.NewDense(30, 30, nil)
	random.Apply(func(_, _ int, _ float64) float64 { return rng.NormFloat64() }, random)
	var scaled mat.Dense
	scaled.Mul(random, random.T())
	inUnits(&scaled, rng, 100, true)
	for _, a := range []*mat.Dense{hilbert, gaussian, &scaled} {
		for name, factor := range factorings() {
			if err := factor(a); err != nil {
				t.Errorf("%s of %d rows: %v", name, a.RawMatrix().Rows, err)
			}
		}
	}
}
