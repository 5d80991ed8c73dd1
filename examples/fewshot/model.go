package main

import (
	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

const (
	filters = 32
	// sharpness turns the head's predictions, which lie near 0 and 1, into logits.
	sharpness = 30
)

var network = model.Sequential{Layers: []model.Layer{
	block(1), model.MaxPool2D{},
	block(filters), model.MaxPool2D{},
	block(filters), model.MaxPool2D{},
	block(filters), model.Flatten{},
}}

func block(channels int) model.Layer {
	return model.Sequential{Layers: []model.Layer{
		model.Conv2D{In: channels, Out: filters, Size: 3, Padding: 1},
		model.GroupNorm{Channels: filters},
		model.Activation(ops.ReLU),
	}}
}

// predict applies the head y to the network's features, each row of which is scaled to length 1.
func predict(x, y model.Inputs, images *gorgonia.Node) *gorgonia.Node {
	features := network.Apply(x, images)
	length := ops.Maximum(ops.Norm(features, 2, 1), ops.Scalar(1e-12))
	return ops.MatMul(ops.Div(features, ops.Reshape(length, -1, 1)), y.Get("head"))
}

// newProblem is for square images. Each episode fits a ridge head y to one image of each
// class, and the network x is judged by how that head does on other images of those classes.
func newProblem(side, ways int) model.Problem {
	pooled := side / 8
	return model.Problem{
		X: network.Vars(),
		Y: []model.Var{{Name: "head", Shape: []int{filters * pooled * pooled, ways}}},
		F: func(x, y, eta, _ model.Inputs) *gorgonia.Node {
			return losses.CrossEntropy(ops.Scale(sharpness, predict(x, y, eta.Get("val_images"))), eta.Get("val_labels"))
		},
		G: func(x, y, eta, _ model.Inputs) *gorgonia.Node {
			fit := losses.Proximal(predict(x, y, eta.Get("images")), ops.OneHot(eta.Get("labels"), ways))
			return ops.Add(fit, losses.L2(y.Get("head")))
		},
	}
}

func errorRate(x, y, eta, _ model.Inputs) *gorgonia.Node {
	return losses.ErrorRate(predict(x, y, eta.Get("val_images")), eta.Get("val_labels"))
}
