package steps

import (
	"math"
	"math/rand/v2"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

type node = *gorgonia.Node

// fit is a model whose f is a loss on validation rows, and whose g is that
// loss on training rows plus a regulariser. A row has an input a and a target t.
type fit struct {
	x, y            []model.Var
	loss            func(x, y model.Inputs, a, t node) node
	regulariser     func(x, y model.Inputs, a node) node
	inputs, targets model.Tensor
	batch           int
	beta0           float64
}

func (f fit) task() (task, error) {
	f.inputs.Name, f.targets.Name = "a", "t"
	columns := model.Values{f.inputs, f.targets}
	source, err := datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{
		{Columns: columns, Batch: f.batch}, {Columns: columns, Batch: f.batch, Prefix: "val_"}}})
	return task{model.Problem{X: f.x, Y: f.y,
		F: func(x, y, eta, _ model.Inputs) node { return f.loss(x, y, eta.Get("val_a"), eta.Get("val_t")) },
		G: func(x, y, eta, _ model.Inputs) node {
			return ops.Add(f.loss(x, y, eta.Get("a"), eta.Get("t")), f.regulariser(x, y, eta.Get("a")))
		},
	}, source, f.beta0}, err
}

// proximalTask starts y at x, and pulls it there by ½‖y − x‖².
func (f fit) proximalTask() (task, error) {
	for _, v := range f.x {
		f.y = append(f.y, model.Var{Name: v.Name, Init: model.FromX(v.Name)})
	}
	f.regulariser = func(x, y model.Inputs, _ node) node {
		sum := ops.Scalar(0)
		for _, v := range f.x {
			sum = ops.Add(sum, losses.Proximal(y.Get(v.Name), x.Get(v.Name)))
		}
		return sum
	}
	return f.task()
}

func logistic() (task, error) {
	layer := model.Linear{In: 300, Out: 7, NoBias: true}
	return fit{x: layer.Vars(), inputs: normal(4096, 300), targets: oneHot(4096, 7), batch: 5, beta0: 0.5,
		loss: func(_, y model.Inputs, a, t node) node { return losses.CrossEntropy(layer.Apply(y, a), t) },
	}.proximalTask()
}

func tanhMLP() (task, error) {
	network := model.MLP{Sizes: []int{37, 19, 3}, Hidden: ops.Tanh}
	return fit{x: network.Vars(), inputs: normal(4096, 37), targets: oneHot(4096, 3), batch: 4, beta0: 0.25,
		loss: func(_, y model.Inputs, a, t node) node { return losses.CrossEntropy(network.Apply(y, a), t) },
	}.proximalTask()
}

// frozenMLP fits a linear head y on the features of a network x.
func frozenMLP() (task, error) {
	body := model.MLP{Sizes: []int{784, 256, 64}, Output: ops.ReLU}
	head := model.Linear{Name: "head", In: 64, Out: 5, NoBias: true}
	return fit{x: body.Vars(), y: head.Vars(), inputs: normal(8192, 784), targets: oneHot(8192, 5), batch: 25, beta0: 0.5,
		loss: func(x, y model.Inputs, a, t node) node {
			return losses.CrossEntropy(head.Apply(y, body.Apply(x, a)), t)
		},
		regulariser: func(_, y model.Inputs, _ node) node { return losses.L2(y.Get("headw")) },
	}.task()
}

func largeProduct() (task, error) {
	layer := model.Linear{In: 1024, Out: 256, NoBias: true}
	return fit{x: layer.Vars(), inputs: normal(2048, 1024), targets: normal(2048, 256), batch: 128, beta0: 0.25,
		loss: func(_, y model.Inputs, a, t node) node { return losses.Squared(layer.Apply(y, a), t) },
	}.proximalTask()
}

// tiny is logistic regression on eight features, with a weight decay for each as x.
func tiny() (task, error) {
	w := []model.Var{{Name: "w", Shape: tensor.Shape{8}}}
	return fit{x: w, y: w, inputs: normal(4096, 8), targets: integers(2, 4096), batch: 1, beta0: 0.5,
		loss: func(_, y model.Inputs, a, t node) node { return losses.Logistic(ops.MatMul(a, y.Get("w")), t) },
		regulariser: func(x, y model.Inputs, _ node) node {
			return losses.L2(y.Get("w"), losses.Weights(ops.Exp(x.Get("w"))))
		},
	}.task()
}

func elementwise() (task, error) {
	w := []model.Var{{Name: "w", Shape: tensor.Shape{10000}, Init: model.Normal(0, 0.1)}}
	return fit{x: w, inputs: normal(64, 10000), targets: normal(64, 10000), batch: 1, beta0: 0.1,
		loss: func(_, y model.Inputs, a, t node) node {
			w, one := y.Get("w"), ops.Scalar(1)
			soft := ops.Log(ops.Add(one, ops.Exp(ops.Mul(a, w))))
			huber := ops.Sqrt(ops.Add(one, ops.Square(ops.Sub(w, t))))
			return ops.Sum(ops.Add(ops.Square(soft), ops.Div(huber, ops.Add(one, ops.Square(a)))))
		},
	}.proximalTask()
}

// embedding predicts t from a pair of rows of y, and pulls only those rows towards x's.
func embedding() (task, error) {
	return fit{
		x:      []model.Var{{Name: "e", Shape: tensor.Shape{20000, 16}, Init: model.Normal(0, 0.1)}},
		y:      []model.Var{{Name: "e", Init: model.FromX("e")}},
		inputs: integers(20000, 65536, 2), targets: normal(65536), batch: 32, beta0: 0.25,
		loss: func(_, y model.Inputs, a, t node) node {
			pair := ops.Gather(y.Get("e"), a)
			return losses.Squared(ops.Sum(ops.Mul(ops.Slice(pair, 1, 0, 1), ops.Slice(pair, 1, 1, 2)), 1, 2), t)
		},
		regulariser: func(x, y model.Inputs, a node) node {
			return losses.Proximal(ops.Gather(y.Get("e"), a), ops.Gather(x.Get("e"), a))
		},
	}.task()
}

// conv is eight 3×3 filters on 12×12 images, a ReLU and a linear layer.
func conv() (task, error) {
	head := model.Linear{In: 800, Out: 5, NoBias: true}
	filters := model.Var{Name: "k", Shape: tensor.Shape{8, 1, 3, 3}, Init: model.Normal(0, 0.1)}
	return fit{x: append(head.Vars(), filters), inputs: normal(4096, 144), targets: oneHot(4096, 5), batch: 4, beta0: 0.25,
		loss: func(_, y model.Inputs, a, t node) node {
			maps := ops.ReLU(ops.Conv2D(ops.Reshape(a, -1, 1, 12, 12), y.Get("k"), nil))
			return losses.CrossEntropy(head.Apply(y, ops.Reshape(maps, -1, 800)), t)
		},
	}.proximalTask()
}

// rng fills the models' tables.
var rng = rand.New(rand.NewPCG(0, 0))

// normal has rows of about unit length.
func normal(shape ...int) model.Tensor {
	width := tensor.Shape(shape).TotalSize() / shape[0]
	return testcases.Draw(rng, "", 1/math.Sqrt(float64(width)), shape...)
}

func integers(below int, shape ...int) model.Tensor {
	t := model.NewValues(model.Field{Shape: shape})[0]
	for i := range t.Data {
		t.Data[i] = float64(rng.IntN(below))
	}
	return t
}

func oneHot(rows, classes int) model.Tensor {
	t := model.NewValues(model.Field{Shape: tensor.Shape{rows, classes}})[0]
	for i := range rows {
		t.Data[i*classes+rng.IntN(classes)] = 1
	}
	return t
}
