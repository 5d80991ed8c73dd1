package solvers

import (
	"fmt"
	"time"

	"github.com/csbo/csbo/internal/fingerprint"
	"github.com/csbo/csbo/internal/ranks"
	"github.com/csbo/csbo/model"
)

// Cluster is a group of processes that each make the same call of [Minimize].
// Package cluster provides it, and nothing else can.
type Cluster interface{ ranks.Cluster }

// Every rank takes every outer step, on the same sum of estimates. They meet at
// the start, once in each iteration, and at the end. In between, an alarm halts
// the others when one has to stop.

func (s *setup) leads() bool { return ranks.Leads(s.transport) }

// timeBudget is kept by one rank, since the others cannot tell when it is off the clock.
func (s *setup) timeBudget() time.Duration {
	if !s.leads() {
		return 0
	}
	return s.settings.Time
}

// agreeToStart refuses ranks that would not take the same steps. r may be nil if err is not.
func (r *run) agreeToStart(settings Settings, err error) error {
	t := ranks.Of(settings.Cluster)
	if t == nil {
		return err
	}
	var traits []ranks.Trait
	if err == nil {
		for _, t := range r.identity {
			traits = append(traits, ranks.Trait{Words: t.Words, Digest: t.Digest})
		}
		start := fingerprint.New()
		start.Values(r.model.X.View(r.x))
		traits = append(traits,
			ranks.Trait{Words: "another Engine", Digest: fmt.Sprint(settings.Engine)},
			ranks.Trait{Words: "another start of x", Digest: start.Sum()},
			ranks.Trait{Words: "another budget or Checkpoint", Digest: fmt.Sprint(
				settings.Iterations, settings.InnerSteps, settings.Time, settings.Monitor.Patience, settings.Checkpoint.Path != "")})
	}
	return ranks.Agree(t, "the start of a run", traits, err)
}

// shareState gives every rank the state that rank 0 has loaded.
func (r *run) shareState(err error) error {
	if _, err := ranks.Meet(r.transport, "the checkpoint", true, err); err != nil || r.transport == nil {
		return err
	}
	arrays := r.arrays().Clone()
	if err := broadcast(r.transport, arrays); err != nil {
		return err
	}
	return r.restore(arrays)
}

func broadcast(t ranks.Transport, values model.Values) error {
	for _, array := range values {
		if err := t.Broadcast(array.Data); err != nil {
			return err
		}
	}
	return nil
}
