package solvers

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/engine"
)

// coupling is how f, g, x and y bear on each other, as seen at a few random points.
type coupling struct {
	// zeroSum says that f + g does not depend on y, as in a min–max problem.
	zeroSum bool
	// idle names the variables of x that have no effect on F.
	idle []string
}

func findCoupling(s *setup) (coupling, error) {
	const points, rounding = 4, 1e-12
	m, c := s.model, coupling{zeroSum: true}
	direct, throughY, fUsesY := make([]bool, len(m.X.Fields)), make([]bool, len(m.X.Fields)), false
	for seed := range uint64(points) {
		e, err := m.Somewhere(s.source, s.x, seed)
		if err != nil {
			return c, err
		}
		run := func(q engine.Query, y, out []float64) []float64 {
			if copy(e.Y, y); err == nil {
				err = e.Run(q)
			}
			return slices.Clone(out)
		}
		y := slices.Clone(e.Y)
		fInY, fInX, gInY := run(engine.Upper, y, e.GradY), m.X.View(slices.Clone(e.GradX)), run(engine.Lower, y, e.GradY)
		atY, atZ := m.X.View(run(engine.LowerInX, y, e.GradX)), m.X.View(run(engine.LowerInX, e.Z, e.GradX))
		if err != nil {
			return c, err
		}
		fUsesY = fUsesY || norm(fInY) != 0
		c.zeroSum = c.zeroSum && norm(floats.AddTo(y, fInY, gInY)) <= rounding*norm(gInY)
		for i := range direct {
			direct[i] = direct[i] || norm(fInX[i].Data) != 0
			// x moves y* only if ∇_x g changes with y.
			throughY[i] = throughY[i] || !(floats.Distance(atY[i].Data, atZ[i].Data, 2) <= rounding*norm(atY[i].Data))
		}
	}
	for i, field := range m.X.Fields {
		if !direct[i] && (!throughY[i] || !fUsesY) {
			c.idle = append(c.idle, field.Name)
		}
	}
	c.zeroSum = c.zeroSum && fUsesY
	return c, nil
}
