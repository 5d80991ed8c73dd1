package interior

import (
	"errors"
	"fmt"
	"math"
	"os"

	"gonum.org/v1/gonum/floats"
)

// Tune is temporary.
var Tune = [...]float64{0.1, 1, 1e-4, 1e-10, 1e-6, 1e-6, 0, 1, 1e-8, 0, 0.75, 0}

func init() {
	for i := range Tune {
		fmt.Sscan(os.Getenv(fmt.Sprint("T", i)), &Tune[i])
	}
}

const (
	// mostSteps bounds a run from a cold start, as in Clarabel. A warm one that needs more than mostWarmSteps was a bad start.
	mostSteps, mostWarmSteps = 200, 30
	// A run ends once it has been within nearEnd of the solution, and idleSteps have not bettered that.
	nearEnd, idleSteps = 1e-5, 10
	// If the polish fails, it is tried once more after the residuals have fallen by this factor.
	secondPolish = 1e-3
	// certificateShare is the accuracy of a certificate, and suspicionShare that from which one is sought.
	certificateShare, suspicionShare = 1e-8, 1e-5
)

// Solver is one worker's memory for a programme. A solve's bits depend on nothing that it solved before.
type Solver struct {
	kkt
	// elastic is 1 in the search for the least violation, whose rows are c + s = λ, and otherwise 0.
	elastic         float64
	linearProgramme bool
	// stepsLeft is what remains of the caller's budget.
	stepsLeft int

	z, slack, lambda []float64
	best             candidate
	// factoredAtBest says that the factor is the best point's.
	factoredAtBest bool
	last           Residuals

	// dual is ∇g + λ·∇c, and dualSize adds up the sizes of its terms.
	dual, dualSize []float64
	// right and step are vectors of the KKT system.
	right, step, dSlack, shift []float64
	from, low, high            []float64
}

// candidate is a point that a solve may return.
type candidate struct {
	Residuals
	gap              float64
	z, slack, lambda []float64
	polished         bool
}

// NewSolver allocates the vectors. The factor comes with the first solve.
func NewSolver(shape *Shape, program Program) *Solver {
	m := newModel(shape, program)
	s := &Solver{kkt: newKKT(&m)}
	allocate(shape.Variables, &s.z, &s.best.z, &s.dual, &s.dualSize, &s.from, &s.low, &s.high)
	allocate(shape.Rows(), &s.slack, &s.lambda, &s.best.slack, &s.best.lambda, &s.dSlack, &s.shift)
	allocate(s.size(), &s.right, &s.step)
	return s
}

// Solve replaces the point with the best that it finds in that many steps. A warm point is the solution of a
// programme nearby. Of a cold one, only a curved programme reads z, which must lie in its domain.
func (s *Solver) Solve(p Point, warm bool, tolerance float64, steps int) (r Result, err error) {
	s.factorisations, s.stepsLeft = 0, steps
	if !warm {
		clear(p.Multipliers)
	}
	if warm {
		if err := s.solveWarm(p, tolerance); err != nil {
			return r, err
		}
	}
	if !warm || s.best.Worst() > tolerance && s.stepsLeft > 0 {
		if r, err = s.solveCold(p, tolerance); err != nil {
			return r, err
		}
	}
	r.Residuals, r.DualityGap, r.Factorisations = s.best.Residuals, s.best.gap/s.cost, s.factorisations
	r.Rounded = s.stepsLeft > 0
	floats.MulTo(p.Z, s.column, s.best.z)
	for i, scale := range s.row {
		p.Multipliers[i] = s.best.lambda[i] * scale / s.cost
	}
	return r, nil
}

// begin loads the context, and makes the point the best so far.
func (s *Solver) begin(p Point) error {
	if err := s.load(p); err != nil {
		return err
	}
	s.fresh, s.elastic, s.linearProgramme = true, 0, s.isLinear()
	floats.DivTo(s.z, p.Z, s.column)
	for i, scale := range s.row {
		if s.lambda[i] = 0; scale > 0 {
			s.lambda[i] = p.Multipliers[i] * s.cost / scale
		}
	}
	if _, err := s.evaluate(s.z); err != nil {
		return err
	}
	s.balance = 1
	s.forgetBest()
	return nil
}

func (s *Solver) forgetBest() {
	s.best.Residuals, s.best.polished, s.factoredAtBest = Residuals{Primal: math.Inf(1), Dual: math.Inf(1), Gap: math.Inf(1)}, true, false
	copy(s.best.z, s.z)
	copy(s.best.lambda, s.lambda)
}

// solveWarm tries the last active set, and then the central path from nearby.
func (s *Solver) solveWarm(p Point, tolerance float64) error {
	if err := s.begin(p); err != nil {
		return err
	}
	if err := ignoreNumerical(s.polish(tolerance, 1)); err != nil || s.best.Worst() <= tolerance {
		return err
	}
	floats.DivTo(s.z, p.Z, s.column)
	for i, scale := range s.row {
		if s.lambda[i] = 0; scale > 0 {
			s.lambda[i] = p.Multipliers[i] * s.cost / scale
		}
	}
	if _, err := s.evaluate(s.z); err != nil {
		return err
	}
	if err := s.warmStart(); err != nil {
		return err
	}
	_, err := s.run(tolerance, mostWarmSteps, suspicionShare)
	return err
}

// solveCold follows the whole central path. If that fails, it looks for a certificate.
func (s *Solver) solveCold(p Point, tolerance float64) (r Result, err error) {
	end, err := s.runCold(p, false, tolerance, suspicionShare)
	if err != nil || s.best.Worst() <= tolerance || end == exhausted && (s.best.Primal <= tolerance || s.stepsLeft <= 0) {
		return r, err
	}
	if _, err = s.runCold(p, true, tolerance, 0); err != nil {
		return r, err
	}
	if err = s.returnToBest(); err != nil {
		return r, err
	}
	if s.measure(); s.infeasible(certificateShare) {
		return Result{Conflict: s.conflict()}, nil
	}
	if r.Unbounded = end == onRay; !r.Unbounded {
		_, err = s.runCold(p, false, tolerance, 0)
	}
	return r, err
}

func (s *Solver) runCold(p Point, leastViolation bool, tolerance, suspicion float64) (ending, error) {
	if err := s.begin(p); err != nil {
		return exhausted, err
	}
	if s.Quadratic {
		clear(s.z)
	}
	if leastViolation {
		s.elastic, s.linearProgramme = 1, false
		s.dropObjective()
	}
	if _, err := s.evaluate(s.z); err != nil {
		return exhausted, err
	}
	if err := s.coldStart(); err != nil {
		return exhausted, ignoreNumerical(err)
	}
	return s.run(tolerance, mostSteps, suspicion)
}

// ending is why a run stopped.
type ending int

const (
	exhausted ending = iota // It is solved, or can do no better.
	suspect                 // The constraints seem to conflict.
	onRay                   // g falls without end, if any point is feasible.
)

// run steps along the central path, and polishes its end.
func (s *Solver) run(tolerance float64, steps int, suspicion float64) (ending, error) {
	goal, least, idle := tolerance, math.Inf(1), 0
	for step := 0; ; step++ {
		worst := s.keepIfBest(false, tolerance)
		if Tune[9] > 0 {
			fmt.Fprintf(os.Stderr, "%d %.2e mu %.2e rho %.0e z %.1e l %.1e\n", step, s.last, s.meanProduct(0, 0), s.rho, largest(s.z), largest(s.lambda))
		}
		if idle++; worst < least {
			least, idle = worst, 0
		}
		if worst <= goal || step == steps || s.stepsLeft <= 0 || least <= nearEnd && idle == idleSteps {
			if worst > goal || goal < tolerance {
				break
			}
			// Keep the interior point, which the polish overwrites.
			if err := s.polishBest(tolerance); err != nil || s.best.polished && s.best.Worst() <= tolerance {
				return exhausted, err
			}
			if err := s.returnToBest(); err != nil {
				return exhausted, err
			}
			s.measure()
			goal, idle = tolerance*secondPolish, idleSteps-3
		}
		if suspicion > 0 && s.infeasible(suspicion) {
			return suspect, nil
		}
		if dz, _, _ := s.parts(s.step); step > 0 && s.Quadratic && largest(s.z) > 1/suspicionShare && s.isRay(dz) {
			return onRay, nil
		}
		s.stepsLeft--
		s.factoredAtBest = false
		if err := s.advance(); err != nil {
			if err = ignoreNumerical(err); err != nil {
				return exhausted, err
			}
			break
		}
	}
	return exhausted, s.polishBest(tolerance)
}

func (s *Solver) polishBest(tolerance float64) error {
	if err := s.returnToBest(); err != nil {
		return err
	}
	return ignoreNumerical(s.polish(tolerance, 2))
}

// ignoreNumerical drops the failures after which the best point so far is still an answer.
func ignoreNumerical(err error) error {
	if errors.Is(err, errInertia) || errors.Is(err, errNoStep) {
		return nil
	}
	return err
}

// keepIfBest measures the point, and returns its worst residual. Among those within the tolerance, a polished one is best.
func (s *Solver) keepIfBest(isPolished bool, tolerance float64) float64 {
	r, gap := s.measure()
	s.last = r
	if Tune[9] > 0 && isPolished {
		fmt.Fprintf(os.Stderr, "polish %.2e rho %.0e\n", r, s.rho)
	}
	if r.Worst() < s.best.Worst() || isPolished && !s.best.polished && r.Worst() <= tolerance {
		s.best.Residuals, s.best.gap, s.best.polished, s.factoredAtBest = r, gap, isPolished, isPolished
		copy(s.best.z, s.z)
		copy(s.best.slack, s.slack)
		copy(s.best.lambda, s.lambda)
	}
	return r.Worst()
}

func (s *Solver) returnToBest() error {
	copy(s.z, s.best.z)
	copy(s.slack, s.best.slack)
	copy(s.lambda, s.best.lambda)
	_, err := s.evaluate(s.z)
	return err
}
