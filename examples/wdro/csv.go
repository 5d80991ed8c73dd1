package main

import (
	"fmt"
	"path/filepath"

	"gorgonia.org/tensor"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
)

const (
	// fileGamma is below the paper's γ₁ because a context of a file has one
	// demand, which a stronger adversary keeps the network from memorising.
	fileGamma = 1
	// mostProbed bounds the lower solves in one score.
	mostProbed = 1000
)

// loadCSV makes each row a context with one demand. The last quarter is held
// out: the encoding and the units come from the rows before it.
func loadCSV(path, target string, drop []string) (*demandData, error) {
	frame, err := datasets.LoadCSV(path, datasets.CSVOptions{})
	if err != nil {
		return nil, err
	}
	demands, err := frame.Numbers(target)
	if err != nil {
		return nil, fmt.Errorf("-target: %w", err)
	}
	if frame, err = frame.Drop(append([]string{target}, drop...)...); err != nil {
		return nil, fmt.Errorf("-drop: %w", err)
	}
	heldOut := len(demands) / 4
	if heldOut == 0 {
		return nil, fmt.Errorf("%s has %d rows: it needs at least 4, since the last quarter is held out", path, len(demands))
	}
	known := len(demands) - heldOut

	encoder, err := datasets.FitEncoder(frame, datasets.EncoderOptions{Rows: upTo(known)})
	if err != nil {
		return nil, err
	}
	contexts, err := encoder.Encode(frame, "context")
	if err != nil {
		return nil, err
	}
	d := &demandData{
		name: filepath.Base(path), gamma: fileGamma, trainingDemands: demands[:known],
		test: testSet{contexts: pick(contexts, known, len(demands), 1), contextOf: upTo(heldOut), demands: demands[known:]},
	}
	if d.units, err = fitUnits(d.trainingDemands); err != nil {
		return nil, fmt.Errorf("%s: column %q: %w", path, target, err)
	}

	scaled := model.Tensor{Name: "demand", Shape: tensor.Shape{known}}
	for _, demand := range d.trainingDemands {
		scaled.Data = append(scaled.Data, d.units.toNetwork(demand))
	}
	tableOfEvery := func(step int) (*datasets.Table, error) {
		column := pick(scaled, 0, known, step)
		return datasets.NewTable(datasets.TableSpec{
			Xi:    model.Values{pick(contexts, 0, known, step)},
			Parts: []datasets.Part{{Columns: model.Values{column}, Contexts: upTo(len(column.Data))}},
		})
	}
	if d.training, err = tableOfEvery(1); err != nil {
		return nil, err
	}
	d.probe, err = tableOfEvery((known + mostProbed - 1) / mostProbed)
	return d, err
}

// pick takes every step-th row, from row first up to but excluding end.
func pick(t model.Tensor, first, end, step int) model.Tensor {
	width := len(t.Data) / t.Shape[0]
	picked := model.Tensor{Name: t.Name, Shape: t.Shape.Clone()}
	if step == 1 {
		picked.Data = t.Data[first*width : end*width]
	} else {
		for row := first; row < end; row += step {
			picked.Data = append(picked.Data, t.Data[row*width:(row+1)*width]...)
		}
	}
	picked.Shape[0] = len(picked.Data) / width
	return picked
}

func upTo(n int) []int {
	indices := make([]int, n)
	for i := range indices {
		indices[i] = i
	}
	return indices
}
