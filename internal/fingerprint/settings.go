package fingerprint

import (
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/model"
)

// autoVersion is Auto's version in [MethodVersion].
const autoVersion = 3

// MethodVersion tells a method's kept runs from those of its earlier forms. Raise
// it when the method, or one of its defaults, changes what a run computes.
func MethodVersion(method string) int {
	if method == "Auto" {
		return autoVersion
	}
	return 1
}

// basis is solvers.Basis.
type basis interface {
	Append(features []float64, xi model.Values) ([]float64, error)
}

// Settings lists the exported fields of a struct as named values, such as Method = "Penalty" and Method.Lambda0 = 2.
// It leaves out zeros, so that a new field changes nothing. A function is known by what it gives.
func (p *Problem) Settings(settings any) (model.Values, error) {
	var values model.Values
	err := p.fields(&values, "", reflect.ValueOf(settings))
	return values, err
}

func (p *Problem) fields(values *model.Values, prefix string, v reflect.Value) error {
	for field, value := range v.Fields() {
		if !field.IsExported() || value.IsZero() {
			continue
		}
		name := prefix + field.Name
		data, err := p.numbers(value)
		if err != nil {
			return fmt.Errorf("%s %w", name, err)
		}
		*values = append(*values, vector(name, data))
		if _, isBasis := value.Interface().(basis); !isBasis && Concrete(value).Kind() == reflect.Struct {
			if err := p.fields(values, name+".", Concrete(value)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Concrete is what an interface or a pointer holds.
func Concrete(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Interface || v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	return v
}

func (p *Problem) numbers(v reflect.Value) ([]float64, error) {
	switch value := v.Interface().(type) {
	case basis:
		return p.features(value), nil
	case model.Values:
		return Text(Of(value)), nil
	case []float64:
		return value, nil
	case uint64, string: // A float64 cannot hold every seed.
		return Text(fmt.Sprint(value)), nil
	}
	switch v = Concrete(v); {
	case v.CanInt():
		return []float64{float64(v.Int())}, nil
	case v.CanFloat():
		return []float64{v.Float()}, nil
	case v.Kind() == reflect.Bool:
		return []float64{1}, nil
	case v.Kind() == reflect.Struct:
		return Text(v.Type().Name()), nil
	case v.IsValid() && v.CanConvert(reflect.TypeFor[func(int) float64]()):
		return Tabulate(v.Convert(reflect.TypeFor[func(int) float64]()).Interface().(func(int) float64)), nil
	}
	return nil, fmt.Errorf("is a %v, whose content cannot be told: leave it out", v.Kind())
}

// features summarises a basis on some contexts. Where it fails, the run will say why.
func (p *Problem) features(b basis) (summaries []float64) {
	const contexts = 32
	var features []float64
	for i := range contexts {
		_ = protect.Call(func() (err error) {
			if err = p.draw(i); err == nil {
				features, err = b.Append(features[:0], p.drawer.Xi())
			}
			return err
		})
		summaries = append(summaries, float64(len(features)), Summary(features))
	}
	return summaries
}

// Steps are those at which a schedule is known: all up to 200, and then half a percent apart.
var Steps = func() (steps []int) {
	for i := 0; i < 1<<30; i += 1 + i/200 {
		steps = append(steps, i)
	}
	return steps
}()

// Tabulate gives a schedule's size at each of the [Steps], or NaN where it panics.
func Tabulate(schedule func(int) float64) []float64 {
	sizes := slices.Repeat([]float64{math.NaN()}, len(Steps))
	for i, step := range Steps {
		_ = protect.Call(func() error {
			sizes[i] = schedule(step)
			return nil
		})
	}
	return sizes
}

// Same reports whether two values of a setting are equal, but for another processor's rounding.
func Same(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(a, b float64) bool {
		return a == b || math.IsNaN(a) && math.IsNaN(b) || math.Abs(a-b) <= 1e-10*min(math.Abs(a), math.Abs(b))
	})
}

// Missing names the first of some settings that has not the same value among the others, or returns "".
func Missing(some, others model.Values) string {
	for _, t := range some {
		if !Same(t.Data, others.Get(t.Name)) {
			return t.Name
		}
	}
	return ""
}
