package solvers

import (
	"cmp"

	"github.com/csbo/csbo/internal/fingerprint"
)

// trait is one thing that two runs must share to be the same run.
type trait struct {
	// Key names it in a checkpoint, and Words in an error.
	Key, Words, Digest string
}

// identify takes the settings as the user gave them, so that a later release's
// defaults do not disown a checkpoint. Budgets, workers and engines may differ.
func identify(s *setup) ([]trait, error) {
	var failure error
	digest := func(sum string, err error) string {
		failure = cmp.Or(failure, err)
		return sum
	}
	setting := func(name string, value any) string { return digest(fingerprint.Setting(s.model, name, value)) }
	given := s.settings
	traits := []trait{
		{"shapes", "other variables or another shape of data", fingerprint.Shapes(s.model)},
		{"data", "other data", digest(fingerprint.Data(s.model, s.source))},
		{"model", "another model", digest(fingerprint.Model(s.model, s.source))},
		{"method", "another Method, or other fields in it", setting("Method", given.Method)},
		{"seed", "another Seed", setting("Seed", given.Seed)},
		{"start", "another Start", setting("Start", given.Start)},
		{"contexts", "another number of Contexts", setting("Contexts", given.Contexts)},
		{"outer_step", "another OuterStep", setting("OuterStep", given.OuterStep)},
		{"inner_step", "another InnerStep", setting("InnerStep", given.InnerStep)},
		{"optimiser", "another Optimiser or Clip", setting("Optimiser", []any{given.Optimiser, given.Clip})},
		{"monitor", "another Monitor", setting("Monitor", []any{given.Monitor.Metric != nil, given.Monitor.Every})},
	}
	return traits, failure
}
