package ops

import (
	"cmp"
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// varianceFloor is added to each variance. It is PyTorch's default eps.
const varianceFloor = 1e-5

// LayerNorm returns scale·(a − mean)/√(variance + 1e-5) + shift. The statistics
// are taken over a's last axes, whose shape scale and shift have. Either may be
// nil; if both are, the axis is the last.
func LayerNorm(a, scale, shift *gorgonia.Node) *gorgonia.Node {
	shape := nodes.Shape(a)
	first := len(shape) - 1
	if given := cmp.Or(scale, shift); given != nil {
		first = len(shape) - len(nodes.Shape(given))
	}
	if first < 0 || first == len(shape) {
		panic(fmt.Errorf("layernorm: shape mismatch: the input is %v, and scale and shift must have the shape of its last axes", shape))
	}
	for _, given := range []*gorgonia.Node{scale, shift} {
		if given != nil && !nodes.Shape(given).Equal(shape[first:]) {
			panic(fmt.Errorf("layernorm: shape mismatch: scale or shift is %v, and the input's last axes are %v", nodes.Shape(given), shape[first:]))
		}
	}
	centred, factor := centre(a, prim.Axes(len(shape))[first:]...)
	out := Mul(centred, factor)
	if scale != nil {
		out = Mul(out, scale)
	}
	if shift != nil {
		out = Add(out, shift)
	}
	return out
}

// GroupNorm normalises as [LayerNorm] does, over each of some equal groups of
// channels, in a of shape (count, channels, …). Scale and shift have a number
// for each channel, and either may be nil.
func GroupNorm(a *gorgonia.Node, groups int, scale, shift *gorgonia.Node) *gorgonia.Node {
	return channelNorm("groupnorm", a, groups, scale, shift, 2, 3)
}

// BatchNorm normalises as [LayerNorm] does, over each channel of all the rows
// at hand, in a of shape (rows, channels, …). It keeps no running statistics.
// Scale and shift have a number for each channel, and either may be nil.
func BatchNorm(a, scale, shift *gorgonia.Node) *gorgonia.Node {
	if shape := nodes.Shape(a); len(shape) >= 2 && shape.Size() == shape[1] {
		panic(fmt.Errorf("batchnorm: shape %v has one number for each channel, and so no variance: give it more rows, or use LayerNorm", shape))
	}
	return channelNorm("batchnorm", a, 1, scale, shift, 0, 3)
}

// channelNorm takes statistics over some axes of a as (rows, groups, channels of a group, the rest).
func channelNorm(name string, a *gorgonia.Node, groups int, scale, shift *gorgonia.Node, axes ...int) *gorgonia.Node {
	shape := nodes.Shape(a)
	if len(shape) < 2 {
		panic(fmt.Errorf("%s: shape mismatch: the input is %v, and needs an axis of rows and one of channels", name, shape))
	}
	if groups < 1 || shape[1]%groups != 0 {
		panic(fmt.Errorf("%s: the %d channels of shape %v cannot form %d equal groups", name, shape[1], shape, groups))
	}
	channels := shape[1] / groups
	centred, factor := centre(Reshape(a, shape[0], groups, channels, -1), axes...)
	if scale != nil { // on the small operand, which spares a pass over the large one
		factor = Mul(factor, perChannel(name, "scale", scale, groups, channels, 1))
	}
	out := Mul(centred, factor)
	if shift != nil {
		out = Add(out, perChannel(name, "shift", shift, groups, channels, 1))
	}
	return nodes.Reshape(out, shape)
}

// centre returns a − mean, and 1/√(variance + varianceFloor). It adds the
// negated mean, so that the gradient negates the small operand too.
func centre(a *gorgonia.Node, axes ...int) (centred, factor *gorgonia.Node) {
	centred = Add(a, Neg(KeepDims(Mean, a, axes...)))
	return centred, InverseSqrt(Add(KeepDims(Mean, Square(centred), axes...), Scalar(varianceFloor)))
}
