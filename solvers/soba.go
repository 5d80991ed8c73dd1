package solvers

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// SOBA is the method of Dagréou et al. (2022) for ordinary bilevel problems,
// which have one context. Iteration k draws fresh samples and moves three
// variables at once, each from the old values of all:
//
//	y ← y − β_k ∇_y g
//	v ← v − β_k (∇²_yy g·v + ∇_y f)
//	x ← x − α_k (∇_x f + ∇²_xy g·v)
//
// InnerStep gives β_k for k = 1, 2, …. Every gradient is a mean over
// Settings.Contexts draws, on one goroutine. Its default steps are
// InverseSqrt(0.1) outside and InverseSqrt(0.5) inside.
type SOBA struct{}

// soba is [SOBA] at work. Each lane moves the shared y and v on its own sample.
type soba struct {
	*setup
	lanes                 *program.Lanes
	y, v, nextY, nextV, u *program.Vector
	step, score           *program.Rule
	value                 *program.Scalar
	// These are the means over the lanes.
	gradient, movedY, movedV []float64
	accept                   func()
}

func (SOBA) start(s *setup) (started, error) {
	s.defaults(SOBA{}, InverseSqrt(0.1), InverseSqrt(0.5))
	if !s.Model.HasY() {
		return s.descendWithoutY()
	}
	if err := cmp.Or(s.needFreeY(), s.needOneProcess("SOBA"), s.needOneContext("SOBA")); err != nil {
		return started{}, err
	}

	p := program.New(s.Model)
	y, v, beta := p.SharedLikeY("y"), p.SharedLikeY("v"), p.StepSize
	b := &soba{setup: s, y: y, v: v, nextY: p.LikeY("next y"), nextV: p.LikeY("next v"), u: p.LikeX("u"),
		gradient: s.Model.X.New(), movedY: s.Model.Y.New(), movedV: s.Model.Y.New()}
	adjoint := program.F(y).Plus(program.Slope(y, v))
	b.step = p.Rule("step").
		Set(b.nextY, y.Minus(beta, program.Grad(program.G(y), y))).
		Set(b.nextV, v.Minus(beta, program.Grad(adjoint, y))).
		Set(b.u, program.Grad(adjoint, program.X))
	if err := program.Compile(b.step); err != nil {
		return started{}, err
	}
	b.value = p.Scalar("value")
	b.score = p.Rule("f").SetScalar(b.value, program.F(y))
	if err := program.CompileApart(b.step, b.score); err != nil {
		return started{}, err
	}
	var err error
	if b.lanes, err = p.NewLanes(s.Worker(s.Contexts)); err != nil {
		return started{}, err
	}
	b.accept = func() {
		copy(b.lanes.Flat(y, 0), b.movedY)
		copy(b.lanes.Flat(v, 0), b.movedV)
	}

	if err := b.drawContexts(0); err != nil {
		return started{}, err
	}
	if err := b.lanes.Run(p.Rule("start").Set(b.nextY, program.Start)); err != nil {
		return started{}, err
	}
	copy(b.lanes.Flat(y, 0), b.lanes.Flat(b.nextY, 0))
	return s.descend(b, 0)
}

func (b *soba) drawContexts(k int) error {
	for lane, drawer := range b.lanes.Drawers {
		drawer.Seek(b.Seed, draw.ForContext, k, lane)
		if err := drawer.DrawContext(); err != nil {
			return err
		}
	}
	b.lanes.XChanged()
	b.lanes.Begin(b.Contexts)
	b.lanes.Work = program.Work{Contexts: int64(b.Contexts)}
	return nil
}

func (b *soba) Estimate(k int, counts *program.Work) (outer.Estimate, error) {
	beta, err := b.InnerStep.Checked("InnerStep", k)
	if err = cmp.Or(err, b.drawContexts(k)); err == nil {
		err = b.lanes.Steps(b.step, []float64{beta})
	}
	if err != nil {
		return outer.Estimate{}, err
	}
	counts.Add(b.lanes.Work)
	b.lanes.Mean(b.gradient, b.u)
	b.lanes.Mean(b.movedY, b.nextY)
	b.lanes.Mean(b.movedV, b.nextV)
	objective := math.NaN()
	if k%16 == 1 { // A pass for f's value would be a large part of every iteration.
		batch.Score(b.lanes, b.score, b.value)
		objective = stat.Mean(b.lanes.Numbers(b.value)[:b.Contexts], nil)
	}
	return outer.Estimate{Gradient: b.gradient, Objective: objective, Damping: 1, Accept: b.accept}, nil
}

// CheckInnerStep follows y and v for many iterations at one x, since growth carries over between them.
func (b *soba) CheckInnerStep(k int) error {
	y, v := b.lanes.Flat(b.y, 0), b.lanes.Flat(b.v, 0)
	oldY, oldV := slices.Clone(y), slices.Clone(v)
	return batch.CheckStability(k, func(r *batch.Replay) error {
		defer func() { copy(y, oldY); copy(v, oldV) }()
		err := b.drawContexts(k)
		for t := 1; t <= 4<<batch.TrialLevel && err == nil; t++ {
			var beta float64
			if beta, err = b.InnerStep.Checked("InnerStep", k+t); err != nil {
				break
			}
			if err = b.lanes.Steps(b.step, r.Scaled(beta)); err == nil {
				b.lanes.Mean(y, b.nextY)
				b.lanes.Mean(v, b.nextV)
				err = r.Observe(math.Hypot(outer.Length(y), outer.Length(v)), t)
			}
		}
		return err
	})
}

func (b *soba) Persist(s *checkpoint.State) {
	s.Private("soba", 1, func(s *checkpoint.State) {
		s.Vector("y", b.Model.Y, b.lanes.Flat(b.y, 0))
		s.Vector("v", b.Model.Y, b.lanes.Flat(b.v, 0))
	})
}
