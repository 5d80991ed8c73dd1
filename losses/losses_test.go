package losses_test

import (
	"math"
	"strings"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

type node = *gorgonia.Node

func data(shape []int, values ...float64) model.Tensor {
	return model.Tensor{Shape: shape, Data: values}
}

func list(values ...float64) model.Tensor { return data([]int{len(values)}, values...) }

// run returns a loss and its gradient in the prediction.
func run(engine autodiff.Engine, loss func(p, t node) node, prediction, target model.Tensor) (float64, []float64, error) {
	prediction.Name, target.Name = "p", "t"
	oracle, err := autodiff.NewOracle(model.Problem{
		X: []model.Var{{Name: "p", Shape: prediction.Shape}},
		Y: []model.Var{{Name: "y"}},
		F: func(x, _, eta, _ model.Inputs) node { return loss(x.Get("p"), eta.Get("t")) },
		G: func(_, y, _, _ model.Inputs) node { return losses.L2(y.Get("y")) },
	}, model.Schema{Eta: []model.Field{{Name: "t", Shape: target.Shape}}}, engine)
	if err != nil {
		return 0, nil, err
	}
	y := model.NewValues(model.Field{Name: "y"})
	got, err := oracle.Gradients(autodiff.Point{X: model.Values{prediction}, Y: y, Z: y, Eta: model.Values{target}})
	return got.F, got.X.Get("p"), err
}

func with(loss func(p, t node, options ...losses.Option) node, weights ...float64) func(p, t node) node {
	return func(p, t node) node {
		if weights == nil {
			return loss(p, t, losses.Option{})
		}
		return loss(p, t, losses.Weights(ops.Constant(weights)))
	}
}

func huber(delta float64) func(p, t node, options ...losses.Option) node {
	return func(p, t node, options ...losses.Option) node { return losses.Huber(p, t, delta, options...) }
}

func newsvendor(sharpness float64) func(p, t node, options ...losses.Option) node {
	return func(p, t node, options ...losses.Option) node {
		return losses.Newsvendor(p, t, losses.Costs{Holding: 1, Shortage: 5, Sharpness: sharpness}, options...)
	}
}

func TestValuesAndGradients(t *testing.T) {
	oneRow, twoRows, tiny := []int{1, 3}, []int{2, 2}, math.Exp(-40)
	softmax := []float64{0.09003057317038046, 0.24472847105479767, -0.3347590442251781}
	for name, c := range map[string]struct {
		loss               func(p, t node) node
		prediction, target model.Tensor
		value              float64
		gradient           []float64
	}{
		"cross-entropy, one-hot":   {with(losses.CrossEntropy), data(oneRow, 1, 2, 3), data(oneRow, 0, 0, 1), 0.40760596444438, softmax},
		"cross-entropy, index":     {with(losses.CrossEntropy), data(oneRow, 1, 2, 3), list(2), 0.40760596444438, softmax},
		"cross-entropy, vector":    {with(losses.CrossEntropy), list(1, 2, 3), data(nil, 2), 0.40760596444438, softmax},
		"cross-entropy at ±800":    {with(losses.CrossEntropy), data(twoRows, 800, -800, 800, -800), list(0, 1), 800, []float64{0, 0, 0.5, -0.5}},
		"cross-entropy, confident": {with(losses.CrossEntropy), list(40, 0), data(nil, 0), tiny, []float64{-tiny, tiny}},
		"cross-entropy, weighted":  {with(losses.CrossEntropy, 0, 4), data(twoRows, 1, 2, 0, 0), list(0, 1), 2 * math.Ln2, []float64{0, 0, 1, -1}},
		"error rate with a tie":    {with(losses.ErrorRate), data(twoRows, 1, 2, 0, 0), list(0, 1), 0.75, []float64{0, 0, 0, 0}},
		"logistic":                 {with(losses.Logistic), list(0, 0), list(1, 0.25), math.Ln2, []float64{-0.25, 0.125}},
		"logistic at ±800":         {with(losses.Logistic), list(800, -800, 800, -800), list(1, 0, 0, 1), 400, []float64{0, 0, 0.25, -0.25}},
		"logistic, confident":      {with(losses.Logistic), list(40), list(1), tiny, []float64{-tiny}},
		"squared, column":          {with(losses.Squared), data([]int{2, 1}, 1, 800), list(0, -800), (0.5 + 1600*800) / 2, []float64{0.5, 800}},
		"squared, weighted":        {with(losses.Squared, 2, 0), data(twoRows, 1, 2, 3, 4), data(twoRows, 0, 0, 0, 0), 2.5, []float64{1, 2, 0, 0}},
		"Huber at ±800 and delta":  {with(huber(2)), list(1, 2, 800, -800), list(0, 0, 0, 0), (0.5 + 2 + 2*1598) / 4, []float64{0.25, 0.5, 0.5, -0.5}},
		"newsvendor at the kink":   {with(newsvendor(5)), list(3), list(3), 6 * math.Ln2 / 5, []float64{-2}},
		"newsvendor at ±800":       {with(newsvendor(5)), list(800, -800), list(0, 0), 2400, []float64{0.5, -2.5}},
		"newsvendor, unsmoothed":   {with(newsvendor(0), 1, 2), list(3, 1), list(2, 2), 5.5, []float64{0.5, -5}},
		"proximal":                 {with(losses.Proximal), list(800, 1), list(-800, 0), 1600*800 + 0.5, []float64{1600, 1}},
		"proximal, weighted":       {with(losses.Proximal, 2, 3), data(twoRows, 1, 1, 1, 2), data(twoRows, 0, 0, 0, 0), 9.5, []float64{2, 3, 2, 6}},
	} {
		for _, engine := range []autodiff.Engine{autodiff.Compiled, autodiff.Tape} {
			value, gradient, err := run(engine, c.loss, c.prediction, c.target)
			if err != nil || !(math.Abs(value-c.value) <= 1e-13*c.value) {
				t.Errorf("%s on %v: got %v, %v; want %v", name, engine, value, err, c.value)
				continue
			}
			for i, want := range c.gradient {
				if !(math.Abs(gradient[i]-want) <= 1e-15*(1+math.Abs(want))) {
					t.Errorf("%s on %v: the gradient is %v, want %v", name, engine, gradient, c.gradient)
				}
			}
		}
	}
}

func TestBadOperandsAreErrors(t *testing.T) {
	square := data([]int{2, 2}, 1, 2, 3, 4)
	for want, c := range map[string]struct {
		loss               func(p, t node) node
		prediction, target model.Tensor
	}{
		"never broadcast":            {with(losses.Squared), square, list(1, 2)},
		"(2) against ()":             {with(huber(1)), list(1, 2), data(nil, 1)},
		"weights of shape (3)":       {with(losses.Squared, 1, 2, 3), square, square},
		"L1: shape mismatch":         {func(p, t node) node { return losses.L1(p, losses.Weights(t)) }, data([]int{2, 1}, 1, 2), list(1, 2)},
		"L2: shape mismatch":         {with(losses.Proximal, 1, 2), data([]int{2, 1}, 1, 2), list(1, 2)},
		"delta is 0":                 {with(huber(0)), square, square},
		"Sharpness:-1":               {with(newsvendor(-1)), square, square},
		"at least two classes":       {with(losses.CrossEntropy), data([]int{2, 1}, 1, 2), list(0, 0)},
		"class label 2 is not":       {with(losses.CrossEntropy), square, list(0, 2)},
		"class label 0.5 is not":     {with(losses.ErrorRate), square, list(0, 0.5)},
		"label -1 is not between 0 ": {with(losses.Logistic), list(1, 2), list(1, -1)},
	} {
		for _, engine := range []autodiff.Engine{autodiff.Compiled, autodiff.Tape} {
			if _, _, err := run(engine, c.loss, c.prediction, c.target); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("on %v: got the error %v, want one with %q", engine, err, want)
			}
		}
	}
}
