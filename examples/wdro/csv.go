package main

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/examples/internal/cli"
)

// mostProbed bounds the lower solves in one score.
const mostProbed = 1000

// loadCSV makes each row a context with one demand. The latest quarter is held out:
// the encoding, the units and every choice come from the rows before it.
func loadCSV(in cli.Input, target, orderBy string) (*demandData, error) {
	frame, err := in.LoadFrame()
	if err != nil {
		return nil, err
	}
	demands, err := frame.Numbers(target)
	if err != nil {
		return nil, fmt.Errorf("-target: %w", err)
	}
	if len(demands) < 4 {
		return nil, fmt.Errorf("%s has %d rows: it needs at least 4, since the last quarter is held out", in.Path, len(demands))
	}
	rows, notes, err := timeOrder(frame, orderBy)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Path, err)
	}
	known, heldOut := rows[:len(rows)-len(rows)/4], rows[len(rows)-len(rows)/4:]

	d := &demandData{name: filepath.Base(in.Path)}
	if d.encoder, err = in.FitEncoder(frame, known, target); err != nil {
		return nil, err
	}
	if d.units, err = fitUnits(pick(demands, known), usualBottom, usualTop); err != nil {
		return nil, fmt.Errorf("%s: column %q: %w", in.Path, target, err)
	}
	contexts, err := d.encoder.Encode(frame, "context")
	if err != nil {
		return nil, err
	}

	all, step := demandSet{contexts, datasets.OneGroup(len(demands)).Rows(), demands}, (len(known)+mostProbed-1)/mostProbed
	d.training, d.test = all.take(known), all.take(heldOut)
	d.probe = d.training.take(slices.DeleteFunc(slices.Clone(d.training.contextOf), func(row int) bool { return row%step != 0 }))
	d.notes, err = cli.Notes(d.encoder, frame)
	d.notes = append(notes, d.notes...)
	return d, err
}

func pick(values []float64, rows []int) []float64 {
	picked := make([]float64, len(rows))
	for i, row := range rows {
		picked[i] = values[row]
	}
	return picked
}
