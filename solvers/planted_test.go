package solvers_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// planted is a problem whose answer is known, in awkward units. With z = (x − offsetX)/unitX and u = (y − offsetY)/unitY,
//
//	g = unitG·(½uᵀAu + bend·Σ softplus(u) − u·ABz) + offsetG,    f = unitF·(½‖u − u*(best)‖² + offsetF).
//
// So F's only stationary point is z = best.
type planted struct {
	a, b                               *mat.Dense
	best, startZ, startU, unitX, unitY []float64
	bend, unitF, unitG                 float64
	offsetX, offsetY, offsetF, offsetG float64
}

const plantedX, plantedY = 4, 7

// withSpectrum has singular values from 1 down to 1/condition, and is symmetric if it is square.
func withSpectrum(rng *rand.Rand, rows, columns int, condition float64) *mat.Dense {
	var svd mat.SVD
	var left, right, out mat.Dense
	svd.Factorize(normalMatrix(rng, rows, columns), mat.SVDThin)
	svd.UTo(&left)
	if svd.VTo(&right); rows == columns {
		right = left
	}
	out.Product(&left, mat.NewDiagDense(columns, floats.LogSpan(make([]float64, columns), 1, 1/condition)), right.T())
	return &out
}

func times(m mat.Matrix, v []float64) []float64 {
	var out mat.VecDense
	out.MulVec(m, mat.NewVecDense(len(v), v))
	return out.RawVector().Data
}

func over(m mat.Matrix, v []float64) []float64 {
	var out mat.VecDense
	_ = out.SolveVec(m, mat.NewVecDense(len(v), v)) // It warns of the conditions that are tested.
	return out.RawVector().Data
}

// lower returns u*, and g's Hessian there, by damped Newton steps.
func (p planted) lower(z []float64) (u []float64, hessian *mat.Dense) {
	u = times(p.b, z)
	pull := times(p.a, u)
	for range 60 {
		hessian = mat.DenseCopyOf(p.a)
		if p.bend == 0 {
			break
		}
		slope := floats.SubTo(make([]float64, len(u)), times(p.a, u), pull)
		for i, v := range u {
			s := 1 / (1 + math.Exp(-v))
			slope[i] += p.bend * s
			hessian.Set(i, i, hessian.At(i, i)+p.bend*s*(1-s))
		}
		step := over(hessian, slope)
		floats.AddScaled(u, -min(1, 0.5/floats.Norm(step, math.Inf(1))), step)
	}
	return u, hessian
}

func inUnits(v, unit []float64, offset float64) []float64 {
	out := floats.MulTo(make([]float64, len(v)), v, unit)
	floats.AddConst(offset, out)
	return out
}

func fromUnits(v, unit []float64, offset float64) []float64 {
	out := slices.Clone(v)
	floats.AddConst(-offset, out)
	return floats.DivTo(out, out, unit)
}

func (p planted) problem(target []float64) model.Problem {
	plain := func(v node, unit []float64, offset float64) node {
		return ops.Div(ops.Sub(v, ops.Scalar(offset)), ops.Constant(unit))
	}
	product := func(m *mat.Dense, v node) node {
		rows, columns := m.Dims()
		return ops.MatMul(ops.Constant(m.RawMatrix().Data, rows, columns), v)
	}
	return model.Problem{
		X: []model.Var{{Name: "x", Shape: []int{plantedX}, Init: model.Given(inUnits(p.startZ, p.unitX, p.offsetX)...)}},
		Y: []model.Var{{Name: "y", Shape: []int{plantedY}, Init: model.Given(inUnits(p.startU, p.unitY, p.offsetY)...)}},
		F: func(_, y, _, _ model.Inputs) node {
			return ops.Scale(p.unitF, ops.Add(losses.Proximal(plain(y.Get("y"), p.unitY, p.offsetY), ops.Constant(target)), ops.Scalar(p.offsetF)))
		},
		G: func(x, y, _, _ model.Inputs) node {
			z, u := plain(x.Get("x"), p.unitX, p.offsetX), plain(y.Get("y"), p.unitY, p.offsetY)
			g := ops.Dot(u, product(p.a, ops.Sub(ops.Scale(0.5, u), product(p.b, z))))
			return ops.Add(ops.Scale(p.unitG, ops.Add(g, ops.Scale(p.bend, ops.Sum(ops.Softplus(u))))), ops.Scalar(p.offsetG))
		},
	}
}

func TestPlantedAnswersAreFoundInAnyUnits(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(1, 20))
	normals := func(n int, scale float64) []float64 {
		return floats.ScaleTo(make([]float64, n), scale, normalMatrix(rng, 1, n).RawRowView(0))
	}
	powers := func(n, most int) []float64 {
		out := make([]float64, n)
		for i := range out {
			out[i] = math.Pow10(rng.IntN(2*most+1) - most)
		}
		return out
	}
	for _, family := range []struct {
		name   string
		change func(*planted)
	}{
		{"plain", func(*planted) {}},
		{"units of x", func(p *planted) { p.unitX = powers(plantedX, 8) }},
		{"units of y", func(p *planted) { p.unitY = powers(plantedY, 8) }},
		{"units of f and g", func(p *planted) { p.unitF, p.unitG = powers(1, 8)[0], powers(1, 8)[0] }},
		{"an offset in f", func(p *planted) { p.offsetF = 1e10 }},
		{"an offset in g", func(p *planted) { p.offsetG = 1e14 }},
		{"an offset in x", func(p *planted) { p.offsetX = 1e9 }},
		{"an offset in y", func(p *planted) { p.offsetY = 1e8 }},
		{"a far x", func(p *planted) { p.startZ = normals(plantedX, 1e8) }},
		{"a far y", func(p *planted) { p.startU = normals(plantedY, 1e10) }},
		{"an answer of 0", func(p *planted) { p.best, p.startZ = p.startZ, p.best }},
		{"an ill-conditioned g", func(p *planted) { p.a, p.bend = withSpectrum(rng, plantedY, plantedY, 1e9), 0 }},
		{"an ill-conditioned F", func(p *planted) { p.b, p.bend = withSpectrum(rng, plantedY, plantedX, 1e5), 0; p.b.Scale(1e5, p.b) }},
	} {
		for trial := range 4 {
			p := planted{a: withSpectrum(rng, plantedY, plantedY, 10), b: withSpectrum(rng, plantedY, plantedX, 3), best: normals(plantedX, 1),
				startZ: make([]float64, plantedX), startU: make([]float64, plantedY), unitX: powers(plantedX, 0), unitY: powers(plantedY, 0),
				bend: float64(trial % 2), unitF: 1, unitG: 1}
			family.change(&p)
			z := normals(plantedX, 1)
			t.Run(fmt.Sprint(family.name, " ", trial), func(t *testing.T) { p.check(t, z) })
		}
	}
}

// check runs Auto, and then takes y* and ∇F at z in every way that a user can.
func (p planted) check(t *testing.T, z []float64) {
	target, _ := p.lower(p.best)
	problem := p.problem(target)
	result := must(solvers.Minimize(t.Context(), problem, nil, solvers.Settings{Iterations: 2000}))
	if wantClose(t, "z", fromUnits(result.X.Get("x"), p.unitX, p.offsetX), 1e-3, p.best...); result.Status != solvers.Converged {
		t.Errorf("it ended as %v", result.Status)
	}

	x := model.Values{datasets.Vector("x", inUnits(z, p.unitX, p.offsetX))}
	u, hessian := p.lower(z)
	solution := must(adaptAt(t, problem, x))
	if wantClose(t, "u*", fromUnits(solution.Y.Get("y"), p.unitY, p.offsetY), 1e-5, u...); solution.Stalled {
		t.Error("the adapter stalled")
	}
	want := times(p.b.T(), times(p.a, over(hessian, floats.SubTo(make([]float64, len(u)), u, target))))
	estimate := must(must(solvers.NewEstimator(problem, nil, solvers.Settings{})).Estimate(t.Context(), x, 1))
	for name, got := range map[string]model.Values{"the yardstick": scoreAt(t, problem, x).Gradient, "the estimator": estimate.Gradient} {
		inZ := inUnits(got.Get("x"), p.unitX, 0)
		if floats.Scale(1/p.unitF, inZ); floats.Distance(inZ, want, 2) > 1e-4*floats.Norm(want, 2) {
			t.Errorf("%s has ∇F = %v, want %v", name, inZ, want)
		}
	}
}
