package curvature

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/batch"
)

// Coupling is how f, g, x and y bear on each other, as seen at a few random points.
type Coupling struct {
	// idle names the variables of x that have no effect on F.
	idle []string
}

// FindCoupling looks near the setup's x.
func FindCoupling(s *batch.Setup) (Coupling, error) {
	const points, rounding = 4, 1e-12
	m, c := s.Model, Coupling{}
	direct, throughY, fUsesY := make([]bool, len(m.X.Fields)), make([]bool, len(m.X.Fields)), false
	for seed := range uint64(points) {
		e, err := m.Somewhere(s.Source, s.X, seed)
		if err != nil {
			return c, err
		}
		run := func(q program.Query, y, out []float64) []float64 {
			if copy(e.Y, y); err == nil {
				err = e.Run(q)
			}
			return slices.Clone(out)
		}
		y := slices.Clone(e.Y)
		fInY, fInX := run(program.Upper, y, e.GradY), m.X.View(slices.Clone(e.GradX))
		atY, atZ := m.X.View(run(program.LowerInX, y, e.GradX)), m.X.View(run(program.LowerInX, e.Z, e.GradX))
		if err != nil {
			return c, err
		}
		fUsesY = fUsesY || norm(fInY) != 0
		for i := range direct {
			direct[i] = direct[i] || norm(fInX[i].Data) != 0
			// x moves y* only if ∇_x g changes with y.
			throughY[i] = throughY[i] || !(floats.Distance(atY[i].Data, atZ[i].Data, 2) <= rounding*norm(atY[i].Data))
		}
	}
	for i, field := range m.X.Fields {
		if !direct[i] && (!throughY[i] && len(m.Constraints) == 0 || !fUsesY) {
			c.idle = append(c.idle, field.Name)
		}
	}
	return c, nil
}

func norm(v []float64) float64 { return floats.Norm(v, 2) }
