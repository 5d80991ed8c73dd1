package importer

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/internal/compiler/gop"
)

// impure lists gorgonia's ops that draw random numbers or keep state between calls.
var impure = map[string]string{
	"dropoutOp": "Dropout", "randomOp": "a random node", "BatchNormOp": "BatchNorm", "GroupNormOp": "GroupNorm",
	"ctcLossOp": "CTCLoss", "yoloOp": "YOLOv3",
	"letOp": "Set", "readOp": "Read",
}

// refusal says why no engine can get the right answer from this node, if that is so.
func refusal(v view) error {
	if name, ok := impure[v.kind]; ok {
		return fmt.Errorf("it uses %s from gorgonia, which is random or keeps state: "+
			"draw noise as a part of η, and write the rest with package ops", name)
	}
	if dtype := v.Dtype(); dtype != tensor.Float64 && dtype != tensor.Int && dtype != tensor.Bool {
		return fmt.Errorf("node %s has elements of type %v: use float64", v.Name(), dtype)
	}
	switch {
	case v.kind == "softmaxOp":
		return errors.New("it uses gorgonia.SoftMax or LogSoftMax, which gorgonia merges with each other: use ops.Softmax or ops.LogSoftmax")
	case isLogSumExp(v):
		return errors.New("it uses gorgonia.LogSumExp, whose formula is wrong: use ops.LogSumExp")
	case isOddNorm(v):
		return errors.New("it uses gorgonia.Norm with an odd p, which leaves out the absolute value: use ops.Norm")
	case v.kind == "sliceOp", v.kind == "sliceIncrOp":
		start, end, step := v.bounds(v.child(0).Shape()[v.number("along")])
		if end <= start || step < 0 || step > 1 && ((end-start)%step != 0 || end-start == step) {
			return fmt.Errorf("it uses gorgonia.Slice with %d:%d:%d, whose length gorgonia gets wrong: use ops.SliceStep", start, end, step)
		}
	}
	return nil
}

// tapeFault says why the tape cannot differentiate this node, if that is so.
func tapeFault(v view) error {
	var faulty, safe string
	switch {
	case v.kind == "linAlgBinOp" && v.number("āBinaryOperator") == outerProduct:
		faulty, safe = "OuterProd", "Outer"
	case v.kind == "byIndicesOp":
		faulty, safe = "ByIndices", "Gather"
	case v.kind == "atOp":
		faulty, safe = "At", "Slice"
	case v.kind == "sliceOp" && v.child(0).Shape().TotalSize() == 1: // it panics
		faulty, safe = "Slice on a tensor of one element", "Slice"
	case v.kind == "diagFlatOp":
		faulty, safe = "DiagFlat", "Diag"
	case v.kind == "tensordotOp":
		faulty, safe = "Tensordot", "MatMul"
	case v.symbol() == "log2":
		faulty, safe = "Log2", "Log2"
	case v.symbol() == "invSqrt":
		faulty, safe = "InverseSqrt", "InverseSqrt"
	case v.symbol() == "softplus":
		faulty, safe = "Softplus", "Softplus"
	case v.kind == "maxPoolOp":
		faulty, safe = "MaxPool2D", "MaxPool2D"
	case v.kind == "avgPoolOp":
		faulty, safe = "AveragePool2D", "MeanPool2D"
	case isTwoNorm(v):
		faulty, safe = "Norm", "Norm"
	case v.kind == "sparsemaxOp" && (v.Dims() != 2 || v.number("axis") == 0):
		return errors.New("gorgonia.Sparsemax is right only along the rows of a matrix: reshape its operand, or use the compiled engine")
	case v.kind != "" && slices.ContainsFunc(v.children(), func(child *gorgonia.Node) bool { return !gop.IsRowMajor(child.Value()) }):
		return errors.New("gorgonia's ops can misread a column-major tensor or a view: use ops.Constant, or the compiled engine")
	default:
		return nil
	}
	return fmt.Errorf("gorgonia's own value or gradient of gorgonia.%s can be wrong: use ops.%s, or the compiled engine", faulty, safe)
}

// isTwoNorm matches √(Σ a²).
func isTwoNorm(v view) bool {
	return v.symbol() == "sqrt" && v.child(0).kind == "sumOp" && v.child(0).child(0).symbol() == "square"
}

// isLogSumExp matches log(Σ exp(a − max a) + max a).
func isLogSumExp(v view) bool {
	if v.symbol() != "ln" || v.child(0).symbol() != "+" {
		return false
	}
	sum, top := v.child(0).child(0), v.child(0).child(1)
	if sum.kind != "sumOp" || top.kind != "maxOp" || sum.child(0).symbol() != "exp" {
		return false
	}
	shifted := sum.child(0).child(0)
	return shifted.symbol() == "-" && shifted.child(1).Node == top.Node
}

// isOddNorm matches (Σ aᵖ)^(1/p) for odd p.
func isOddNorm(v view) bool {
	if v.symbol() != "^" || v.child(0).kind != "sumOp" {
		return false
	}
	power := v.child(0).child(0)
	if power.symbol() != "^" || power.child(0).symbol() == "abs" {
		return false
	}
	p := scalarOf(power.child(1))
	return math.Abs(math.Mod(p, 2)) == 1 && scalarOf(v.child(1)) == 1/p
}

// scalarOf is NaN for anything but a float64 constant.
func scalarOf(v view) float64 {
	if v.kind == "constantScalar" {
		if value, ok := v.Value().Data().(float64); ok {
			return value
		}
	}
	return math.NaN()
}
