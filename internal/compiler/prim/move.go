package prim

import (
	"fmt"
	"math"
)

func copyValue(_ *Op, out Tensor, args []Tensor) error {
	copy(out.Data, args[0].Data)
	return nil
}

func broadcastValue(_ *Op, out Tensor, args []Tensor) error {
	broadcast(out, args[0], args[0], func(a, _ float64) float64 { return a })
	return nil
}

func transposeValue(op *Op, out Tensor, args []Tensor) error {
	transpose(out.Data, args[0].Data, args[0].Shape, op.Dims)
	return nil
}

func transpose(out, a []float64, shape Shape, order []int) {
	if len(out) == 1 {
		out[0] = a[0]
		return
	}
	n, stride := shape[order[0]], shape[order[0]+1:].Size()
	if len(order) == 2 {
		cols, colStride := shape[order[1]], shape[order[1]+1:].Size()
		for i := range n {
			for j := range cols {
				out[i*cols+j] = a[i*stride+j*colStride]
			}
		}
		return
	}
	size := len(out) / n
	for i := range n {
		transpose(out[i*size:(i+1)*size], a[i*stride:], shape, order[1:])
	}
}

// sliceValue serves Slice and Unslice.
func sliceValue(op *Op, out Tensor, args []Tensor) error {
	a := args[0]
	part, whole := out, a
	if op.Kind == Unslice {
		part, whole = a, out
		clear(out.Data)
	}
	outer, count, inner := part.Shape.Split(op.Axis)
	run := 1
	if op.Step == 1 {
		run = count
	}
	for o := range outer {
		for j := 0; j < count; j += run {
			small := part.Data[(o*count+j)*inner:][:run*inner]
			large := whole.Data[(o*whole.Shape[op.Axis]+op.Start+j*op.Step)*inner:][:run*inner]
			if op.Kind == Slice {
				copy(small, large)
			} else {
				copy(large, small)
			}
		}
	}
	return nil
}

func concatValue(op *Op, out Tensor, args []Tensor) error {
	outer := out.Shape[:op.Axis].Size()
	rest := out.Data
	for o := range outer {
		for _, a := range args {
			size := len(a.Data) / outer
			rest = rest[copy(rest, a.Data[o*size:(o+1)*size]):]
		}
	}
	return nil
}

// indexValue serves Gather and Scatter.
func indexValue(op *Op, out Tensor, args []Tensor) error {
	a, indices := args[0], args[1].Data
	picked, whole := out, a
	if op.Kind == Scatter {
		picked, whole = a, out
		clear(out.Data)
	}
	outer, n, inner := whole.Shape.Split(op.Axis)
	if err := CheckIndices(indices, n); err != nil {
		return err
	}
	for j, index := range indices {
		for o := range outer {
			small := picked.Data[(o*len(indices)+j)*inner:][:inner]
			large := whole.Data[(o*n+int(index))*inner:][:inner]
			if op.Kind == Gather {
				copy(small, large)
				continue
			}
			for i, v := range small {
				large[i] += v
			}
		}
	}
	return nil
}

// CheckIndices refuses what cannot pick from n rows.
func CheckIndices(indices []float64, n int) error {
	for _, index := range indices {
		if !isIndex(index, n) {
			return fmt.Errorf("gather: index %v is not a whole number from 0 to %d", index, n-1)
		}
	}
	return nil
}

func oneHotValue(op *Op, out Tensor, args []Tensor) error {
	clear(out.Data)
	for i, label := range args[0].Data {
		if !isIndex(label, op.Length) {
			return fmt.Errorf("class label %v is not a whole number from 0 to %d", label, op.Length-1)
		}
		out.Data[i*op.Length+int(label)] = 1
	}
	return nil
}

func isIndex(v float64, n int) bool { return v >= 0 && v < float64(n) && v == math.Floor(v) }
