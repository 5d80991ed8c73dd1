// Package batch runs the contexts of an iteration on workers and ranks, and
// sums their results in an order that depends on neither.
package batch

import (
	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// Lagrangian gives L and its relatives as formulas for rules.
var Lagrangian = autodiff.Objectives[*program.Vector, *program.Scalar]{F: program.F, G: program.G}

// Setup is what every part of a method shares.
type Setup struct {
	Model  *program.Model
	Source model.Source
	// X is where the workers read the upper variables.
	X    []float64
	Seed uint64
	// Contexts is the size of a minibatch.
	Contexts, Workers int
	InnerStep         outer.Schedule
	Halt              *outer.Halt
	Ranks             *Ranks
}

// Worker describes one with that many lanes.
func (s *Setup) Worker(lanes int) program.Worker {
	return program.Worker{Source: s.Source, X: s.X, Lanes: lanes, Halt: &s.Halt.Flag}
}

// Alone returns the setup of a process that shares no work with others.
func (s *Setup) Alone() *Setup {
	alone := *s
	alone.Ranks = NewRanks(nil, s.Halt)
	return &alone
}

// NewIterate lets a step rule move x.
func (s *Setup) NewIterate() *outer.Iterate { return outer.NewIterate(s.X, s.Model.X, s.Model.SetX()) }
