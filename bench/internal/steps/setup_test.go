package steps

import (
	"fmt"
	"testing"

	"github.com/csbo/csbo/bench/internal/race"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// manyTensors has n small tensors in x, and as many in y, each with a term of its own in f and in g.
func manyTensors(n int) (p model.Problem) {
	for i := range n {
		name := fmt.Sprint("w", i)
		p.X = append(p.X, model.Var{Name: name, Shape: []int{4}, Init: model.Normal(0, 1)})
		p.Y = append(p.Y, model.Var{Name: name, Init: model.FromX(name)})
	}
	sum := func(term func(x, y node) node) model.Func {
		return func(x, y, _, _ model.Inputs) node {
			total := ops.Scalar(0)
			for _, v := range p.X {
				total = ops.Add(total, term(x.Get(v.Name), y.Get(v.Name)))
			}
			return total
		}
	}
	p.F = sum(func(_, y node) node { return ops.Sum(ops.Softplus(y)) })
	p.G = sum(func(x, y node) node { return losses.Proximal(y, ops.Tanh(x)) })
	return p
}

// BenchmarkSetUp times all that a run does up to the end of its first iteration.
func BenchmarkSetUp(b *testing.B) {
	for _, method := range []solvers.Method{solvers.Auto{}, solvers.Penalty{}} {
		for _, tensors := range []int{300, 3000} {
			b.Run(fmt.Sprintf("%T/%d", method, tensors), func(b *testing.B) {
				began := race.CPU()
				for b.Loop() {
					if _, err := solvers.Minimize(b.Context(), manyTensors(tensors), nil, solvers.Settings{Method: method, Iterations: 1}); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric((race.CPU()-began)/float64(b.N), "CPU-s")
			})
		}
	}
}
