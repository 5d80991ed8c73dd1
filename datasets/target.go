package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/csbo/csbo/model"
)

var errNoTarget = errors.New("datasets: the encoder has no target: fit it with EncoderOptions.Target")

// EncodeTarget returns the target of every row of frame, as a tensor of shape
// (rows) with the given name. It has mean 0 and deviation 1 on the training rows;
// a target that is constant on them is only shifted.
func (e *Encoder) EncodeTarget(frame *Frame, name string) (model.Tensor, error) {
	if e == nil || e.target == nil {
		return model.Tensor{}, errNoTarget
	}
	alone := Encoder{columns: []encodedColumn{*e.target}, positions: e.positions}
	target, err := alone.Encode(frame, name)
	if err != nil {
		return model.Tensor{}, err
	}
	target.Shape = target.Shape[:1]
	return target, nil
}

// DecodeTarget undoes [Encoder.EncodeTarget]: it returns a model's predictions in
// the units of the target's column.
func (e *Encoder) DecodeTarget(predictions []float64) ([]float64, error) {
	if e == nil || e.target == nil {
		return nil, errNoTarget
	}
	scale, decoded := e.target.Features[0], make([]float64, len(predictions))
	for i, v := range predictions {
		decoded[i] = scale.Mean + scale.Deviation*v
	}
	return decoded, nil
}

func (f fitter) target(name string, categorical *Frame) (*encodedColumn, error) {
	c, err := f.column(name)
	if err != nil {
		return nil, err
	}
	if slices.Contains(categorical.columns, c) {
		return nil, fmt.Errorf("column %q is also Categorical: only numbers are scaled, so read labels with Frame.Categories", name)
	}
	target := &encodedColumn{Name: c.name}
	if err := f.numbers(c, target); err != nil {
		return nil, err
	}
	// A deviation of 0 would lose the targets of all other rows.
	target.Features[0].Deviation = cmp.Or(target.Features[0].Deviation, 1)
	return target, nil
}
