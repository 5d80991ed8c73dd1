package importer

import (
	"errors"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// translateConv returns nil unless v ends the nodes of a gorgonia.Conv2d:
// transpose(reshape(reshape(im2col(images)) · reshape(filters)ᵀ)).
func (g *Graph) translateConv(v view) *ir.Node {
	if v.kind != "transposeOp" || !prim.Shape(v.numbers("pattern")).Equal(prim.Shape{0, 3, 1, 2}) || v.child(0).kind != "reshapeOp" {
		return nil
	}
	product := v.child(0).child(0)
	if product.kind != "linAlgBinOp" || product.flag("transA") || !product.flag("transB") || product.child(0).kind != "reshapeOp" {
		return nil
	}
	patches := product.child(0).child(0)
	if patches.kind != "im2colOp" || !prim.Shape(v.child(0).Shape()[:3]).Equal(prim.Shape(patches.Shape()[:3])) || product.child(0).Shape()[1] != patches.Shape()[3] {
		return nil
	}
	w, images, filters := patchWindow(patches), g.translate(patches.child(0).Node), g.translate(product.child(1).Node)
	return build.Convolve(images, build.Reshape(filters, prim.Shape{v.Shape()[1], images.Shape[1], w.Rows.Size, w.Cols.Size}), w)
}

func patchWindow(v view) prim.Window {
	span := func(size, axis string) prim.Span {
		pad := v.number("pad" + axis)
		return prim.Span{Size: v.number(size), Stride: v.number("stride" + axis), Dilation: v.number("dilation" + axis), Before: pad, After: pad}
	}
	return prim.Window{Rows: span("h", "H"), Cols: span("w", "W")}
}

// translatePool gives an average pool its documented meaning: gorgonia divides by the image's width.
func translatePool(v view, images *ir.Node) *ir.Node {
	span := func(size, stride, before, after string) prim.Span {
		return prim.Span{Size: v.number(size), Stride: v.number(stride), Dilation: 1, Before: v.number(before), After: v.number(after)}
	}
	w := prim.Window{Rows: span("h", "strideH", "padNorth", "padSouth"), Cols: span("w", "strideW", "padWest", "padEast")}
	switch {
	case w.Rows.Before != w.Rows.After || w.Cols.Before != w.Cols.After:
		panic(errors.New("it uses gorgonia's pooling with unequal padding, which gorgonia puts on the wrong sides: use ops.Pad, and ops.MaxPool2D or ops.MeanPool2D"))
	case v.kind == "avgPoolOp":
		return build.MeanPool(images, w)
	case w.Rows == prim.Span{Size: 1, Stride: 1, Dilation: 1}:
		panic(errors.New("it uses gorgonia.MaxPool1D or AveragePool1D, which both build a maximum: use ops.MaxPool1D or ops.MeanPool1D"))
	}
	return build.MaxPool(images, w)
}
