package solvers

import (
	"cmp"
	"fmt"

	"github.com/csbo/csbo/internal/fingerprint"
	"github.com/csbo/csbo/internal/ranks"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
)

// identify takes the settings as the user gave them, so that a later release's
// defaults do not disown a checkpoint. Budgets, workers and engines may differ.
func identify(s *setup) ([]checkpoint.Trait, error) {
	var failure error
	digest := func(sum string, err error) string {
		failure = cmp.Or(failure, err)
		return sum
	}
	setting := func(name string, value any) string { return digest(fingerprint.Setting(s.Model, name, value)) }
	given := s.settings
	// Auto learns its steps anew from a file of format 1, so that run may gain a Way or an Optimiser.
	var plainMethod, plainOptimiser string
	if auto, is := given.Method.(Auto); is {
		auto.Way = 0
		plainMethod = setting("Method", auto)
		if given.OuterStep == nil {
			plainOptimiser = setting("Optimiser", []any{nil, given.Clip})
		}
	}
	traits := []checkpoint.Trait{
		{Key: "shapes", Words: "other variables or another shape of data", Digest: fingerprint.Shapes(s.Model)},
		{Key: "data", Words: "other data", Digest: digest(fingerprint.Data(s.Model, s.Source))},
		{Key: "model", Words: "another model", Digest: digest(fingerprint.Model(s.Model, s.Source))},
		{Key: "method", Words: "another Method, or other fields in it", Digest: setting("Method", given.Method), Released: plainMethod},
		{Key: "seed", Words: "another Seed", Digest: setting("Seed", given.Seed)},
		{Key: "start", Words: "another Start", Digest: setting("Start", given.Start)},
		{Key: "contexts", Words: "another number of Contexts", Digest: setting("Contexts", given.Contexts)},
		{Key: "outer_step", Words: "another OuterStep", Digest: setting("OuterStep", given.OuterStep)},
		{Key: "inner_step", Words: "another InnerStep", Digest: setting("InnerStep", given.InnerStep)},
		{Key: "optimiser", Words: "another Optimiser or Clip", Digest: setting("Optimiser", []any{given.Optimiser, given.Clip}), Released: plainOptimiser},
		{Key: "monitor", Words: "another Monitor", Digest: setting("Monitor", []any{given.Monitor.Metric != nil, given.Monitor.Every})},
	}
	return traits, failure
}

// agreeToStart refuses ranks that would not take the same steps. s may be nil if err is not.
func agreeToStart(s *setup, settings Settings, identity []checkpoint.Trait, err error) error {
	t := ranks.Of(settings.Cluster)
	if t == nil {
		return err
	}
	var traits []ranks.Trait
	if err == nil {
		for _, t := range identity {
			traits = append(traits, ranks.Trait{Words: t.Words, Digest: t.Digest})
		}
		start := fingerprint.New()
		start.Values(s.Model.X.View(s.X))
		traits = append(traits,
			ranks.Trait{Words: "another Engine", Digest: fmt.Sprint(settings.Engine)},
			ranks.Trait{Words: "another start of x", Digest: start.Sum()},
			ranks.Trait{Words: "another budget or Checkpoint", Digest: fmt.Sprint(
				settings.Iterations, settings.InnerSteps, settings.Time, settings.Monitor.Patience, settings.Checkpoint.Path != "")})
	}
	return ranks.Agree(t, "the start of a run", traits, err)
}
