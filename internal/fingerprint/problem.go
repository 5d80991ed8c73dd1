package fingerprint

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/model"
)

// looseBits are the last bits of data that may differ between processors.
const looseBits = 28

// Shapes covers the names and shapes of x, y, η and ξ.
func Shapes(m *program.Model) string {
	d := New()
	for _, l := range []layout.Layout{m.X, m.Y, m.Eta, m.Xi} {
		d.Add(l.Role)
		for _, field := range l.Fields {
			d.Add(field.Name, []int(field.Shape))
		}
	}
	return d.Sum()
}

// Data covers a few draws, and every row of a finite source.
func Data(m *program.Model, source model.Source) (string, error) {
	const draws = 32
	d := New()
	xi, eta := m.Xi.View(m.Xi.New()), m.Eta.View(m.Eta.New())
	drawer := draw.NewDrawer(source, m.Signature, xi, eta)
	for i := range draws {
		drawer.Seek(0, draw.ForFingerprint, 0, i)
		if err := drawer.Probe(); err != nil {
			return "", err
		}
		d.values(slices.Concat(xi, eta), looseBits)
	}
	finite, ok := source.(model.Finite)
	if !ok {
		return d.Sum(), nil
	}
	err := protect.Call(func() error {
		weights := finite.Weights()
		d.numbers(weights, looseBits)
		for i := range weights {
			xi, eta, err := finite.Context(i)
			if err != nil {
				return err
			}
			d.values(slices.Concat(xi, eta), looseBits)
		}
		return nil
	})
	if err != nil {
		return "", fmt.Errorf("the source failed: %w", err)
	}
	return d.Sum(), nil
}

// Model covers what f, g, the constraints, y's start and the projections compute, however they are written.
func Model(m *program.Model, source model.Source) (string, error) {
	const points = 3
	d, rng := New(), rand.New(rand.NewPCG(1, 2))
	add := func(values model.Values) {
		sum := 0.0
		for _, t := range values {
			for _, v := range t.Data {
				sum += v * rng.Float64()
			}
		}
		d.Rounded(sum)
	}
	x, err := m.InitialX(0)
	if err != nil {
		return "", err
	}
	for seed := range uint64(points) {
		e, err := m.Somewhere(source, x, seed)
		if err != nil {
			return "", err
		}
		add(m.Y.View(e.Y))
		for _, q := range []program.Query{program.Lower, program.Upper} {
			if err := e.Run(q); err != nil {
				return "", err
			}
			d.Rounded(*e.Value)
		}
		if len(m.Constraints) > 0 {
			if err := e.Run(program.Constraints); err != nil {
				return "", err
			}
			add(m.C.View(e.C))
		}
	}
	for _, c := range m.Constraints {
		d.Add(c.Equality, c.Shape.Size())
	}
	for i, c := range []layout.Set{m.SetX(), m.SetY()} {
		for _, scale := range []float64{0.1, -0.1, 10, -10, 1e9, -1e9} {
			if l := []layout.Layout{m.X, m.Y}[i]; c.Binds() {
				values := filled(l.View(l.New()), scale, rng)
				d.Add(c.Project(values) == nil)
				add(values)
			}
		}
	}
	return d.Sum(), nil
}

func filled(values model.Values, scale float64, rng *rand.Rand) model.Values {
	for _, t := range values {
		for i := range t.Data {
			t.Data[i] = scale * rng.Float64()
		}
	}
	return values
}
