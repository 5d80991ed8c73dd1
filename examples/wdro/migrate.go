package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/examples/internal/cli"
	"github.com/csbo/csbo/model"
)

// migrate takes the best network out of a checkpoint that has several, as those of format 1 on a file do. For each γ₁
// they hold a scout, which never saw a random quarter of the rows, and its twin, which saw all. The best scout's
// twin goes on alone, with its γ₁ and its units, in a checkpoint beside the original.
func (o *options) migrate(e *cli.Experiment, data *demandData, in cli.Input) error {
	arrays, _ := datasets.LoadNPZ(in.Checkpoint, datasets.NPZOptions{}) // The solver explains a file that cannot be read.
	if in.Path == "" || renamed(arrays, "x/scout_", "") == nil {
		return nil
	}
	network, gamma, err := o.bestTwin(arrays, data)
	o.gamma, e.Checkpoint = cmp.Or(o.gamma, gamma), strings.TrimSuffix(in.Checkpoint, ".npz")+".best.npz"
	e.Notes = append(e.Notes, fmt.Sprintf("%s has several networks: the best, with γ₁ = %g, goes on in %s. Keep both files", in.Checkpoint, gamma, e.Checkpoint))
	if _, missing := os.Stat(e.Checkpoint); missing != nil && err == nil {
		err = saveAlone(e.Checkpoint, arrays, network)
	}
	if err != nil {
		return fmt.Errorf("the checkpoint %s cannot be migrated: %w", in.Checkpoint, err)
	}
	return nil
}

// bestTwin judges the scouts at the best x and at the latest, which the monitor may not have seen. It sets the data's units.
func (o *options) bestTwin(arrays model.Values, data *demandData) (twin model.Values, gamma float64, _ error) {
	_, validation, err := datasets.OneGroup(len(data.training.demands)).Split(datasets.SplitOptions{})
	if err != nil {
		return nil, 0, err
	}
	if data.units, err = fitUnits(data.training.demands, 1, 7); err != nil {
		return nil, 0, err
	}
	latest := renamed(arrays, "auto/average/", "")
	if latest == nil {
		latest = renamed(arrays, "iterate/", "")
	}
	least, rows, network := math.Inf(1), data.training.take(validation.Rows()), newOrderer(data.features(), data.units)
	for _, x := range []model.Values{renamed(arrays, "x/", ""), latest} {
		last := ""
		for _, t := range renamed(x, "scout_", "") {
			name, _, _ := strings.Cut(t.Name, "_")
			if name == last {
				continue
			}
			last = name
			price, errName := strconv.ParseFloat(name, 64)
			loss, err := o.costs.of(network.rule(renamed(x, "scout_"+name+"_", "")), rows)
			if err = cmp.Or(errName, err); err != nil {
				return nil, 0, err
			}
			if loss < least {
				twin, gamma, least = renamed(x, "twin_"+name+"_", ""), price, loss
			}
		}
	}
	return twin, gamma, nil
}

// saveAlone writes a checkpoint of the original's format, with its counts and history and one network.
func saveAlone(path string, arrays, network model.Values) error {
	alone := renamed(network, "", "x/")
	for _, kept := range []string{"csbo_checkpoint_version", "identity/", "iteration", "nanoseconds", "counts/", "history/"} {
		alone = append(alone, renamed(arrays, kept, kept)...)
	}
	return datasets.SaveNPZ(path, alone)
}

// renamed returns the arrays whose names start with one prefix, with another in its place.
func renamed(arrays model.Values, from, to string) (found model.Values) {
	for _, t := range arrays {
		if rest, ok := strings.CutPrefix(t.Name, from); ok {
			found = append(found, model.Tensor{Name: to + rest, Shape: t.Shape, Data: t.Data})
		}
	}
	return found
}
