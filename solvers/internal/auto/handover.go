package auto

import (
	"errors"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/contexts"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// handover takes stochastic steps until a context is infeasible. Those cannot slide along an edge, so the summed way then goes on from their answer.
type handover struct {
	outer.Estimator
	rule outer.StepRule

	first   *drawn
	then    *summed
	options Options
}

// beyondEdge marks the error of an infeasible context, whose type a message from another rank has lost.
type beyondEdge struct{ error }

func (e beyondEdge) Unwrap() error { return e.error }

func startHandover(d *drawn, o Options) outer.Method {
	h := &handover{Estimator: d, rule: d.step, first: d, options: o}
	return outer.Method{Estimator: h, StepRule: handoverRule{h}}
}

func (h *handover) handOver() {
	answer, e := h.first.step.Answer(), *h.first.exact
	copy(e.setup.X, answer)
	e.batch, e.accepted, e.credit, e.watch = firstBatch(e.data, e.setup.Model), 0, 0, newExactWatch(e.setup)
	h.then = e.startSummed(h.options, answer)
	h.Estimator, h.rule = h.then, summedRule{h.then}
}

func (h *handover) Estimate(k int, counts *program.Work) (outer.Estimate, error) {
	e, err := h.Estimator.Estimate(k, counts)
	if errors.As(err, new(beyondEdge)) {
		h.handOver()
		return h.then.Estimate(k, counts)
	}
	return e, err
}

func (h *handover) Recover(d *outer.Divergence) bool { return h.then == nil && h.first.Recover(d) }

func (h *handover) Waiting() bool { return h.Estimator.(outer.Waiter).Waiting() }

func (h *handover) Report() any { return h.Estimator.(outer.Reporter).Report() }

func (h *handover) Contexts() (*contexts.Data, []float64) { return h.first.data, nil }

func (h *handover) Audit() (outer.Answer, error) {
	if h.then == nil {
		return h.rule.Measured(), nil
	}
	return h.then.Audit()
}

// handoverRule is the step rule of whichever way is at work.
type handoverRule struct{ *handover }

func (h handoverRule) Step(k int, e outer.Estimate) error { return h.rule.Step(k, e) }
func (h handoverRule) Answer() []float64                  { return h.rule.Answer() }
func (h handoverRule) Objective() float64                 { return h.rule.Objective() }
func (h handoverRule) Measured() outer.Answer             { return h.rule.Measured() }

func (h handoverRule) LastGood(d *outer.Divergence) ([]float64, int) { return h.rule.LastGood(d) }

func (h handoverRule) Persist(s *checkpoint.State) {
	over := h.then != nil
	s.Private("handover", 1, func(s *checkpoint.State) { s.Flag("over", &over) })
	if over && h.then == nil {
		h.handOver()
	}
	h.rule.Persist(s)
}
