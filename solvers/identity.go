package solvers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/csbo/csbo/internal/fingerprint"
	"github.com/csbo/csbo/internal/ranks"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
)

// decisive are the settings that decide a run's iterates, under their names in
// a checkpoint. The others, such as budgets, may change from one call to the next.
type decisive struct {
	Preset string
	Seed   uint64
	Start  model.Values

	Method               Method
	Contexts             int
	OuterStep, InnerStep Schedule
	Optimiser            Optimiser
	Clip                 float64
	// Monitor is −1 if there is none, and otherwise its Every. Init summarises the first x.
	Monitor, Init []float64
}

func newDecisive(s Settings, first []float64) decisive {
	every := s.Monitor.Every
	if s.Monitor.Metric == nil {
		every = -1
	}
	return decisive{s.Checkpoint.Preset, s.Seed, s.Start, cmp.Or[Method](s.Method, Auto{}), s.Contexts, s.OuterStep, s.InnerStep,
		s.Optimiser, s.Clip, []float64{float64(every)}, []float64{fingerprint.Summary(first)}}
}

// identify takes the settings as they were given. Those of the setup have gained their defaults.
func identify(ctx context.Context, s *setup, given Settings) (id checkpoint.Identity, err error) {
	if id.Problem, err = fingerprint.NewProblem(ctx, s.Model, s.Source); err != nil {
		return id, err
	}
	chosen := newDecisive(given, s.X)
	all, errAll := id.Problem.Settings(newDecisive(s.settings, s.X))
	if chosen.Preset != "" {
		chosen = decisive{Preset: chosen.Preset, Seed: chosen.Seed, Start: chosen.Start}
	}
	id.Seed = given.Seed
	id.Settings, err = id.Problem.Settings(chosen)
	id.Defaults = slices.DeleteFunc(all, func(t model.Tensor) bool { return id.Settings.Get(t.Name) != nil })
	return id, cmp.Or(err, errAll)
}

// cancelledFirst reports whether it was a cancel that ended the set-up: this rank's own, or else that of the first rank whose set-up ended.
func cancelledFirst(ctx context.Context, cluster Cluster, err error) bool {
	own := ctx.Err() != nil && errors.Is(err, ctx.Err())
	all, shared := ranks.Meet(ranks.Of(cluster), "the end of the set-up", own, err)
	if other := new(ranks.Error); err == nil && errors.As(shared, &other) {
		return all[other.Rank]
	}
	return own
}

// agreeToStart refuses ranks that would not take the same steps. s may be nil if err is not.
func agreeToStart(s *setup, settings Settings, id checkpoint.Identity, err error) error {
	t := ranks.Of(settings.Cluster)
	if t == nil {
		return err
	}
	var traits []ranks.Trait
	add := func(words, digest string) { traits = append(traits, ranks.Trait{Words: words, Digest: digest}) }
	if err == nil && id.Problem != nil {
		id.Problem.Digests(add)
		all := slices.Concat(id.Settings, id.Defaults)
		for _, name := range []string{"Method", "Seed", "Start", "Contexts", "OuterStep", "InnerStep", "Optimiser", "Clip", "Monitor"} {
			add(checkpoint.Another(name), fingerprint.Of(within(all, name)))
		}
		add("another Engine", fmt.Sprint(settings.Engine))
		add("another start of x", fingerprint.Of(s.Model.X.View(s.X)))
		add("another budget or Checkpoint", fmt.Sprint(
			settings.Iterations, settings.InnerSteps, settings.Time, settings.Monitor.Patience, settings.Checkpoint.Path != ""))
	}
	return ranks.Agree(t, "the start of a run", traits, err)
}

// within returns a setting and its fields.
func within(settings model.Values, name string) model.Values {
	return slices.DeleteFunc(slices.Clone(settings), func(t model.Tensor) bool { return !strings.HasPrefix(t.Name+".", name+".") })
}
