package migrate

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/fingerprint"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
)

// A kept run of format 1 or 2 is known only by a key, made of the digests below.
// Where one comes out otherwise today, the run stays readable and is not used.

// RunFormat is that of a run's JSON. Format 2 has the version 1, and names its lower solver.
func RunFormat(version int, run []byte) int {
	var marks struct {
		LowerSolver int `json:"lower_solver"`
	}
	if json.Unmarshal(run, &marks) == nil && version == 1 && marks.LowerSolver != 0 {
		return 2
	}
	return version
}

// MethodVersion is that which a method had in a run of the format.
func MethodVersion(method string, format int) int {
	if method == "Auto" {
		return format
	}
	return 1
}

// Problem returns the digests of the data and of the model, or nothing if either fails.
func Problem(m *program.Model, source model.Source) (data, formulas string) {
	const draws = 32
	d := fingerprint.New()
	xi, eta := m.Xi.View(m.Xi.New()), m.Eta.View(m.Eta.New())
	drawer := draw.NewDrawer(source, m.Signature, xi, eta)
	for i := range draws {
		if drawer.Seek(0, draw.ForFingerprint, 0, i); drawer.Probe() != nil {
			return "", ""
		}
		d.Loosely(slices.Concat(xi, eta))
	}
	if d.Rows(source) != nil {
		return "", ""
	}
	return d.Sum(), modelDigest(m, source)
}

func modelDigest(m *program.Model, source model.Source) string {
	const points = 3
	d, rng := fingerprint.New(), rand.New(rand.NewPCG(1, 2))
	add := func(flat []float64) {
		sum := 0.0
		for _, v := range flat {
			sum += v * rng.Float64()
		}
		d.Rounded(sum)
	}
	x, err := m.InitialX(0)
	for seed := uint64(0); seed < points && err == nil; seed++ {
		e, err := m.Somewhere(source, x, seed)
		if err != nil {
			return ""
		}
		add(e.Y[:m.Y.Size])
		for _, q := range []program.Query{program.Lower, program.Upper} {
			if e.Run(q) == nil {
				d.Rounded(*e.Value)
			}
		}
		if len(m.Constraints) > 0 && e.Run(program.Constraints) == nil {
			add(e.C[:m.C.Size])
		}
	}
	for _, c := range m.Constraints {
		d.Add(c.Equality, c.Shape.Size())
	}
	for i, set := range []layout.Set{m.SetX(), m.SetY()} {
		for _, scale := range []float64{0.1, -0.1, 10, -10, 1e9, -1e9} {
			if l := []layout.Layout{m.X, m.Y}[i]; set.Binds() {
				flat := l.New()
				for j := range flat {
					flat[j] = scale * rng.Float64()
				}
				d.Add(set.Project(l.View(flat)) == nil)
				add(flat)
			}
		}
	}
	return d.Sum()
}

// Settings returns the digest of a solvers.Settings, which took in Go's names of types and of the fields that are not zero.
func Settings(settings any) string {
	d := fingerprint.New()
	walk(d, reflect.ValueOf(settings), 0)
	return d.Sum()
}

func walk(d fingerprint.Digest, v reflect.Value, depth int) {
	const deepest = 24 // A value may refer to itself.
	schedule := reflect.TypeFor[func(int) float64]()
	switch v = fingerprint.Concrete(v); {
	case !v.IsValid() || depth > deepest:
		d.Add("nil")
	case v.Kind() == reflect.Struct:
		d.Add(v.Type())
		for field, value := range v.Fields() {
			if !value.IsZero() {
				d.Add(field.Name)
				walk(d, value, depth+1)
			}
		}
		d.Add("end")
	case v.CanInterface() && v.CanConvert(schedule):
		d.Add(v.Type())
		for i, size := range fingerprint.Tabulate(v.Convert(schedule).Interface().(func(int) float64)) {
			d.Add(true)
			d.Rounded(size)
			d.Add("int", fingerprint.Steps[i])
		}
	case v.CanFloat():
		d.Rounded(v.Float())
	case v.CanInt():
		d.Add(v.Type(), v.Int())
	default:
		d.Add(v.Type(), v)
	}
}
