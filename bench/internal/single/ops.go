package single

import (
	"context"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/bench/internal/race"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

type node = *gorgonia.Node

// op is a function of the arrays a and b that ops.py makes.
type op struct {
	name, about string
	build       func(a, b node) node
}

var table = []op{
	{"matmul", "400×400, as are the others", ops.MatMul},
	{"matvec", "", ops.MatMul},
	{"small-matmul", "16×16", ops.MatMul},
	{"transpose", "aᵀ times b", func(a, b node) node { return ops.Mul(ops.Transpose(a), b) }},
	{"sum", "of each row", func(a, _ node) node { return ops.Sum(a, 1) }},
	{"max", "", func(a, _ node) node { return ops.Max(a, 1) }},
	{"softmax", "", func(a, _ node) node { return ops.Softmax(a, 1) }},
	{"cumsum", "", func(a, _ node) node { return ops.Cumsum(a, 1) }},
	{"tanh", "", func(a, _ node) node { return ops.Tanh(a) }},
	{"gelu", "", func(a, _ node) node { return ops.GELU(a) }},
	{"pow", "|a|ᵇ", func(a, b node) node { return ops.Pow(ops.Abs(a), b) }},
	{"where", "", func(a, b node) node { return ops.Where(ops.Less(a, b), ops.Square(a), b) }},
	{"conv", "16 filters of 3×3 on 25 images of 8×24×24", func(a, b node) node { return ops.Conv2D(a, b, nil, ops.Padding(1)) }},
	{"maxpool", "3×3 with stride 2, on such images", func(a, _ node) node { return ops.MaxPool2D(a, ops.KernelSize(3), ops.Stride(2)) }},
	{"solve", "200×200, five columns", ops.Solve},
	{"cholesky", "200×200", func(a, _ node) node { return ops.Cholesky(a) }},
}

// Eval calls Function.Eval. Grad takes a gradient of ½‖op − 0.3‖² in all of the op's inputs, and a step along it.
var (
	Eval = suite("eval", "JAX or NumPy", op.timeEval)
	Grad = suite("grad", "JAX", op.timeGrad)
)

func suite(name, peer string, time func(op, race.Job, model.Values, float64) (float64, error)) race.Suite {
	s := race.Suite{Name: name, Peer: peer, OneCore: true}
	for _, o := range table {
		s.Cases = append(s.Cases, race.Case{Name: o.name, About: o.about, Time: func(job race.Job) (float64, error) {
			data, err := job.Arrays("a", "norm")
			if err != nil {
				return 0, err
			}
			inputs := model.Values{data["a"]}
			if b, ok := data["b"]; ok {
				inputs = append(inputs, b)
			}
			return time(o, job, inputs, data["norm"].Data[0])
		}})
	}
	return s
}

func (o op) of(in model.Inputs, inputs model.Values) node {
	return o.build(in.Get("a"), in.Get(inputs[len(inputs)-1].Name))
}

func (o op) timeEval(job race.Job, inputs model.Values, norm float64) (float64, error) {
	f := autodiff.NewFunction(func(x, _, _, _ model.Inputs) node { return o.of(x, inputs) })
	return checked(job, norm, func() ([]float64, error) {
		result, err := f.Eval(inputs, nil, nil, nil)
		return result.Data, err
	})
}

func (o op) timeGrad(job race.Job, inputs model.Values, _ float64) (float64, error) {
	// An inner step moves both y and z, and a tiny one leaves the op's domain alone.
	const gradientsPerStep, stepSize = 2, 1e-30
	problem := model.Problem{X: []model.Var{{Name: "x"}},
		F: func(x, _, _, _ model.Inputs) node { return ops.Square(x.Get("x")) },
		G: func(_, y, _, _ model.Inputs) node {
			return ops.Scale(0.5, ops.Sum(ops.Square(ops.Sub(o.of(y, inputs), ops.Scalar(0.3)))))
		}}
	for _, t := range inputs {
		problem.Y = append(problem.Y, model.Var{Name: t.Name, Shape: t.Shape, Init: model.Given(t.Data...)})
	}
	estimator, err := solvers.NewEstimator(problem, nil, solvers.Settings{Method: solvers.Penalty{}, InnerStep: solvers.Constant(stepSize)})
	if err != nil {
		return 0, err
	}
	steps := loopSteps(len(inputs[0].Data))
	seconds, err := perCall(job, func() error {
		_, err := estimator.Estimate(context.Background(), model.Values{{Name: "x", Data: []float64{0}}}, steps)
		return err
	})
	return seconds / float64(gradientsPerStep*steps), err
}

// loopSteps is the length of a loop on that many numbers, as in ops.py.
func loopSteps(numbers int) int { return max(10, 1<<18/numbers) }
