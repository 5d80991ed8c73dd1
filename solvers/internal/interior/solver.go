package interior

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// mostSteps bounds a run from a cold start, as in Clarabel. A warm one that needs more than mostWarmSteps was a bad start.
	mostSteps, mostWarmSteps = 200, 30
	// The first polish comes at residuals of nearEnd, and another each time that they fall by polishEvery.
	nearEnd, polishEvery = 1e-5, 1e-2
	// Without a polish that succeeds, a run ends at beyondTolerance times the tolerance, or after idleSteps near the end that gain nothing.
	beyondTolerance, idleSteps = 1e-3, 10
	// certificateShare is the accuracy of a certificate, and suspicionShare that from which one is sought.
	certificateShare, suspicionShare = 1e-8, 1e-5
)

// Solver is one worker's memory for a programme. A solve's bits depend on nothing that it solved before.
type Solver struct {
	kkt
	tolerance float64
	// stepsLeft is what remains of the caller's budget.
	stepsLeft int
	// elastic is 1 in the search for the least violation, whose rows are c + s = λ, and otherwise 0.
	elastic float64

	iterate
	// best is the point to return, and central the one to go back to if a polish fails.
	best    candidate
	central iterate
	// factoredAtBest says that the factor is the best point's.
	factoredAtBest bool

	// dual is ∇g + λ·∇c, and dualSize adds up the sizes of its terms.
	dual, dualSize []float64
	// right and step are vectors of the KKT system. ds is dSlack, which is shift − H·dλ.
	right, step, dSlack, shift []float64
	// The rest are scratch.
	from, low, high, unprojected []float64
}

type iterate struct{ z, slack, lambda []float64 }

func (to iterate) set(from iterate) {
	copy(to.z, from.z)
	copy(to.slack, from.slack)
	copy(to.lambda, from.lambda)
}

// candidate is a point that a solve may return.
type candidate struct {
	iterate
	Residuals
	gap      float64
	polished bool
}

// NewSolver allocates the vectors. The factor comes with the first solve.
func NewSolver(shape *Shape, program Program) *Solver {
	m := newModel(shape, program)
	s := &Solver{kkt: newKKT(&m)}
	for _, p := range []*iterate{&s.iterate, &s.best.iterate, &s.central} {
		allocate(shape.Variables, &p.z)
		allocate(shape.Rows(), &p.slack, &p.lambda)
	}
	allocate(shape.Variables, &s.dual, &s.dualSize, &s.from, &s.low, &s.high)
	allocate(shape.Rows(), &s.dSlack, &s.shift, &s.unprojected)
	allocate(s.size(), &s.right, &s.step)
	return s
}

// Solve replaces the point with the best that it finds in that many steps, even if it is halted. A warm point is the
// solution of a programme nearby. Of a cold one, only a curved programme reads z, which must lie in its domain or on a bound.
func (s *Solver) Solve(p Point, warm bool, tolerance float64, steps int) (r Result, err error) {
	s.tolerance, s.stepsLeft, s.factorisations = tolerance, steps, 0
	if warm {
		err = s.solveWarm(p)
	}
	if err == nil && (!warm || !s.solved() && s.stepsLeft > 0) {
		r, err = s.solveCold(p)
		// The curvature at a cold start gave the scales, and may have been nothing like that at the end.
		if err == nil && !s.Quadratic && r.Conflict == nil && s.stepsLeft > 0 {
			s.unscaleBest(p)
			err = s.solveWarm(p)
		}
	}
	if err != nil && !errors.Is(err, s.program.Halted()) {
		return r, err
	}
	r.Residuals, r.DualityGap, r.Factorisations, r.Rounded = s.best.Residuals, s.best.gap/s.cost, s.factorisations, s.stepsLeft > 0
	s.unscaleBest(p)
	return r, err
}

func (s *Solver) unscaleBest(p Point) {
	floats.MulTo(p.Z, s.column, s.best.z)
	for i, scale := range s.row {
		p.Multipliers[i] = s.best.lambda[i] * scale / s.cost
	}
}

func (s *Solver) solved() bool { return s.best.Worst() <= s.tolerance }

// begin loads the context, and makes the point the best so far.
func (s *Solver) begin(p Point, stretch float64) error {
	if err := s.load(p, stretch); err != nil {
		return err
	}
	s.fresh, s.elastic, s.factoredAtBest = true, 0, false
	err := s.moveTo(p)
	s.best.set(s.iterate)
	s.best.Residuals, s.best.gap, s.best.polished = Residuals{Primal: math.Inf(1), Dual: math.Inf(1), Gap: math.Inf(1)}, math.Inf(1), true
	return err
}

func (s *Solver) moveTo(p Point) error {
	floats.DivTo(s.z, p.Z, s.column)
	clear(s.slack)
	for i, scale := range s.row {
		if s.lambda[i] = 0; scale > 0 {
			s.lambda[i] = p.Multipliers[i] * s.cost / scale
		}
	}
	_, err := s.evaluate(s.z)
	return err
}

func (s *Solver) returnTo(p iterate) error {
	s.set(p)
	_, err := s.evaluate(s.z)
	return err
}

// solveWarm tries the last active set, and then the central path from nearby.
func (s *Solver) solveWarm(p Point) error {
	if err := s.begin(p, 1); err != nil {
		return err
	}
	if !s.Quadratic {
		s.keepIfBest(true)
	}
	if err := s.polish(1); err != nil || s.solved() {
		return err
	}
	if err := s.moveTo(p); err != nil {
		return err
	}
	if err := s.warmStart(); err != nil {
		return err
	}
	_, err := s.run(mostWarmSteps, suspicionShare)
	return err
}

// solveCold follows the whole central path. If that fails, it looks for a certificate, and failing that tries once more.
func (s *Solver) solveCold(p Point) (r Result, err error) {
	clear(p.Multipliers)
	if !s.Quadratic {
		if err := s.leaveBounds(p.Z); err != nil {
			return r, err
		}
	}
	end, err := s.runCold(p, 1, suspicionShare)
	if err != nil || s.solved() || end == exhausted && (s.best.Worst() <= nearEnd || s.stepsLeft <= 0) {
		return r, err
	}
	stretch := 1.0
	if end == exhausted { // The guess at z's size may have been far off.
		stretch = firstPositive(floats.Norm(s.best.z, 1) / float64(len(s.z)))
	}
	if end != exhausted || s.best.Primal > s.tolerance {
		if r.Conflict, err = s.findConflict(p); err != nil || r.Conflict != nil {
			return r, err
		}
	}
	if r.Unbounded = end == onRay && s.best.Worst() <= nearEnd; !r.Unbounded {
		_, err = s.runCold(p, stretch, 0)
	}
	return r, err
}

// findConflict minimises the squared violation, whose multipliers are a certificate if any violation is left.
func (s *Solver) findConflict(p Point) ([]int, error) {
	if err := s.begin(p, 1); err != nil {
		return nil, err
	}
	s.elastic = 1
	s.dropObjective()
	if _, err := s.startAndRun(0); err != nil {
		return nil, err
	}
	if err := s.returnTo(s.best.iterate); err != nil {
		return nil, err
	}
	s.measure()
	if !s.infeasible(certificateShare) {
		return nil, nil
	}
	return s.conflict(), nil
}

func (s *Solver) runCold(p Point, stretch, suspicion float64) (ending, error) {
	if err := s.begin(p, stretch); err != nil {
		return exhausted, err
	}
	return s.startAndRun(suspicion)
}

func (s *Solver) startAndRun(suspicion float64) (ending, error) {
	if err := s.coldStart(); err != nil {
		return exhausted, ignoreNumerical(err)
	}
	return s.run(mostSteps, suspicion)
}
