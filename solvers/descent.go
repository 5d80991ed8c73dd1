package solvers

import (
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/model"
)

// descent takes the outer steps.
type descent struct {
	*setup
	optimiser optimiser
	guard     *guard
	// pilot is nil unless the method is [Auto].
	pilot *pilot
	// next is where a step lands before it is projected, if x is constrained.
	next     []float64
	nextView model.Values
	// broken says that a step changed the optimiser and then failed.
	broken bool
}

func newDescent(s *setup, pilot *pilot) (*descent, error) {
	d := &descent{setup: s, guard: newGuard(s.x), pilot: pilot}
	if s.model.ConstraintX().Binds() {
		d.next = s.model.X.New()
		d.nextView = s.model.X.View(d.next)
	}
	var err error
	d.optimiser, err = s.settings.Optimiser.start(len(s.x))
	return d, err
}

// step is x ← project(x − α_k·direction(clip(estimate))), given the estimate's length.
func (d *descent) step(k int, e estimate, length float64) (err error) {
	alpha, limit := 0.0, d.settings.Clip
	if d.settings.OuterStep != nil {
		if alpha, err = d.settings.OuterStep.checked("OuterStep", k); err != nil {
			return invalid(err)
		}
	}
	if d.pilot != nil && limit == 0 {
		limit = d.pilot.limit(length)
	}
	if limit > 0 && length > limit {
		floats.Scale(limit/length, e.gradient)
	}
	direction := d.optimiser.direction(e.gradient)
	if d.pilot != nil {
		alpha = d.pilot.stepSize(alpha, e.gradient, direction, d.optimiser)
	}
	alpha *= e.damping
	stride := alpha * length2(direction)
	if d.pilot != nil && !d.pilot.scheduled {
		// Its steps grow by design until they meet curvature, so only a vast reach is a sign.
		if stride = 0; d.pilot.reach > 1e20*(1+length2(d.pilot.origin)) {
			return &DivergenceError{Iteration: k, Setting: "OuterStep", cause: "x is growing without bound, so F may have no minimum"}
		}
	}
	if !d.guard.allowStep(d.x, k, stride) {
		return &DivergenceError{Iteration: k, Setting: "OuterStep", cause: "x is growing without bound"}
	}
	if err := d.move(-alpha, direction); err != nil {
		d.broken = true
		return inIteration(k, err)
	}
	if d.pilot != nil {
		d.pilot.moved(d.x)
	}
	return nil
}

func (d *descent) move(size float64, direction []float64) error {
	if d.next == nil {
		kernel.Best().AddScaled(d.x, d.x, size, direction)
		return nil
	}
	kernel.Best().AddScaled(d.next, d.x, size, direction)
	if err := d.model.ConstraintX().Project(d.nextView); err != nil {
		return err
	}
	// Packing refuses a projection that gave NaN, before x is touched.
	if err := d.model.X.Pack(d.next, d.nextView); err != nil {
		return fmt.Errorf("after its projection, %w", err)
	}
	copy(d.x, d.next)
	return nil
}

// answer is the x to report: [Auto]'s average, or else the iterate.
func (d *descent) answer() []float64 {
	if d.pilot != nil && d.pilot.average != nil {
		return d.pilot.average
	}
	return d.x
}

// retreat goes back to the last good x, to go on with shorter steps.
func (d *descent) retreat() {
	copy(d.x, d.guard.good)
	d.guard.wary = 0
	d.optimiser.forget()
	d.pilot.restart(d.x)
}

func (d *descent) persist(s *state) {
	s.likeX("iterate", d.x)
	d.optimiser.persist(s)
	d.guard.persist(s)
	if d.pilot != nil {
		d.pilot.persist(s)
	}
}
