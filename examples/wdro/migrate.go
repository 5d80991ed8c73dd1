package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/examples/internal/cli"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

// migrate takes the best network out of a checkpoint that has several, as those of format 1 on a file do. For each γ₁
// they hold a scout, which never saw a random quarter of the rows, and its twin, which saw all. The best scout's
// twin goes on alone, with its γ₁ and its units, in a checkpoint beside the original.
func (o *options) migrate(e *cli.Experiment, data *demandData, in cli.Input) (err error) {
	x, _ := solvers.LoadX(in.Checkpoint) // The solver explains a file that cannot be read.
	var gammas []string
	for _, t := range x {
		if rest, ok := strings.CutPrefix(t.Name, "scout_"); ok {
			gamma, _, _ := strings.Cut(rest, "_")
			gammas = append(gammas, gamma)
		}
	}
	if gammas == nil || in.Path == "" {
		return nil
	}
	_, validation, err := datasets.OneGroup(len(data.training.demands)).Split(datasets.SplitOptions{})
	if err == nil {
		data.units, err = fitUnits(data.training.demands, 1, 7)
	}
	best, least := gammas[0], math.Inf(1)
	for _, gamma := range slices.Compact(gammas) {
		if err != nil {
			break
		}
		var loss float64
		loss, err = o.costs.of(newOrderer(data.features(), data.units).rule(renamed(x, "scout_"+gamma+"_", "")), data.training.take(validation.Rows()))
		if loss < least {
			best, least = gamma, loss
		}
	}
	gamma, errGamma := strconv.ParseFloat(best, 64)
	o.gamma, e.Checkpoint = cmp.Or(o.gamma, gamma), strings.TrimSuffix(in.Checkpoint, ".npz")+".best.npz"
	e.Notes = append(e.Notes, fmt.Sprintf("%s has several networks: the best, with γ₁ = %s, goes on in %s. Keep both files", in.Checkpoint, best, e.Checkpoint))
	if _, missing := os.Stat(e.Checkpoint); missing != nil && err == nil && errGamma == nil {
		err = saveAlone(e.Checkpoint, in.Checkpoint, renamed(x, "twin_"+best+"_", ""))
	}
	if err = cmp.Or(err, errGamma); err != nil {
		return fmt.Errorf("the checkpoint %s cannot be migrated: %w", in.Checkpoint, err)
	}
	return nil
}

// saveAlone writes a checkpoint of the original's format, with its counts and history and one network.
func saveAlone(path, original string, network model.Values) error {
	arrays, err := datasets.LoadNPZ(original, datasets.NPZOptions{})
	if err != nil {
		return err
	}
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
