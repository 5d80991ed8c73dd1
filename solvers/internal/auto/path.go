package auto

import (
	"math"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
)

// path leads a linear follower whose costs x sets down its central path. On it y moves smoothly with x, where y* jumps.
type path struct {
	// The barrier's weight is share·unit. share is 0 at the path's end, and g's unit until it has been measured.
	share, unit float64
}

const (
	firstShare, lastShare = 0.1, 5e-7
	// A stage ends once a step gains only pathGain of what the stage has, and the share then falls by pathFall.
	pathGain, pathFall = 1e-2, 0.1
)

// newPath returns nil for any other follower.
func newPath(m *program.Model) *path {
	if !m.SetsLinearCosts() {
		return nil
	}
	return &path{share: firstShare}
}

// barrier is that of a lower solve's goal.
func (p *path) barrier() float64 {
	switch {
	case p == nil || p.share == 0:
		return 0
	case p.unit == 0:
		return -1
	}
	return p.share * p.unit
}

// begin takes g's unit, which is 0 if the interior-point method cannot take the lower level.
func (p *path) begin(unit float64) {
	if p.unit = unit; unit == 0 {
		p.share = 0
	}
}

func (p *path) fall() {
	if p.share *= pathFall; p.share < lastShare {
		p.share = 0
	}
}

// after is the barrier of a stochastic step, which falls as slowly as the steps do.
func (p *path) after(steps int) float64 {
	const halfLife = 300
	return p.barrier() / math.Sqrt(1+float64(steps)/halfLife)
}

func (p *path) persist(s *checkpoint.State) {
	if p != nil {
		s.Number("path/share", &p.share)
		s.Number("path/unit", &p.unit)
	}
}
