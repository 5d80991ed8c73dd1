package fingerprint

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
)

// measure gives f, g, and a summary of each variable's start, of each gradient and of each constraint, at the
// evaluator's point and one draw. What cannot be computed there is NaN.
func (p *Problem) measure(context int) (row []float64) {
	e, m := p.e, p.e.Model
	undrawn := p.draw(context)
	e.Moved()
	inX, inY := m.X.View(e.GradX), m.Y.View(e.GradY)
	ask := func(q program.Query, valued bool, results model.Values) {
		first, failed := len(row), undrawn != nil || e.Run(q) != nil
		for _, t := range results {
			row = append(row, Summary(t.Data))
		}
		if valued {
			row = append(row, *e.Value)
		}
		if failed {
			floats.Scale(math.NaN(), row[first:])
		}
	}
	ask(program.StartY, false, inY)
	ask(program.Upper, true, slices.Concat(inX, inY))
	ask(program.Lower, true, inY)
	ask(program.LowerInX, false, inX)
	if len(m.Constraints) > 0 {
		ask(program.Constraints, false, m.C.View(e.C))
	}
	if len(m.Requirements) > 0 {
		ask(program.Requirements, false, program.Split(m.Requirements, e.R))
	}
	return row
}

// scaled measures at random points of each size, with x and y of either sign. Large ones cross the model's limits.
func (p *Problem) scaled(sizes ...float64) (rows [][]float64) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, size := range sizes {
		for _, signs := range [][2]float64{{1, 1}, {1, -1}, {-1, 1}, {-1, -1}} {
			fill(p.e.X, signs[0]*size, rng)
			fill(p.e.Y, signs[1]*size, rng)
			rows = append(rows, p.measure(len(rows)))
		}
	}
	return rows
}

// around measures a little to either side of a point. At the point itself, gradients may be nothing but rounding.
func (p *Problem) around(x model.Values, y []float64) (rows [][]float64) {
	const share, least = 0.01, 0.01
	for _, side := range []float64{share, -share} {
		p.startAt(x)
		copy(p.e.Y, y)
		for _, point := range [][]float64{p.e.X, p.e.Y} {
			for i, v := range point {
				point[i] += side * weight(i) * max(math.Abs(v), least)
			}
		}
		rows = append(rows, p.measure(0))
	}
	return rows
}

// startAt puts the evaluator at x, the first draw, and y's start. Preflight has shown that these can be computed.
func (p *Problem) startAt(x model.Values) {
	e := p.e
	for _, t := range e.Model.X.View(e.X) {
		copy(t.Data, x.Get(t.Name))
	}
	_ = p.draw(0)
	e.Moved()
	_ = e.Run(program.StartY)
	copy(e.Y, e.GradY)
}

// Respond returns a y near the minimiser of g on one draw, since that is where f decides the answer. It takes a few
// projected gradient steps (Barzilai and Borwein, 1988). A file stores the result, so this need not repeat exactly.
func (p *Problem) Respond(x model.Values) []float64 {
	const evaluations, factor = 24, 4
	e, m := p.e, p.e.Model
	p.startAt(x)
	y, gradient, value, size := slices.Clone(e.Y), make([]float64, len(e.Y)), math.Inf(1), 1.0
	for i := 0; i < evaluations && m.HasY() && e.Run(program.Lower) == nil; i++ {
		if *e.Value < value {
			floats.Sub(y, e.Y)
			floats.Sub(gradient, e.GradY)
			if curvature := floats.Dot(y, gradient); curvature > 0 {
				size = floats.Dot(y, y) / curvature
			} else {
				size *= factor
			}
			value = *e.Value
			copy(y, e.Y)
			copy(gradient, e.GradY)
		} else {
			size /= factor
		}
		floats.AddScaledTo(e.Y, y, -size, gradient)
		if m.SetY().Project(m.Y.View(e.Y)) != nil {
			break
		}
	}
	return y
}

// sets has a row for each projection of a random point. Large points meet every bound, and small ones show the inside.
func (p *Problem) sets() (rows [][]float64) {
	m, rng := p.e.Model, rand.New(rand.NewPCG(1, 3))
	for i, set := range []layout.Set{m.SetX(), m.SetY()} {
		values := []model.Values{m.X.View(p.e.X), m.Y.View(p.e.Y)}[i]
		for _, size := range []float64{0.1, -0.1, 10, -10, 1e9, -1e9} {
			for j, v := range set.Vars {
				if v.Within == nil {
					continue
				}
				fill(values[j].Data, size, rng)
				if (layout.Set{Vars: set.Vars[j : j+1]}).Project(values[j:]) == nil {
					rows = append(rows, []float64{Summary(values[j].Data)})
				}
			}
		}
	}
	return rows
}

func fill(data []float64, size float64, rng *rand.Rand) {
	for i := range data {
		data[i] = size * rng.Float64()
	}
}
