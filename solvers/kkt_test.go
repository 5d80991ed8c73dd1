package solvers_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

func normalMatrix(rng *rand.Rand, rows, columns int) *mat.Dense {
	m := mat.NewDense(rows, columns, nil)
	m.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, m)
	return m
}

func tensorOf(name string, m *mat.Dense) model.Tensor {
	rows, columns := m.Dims()
	return model.Tensor{Name: name, Shape: []int{rows, columns}, Data: m.RawMatrix().Data}
}

// solveKKT minimises ½‖Ry‖² − q·y under Ay ≤ b, with equality in the first row, by trying every
// active set. For f = Σy, it also returns ∇F in R, q, A and b, end to end.
func solveKKT(r, q, a, b *mat.Dense) (y, gradient []float64) {
	m, n := a.Dims()
	for set := 1; set < 1<<m; set += 2 {
		system, right := mat.NewDense(n+m, n+m, nil), mat.NewDense(n+m, 2, nil)
		system.Slice(0, n, 0, n).(*mat.Dense).Mul(r.T(), r)
		for i := range n {
			right.SetRow(i, []float64{q.At(i, 0), 1})
		}
		for j := range m {
			system.Set(n+j, n+j, float64(1-set>>j&1))
			for i := 0; i < n && set>>j&1 == 1; i++ {
				system.Set(n+j, i, a.At(j, i))
				system.Set(i, n+j, a.At(j, i))
				right.Set(n+j, 0, b.At(j, 0))
			}
		}
		var both, slack, ofR, ofA, outer mat.Dense
		if both.Solve(system, right) != nil || mat.Cond(system, 2) > 1e12 {
			continue
		}
		y, nu, v, mu := both.Slice(0, n, 0, 1), both.Slice(n, n+m, 0, 1), both.Slice(0, n, 1, 2), both.Slice(n, n+m, 1, 2)
		slack.Mul(a, y)
		if slack.Sub(b, &slack); mat.Min(&slack) < -1e-9 || mat.Min(both.Slice(n+1, n+m, 0, 1)) < -1e-12 {
			continue
		}
		outer.Mul(y, v.T())
		outer.Add(mat.DenseCopyOf(outer.T()), &outer)
		ofR.Mul(r, &outer)
		outer.Reset()
		outer.Mul(nu, v.T())
		ofA.Mul(mu, y.T())
		ofA.Add(&ofA, &outer)
		ofR.Scale(-1, &ofR)
		ofA.Scale(-1, &ofA)
		gradient = append(append(ofR.RawMatrix().Data, mat.Col(nil, 0, v)...), ofA.RawMatrix().Data...)
		return mat.Col(nil, 0, y), append(gradient, mat.Col(nil, 0, mu)...)
	}
	return nil, nil
}

func TestRandomQuadraticProgramsAgreeWithTheirKKTSystems(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, size := range [][2]int{{2, 4}, {4, 6}, {15, 5}} {
		n, m := size[0], size[1]
		problem := model.Problem{
			X: []model.Var{{Name: "r", Shape: []int{n + 2, n}}, {Name: "q", Shape: []int{n, 1}}, {Name: "a", Shape: []int{m, n}}, {Name: "b", Shape: []int{m, 1}}},
			Y: []model.Var{{Name: "y", Shape: []int{n, 1}}},
			F: func(_, y, _, _ model.Inputs) node { return ops.Sum(y.Get("y")) },
			G: func(x, y, _, _ model.Inputs) node {
				return ops.Sub(losses.L2(ops.MatMul(x.Get("r"), y.Get("y"))), ops.Sum(ops.Mul(x.Get("q"), y.Get("y"))))
			},
			SubjectTo: func(x, y, _ model.Inputs) limits {
				left, right := ops.MatMul(x.Get("a"), y.Get("y")), x.Get("b")
				return limits{model.Equal(ops.Slice(left, 0, 0, 1), ops.Slice(right, 0, 0, 1)), model.AtMost(ops.Slice(left, 0, 1, m), ops.Slice(right, 0, 1, m))}
			},
		}
		adapter, yardstick := must(solvers.NewAdapter(problem, solvers.LowerSettings{})), must(solvers.NewYardstick(problem, nil, solvers.YardstickSettings{}))
		for trial := range 100 {
			r, q, a, b := normalMatrix(rng, n+2, n), normalMatrix(rng, n, 1), normalMatrix(rng, m, n), normalMatrix(rng, m, 1)
			x := model.Values{tensorOf("r", r), tensorOf("q", q), tensorOf("a", a), tensorOf("b", b)}
			y, want := solveKKT(r, q, a, b)
			s, err := adapter.Adapt(t.Context(), x, nil)
			if y == nil {
				refused(t, err, "no y is feasible")
				continue
			}
			score, got := must(yardstick.Score(t.Context(), x)), []float64{}
			for _, g := range score.Gradient {
				got = append(got, g.Data...)
			}
			if off := floats.Distance(got, want, 2) / floats.Norm(want, 2); err != nil || s.Stalled || score.Approximate || !(off < 1e-6) {
				t.Fatalf("%v, trial %d: ∇F is off by %.2g: %+v, %v", size, trial, off, s, err)
			}
			wantClose(t, fmt.Sprint(size, " y*"), s.Y.Get("y"), 1e-7, y...)
		}
	}
}

// A point that meets the conditions of a convex problem is its minimum. Here they are checked by plain arithmetic,
// for g = ½‖Ry‖² + q·y + λ‖y‖₁ with R of any rank, under Ay = b, two balls and a box.
func TestRandomConvexProgramsMeetTheirConditions(t *testing.T) {
	const n, m = 8, 3
	rng := rand.New(rand.NewPCG(3, 4))
	adapter := must(solvers.NewAdapter(model.Problem{
		X: []model.Var{{Name: "x"}}, Y: []model.Var{{Name: "y", Shape: []int{n}, Within: model.Box(-2, 2)}},
		G: func(x, y, _, xi model.Inputs) node {
			w := y.Get("y")
			return ops.Add(losses.L2(ops.MatMul(xi.Get("r"), w)), ops.Dot(xi.Get("q"), w), ops.Mul(x.Get("x"), losses.L1(w)))
		},
		SubjectTo: func(_, y, xi model.Inputs) limits {
			w := y.Get("y")
			return limits{model.Equal(ops.MatMul(xi.Get("a"), w), xi.Get("b")),
				model.AtMost(ops.Concat(0, ops.Reshape(losses.Proximal(w, xi.Get("centre")), 1), ops.Reshape(losses.L1(w), 1)), xi.Get("most"))}
		},
	}, solvers.LowerSettings{}))
	for trial := range 600 {
		r, q, a, centre := normalMatrix(rng, n, n), normalMatrix(rng, 1, n).RawRowView(0), normalMatrix(rng, m, n), normalMatrix(rng, 1, n).RawRowView(0)
		clear(r.RawMatrix().Data[n*[]int{0, 3, n}[trial%3]:])
		floats.AddTo(a.RawRowView(2), a.RawRowView(0), a.RawRowView(1))
		inside, b, lambda := mat.NewVecDense(n, nil), mat.NewVecDense(m, nil), rng.Float64()*float64(trial%2)
		for i := range n {
			inside.SetVec(i, 2*rng.Float64()-1)
		}
		b.MulVec(a, inside)
		most := []float64{math.Pow(floats.Distance(inside.RawVector().Data, centre, 2), 2)/2 + 100*float64(rng.IntN(2)) + 0.01, inside.Norm(1) + 100*float64(rng.IntN(2))}
		s, err := adapter.Adapt(t.Context(), at(lambda), model.Values{tensorOf("r", r), datasets.Vector("q", q), tensorOf("a", a),
			datasets.Vector("b", b.RawVector().Data), datasets.Vector("centre", centre), datasets.Vector("most", most)})
		if err != nil || s.Stalled || s.Violation > 1e-7 {
			t.Errorf("trial %d: got %+v, %v", trial, s, err)
			continue
		}
		y, nu := s.Y.Get("y"), s.Multipliers[1].Data
		var image, slope, pull mat.VecDense
		image.MulVec(r, mat.NewVecDense(n, y))
		slope.MulVec(r.T(), &image)
		pull.MulVec(a.T(), mat.NewVecDense(m, s.Multipliers[0].Data))
		off := nu[0]*math.Abs(math.Pow(floats.Distance(y, centre, 2), 2)/2-most[0]) + nu[1]*math.Abs(floats.Norm(y, 1)-most[1]) - min(nu[0], nu[1], 0)
		for i, v := range y { // y must be a fixed point of the proximal gradient step.
			to := v - (slope.AtVec(i) + q[i] - pull.AtVec(i) + nu[0]*(v-centre[i]))
			off += math.Abs(min(max(shrink(to, lambda+nu[1]), -2), 2) - v)
		}
		if !(off < 1e-6) {
			t.Errorf("trial %d: the conditions are off by %.2g at %+v", trial, off, s)
		}
	}
}

func shrink(v, by float64) float64 { return math.Copysign(max(math.Abs(v)-by, 0), v) }

func TestTwoRandomBallsAreFeasibleOnlyIfTheyMeet(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 9))
	problem := limited(4, firstOfY, func(x, y node) node { return ops.Dot(ops.Slice(x, 0, 0, 4), y) }, func(x, y node) limits {
		return limits{model.AtMost(losses.Proximal(y, ops.Slice(x, 0, 4, 8)), ops.Scalar(0.5))}
	})
	problem.X[0].Shape, problem.Y[0].Within = []int{8}, model.Ball(1)
	adapter := must(solvers.NewAdapter(problem, solvers.LowerSettings{}))
	for range 300 {
		x := normalMatrix(rng, 1, 8).RawRowView(0)
		if s, err := adapter.Adapt(t.Context(), model.Values{datasets.Vector("x", x)}, nil); floats.Norm(x[4:], 2) > 2 {
			refused(t, err, "no y is feasible")
		} else if err != nil || s.Stalled || s.Violation > 1e-8 {
			t.Errorf("at %v, got %+v, %v", x, s, err)
		}
	}
}
