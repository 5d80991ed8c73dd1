package fingerprint

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/model"
)

// Setting covers a value of any type, whose name is for errors.
func Setting(m *program.Model, name string, value any) (string, error) {
	w := walker{Digest: New(), shapes: []model.Values{m.Xi.View(m.Xi.New())}}
	err := w.walk(name, reflect.ValueOf(value))
	return w.Sum(), err
}

// walker digests settings by reflection, so that a field added to them can never
// be forgotten. Data counts by type and value, and a function by what it gives.
type walker struct {
	Digest
	// shapes are those of the values on which a function, such as a basis, is tried.
	shapes []model.Values
	depth  int
}

func (w walker) walk(path string, v reflect.Value) error {
	const deepest = 24
	if w.depth++; w.depth > deepest {
		return fmt.Errorf("%s refers to itself: give a value that does not", path)
	}
	switch v.Kind() {
	case reflect.Invalid:
		w.Add("nil")
	case reflect.Pointer, reflect.Interface:
		return w.walk(path, v.Elem())
	case reflect.Struct:
		w.Add(v.Type())
		for i := range v.NumField() {
			// Leaving out zeros keeps old keys valid when a field is added.
			if name := v.Type().Field(i).Name; !v.Field(i).IsZero() {
				w.Add(name)
				if err := w.walk(path+"."+name, v.Field(i)); err != nil {
					return err
				}
			}
		}
		w.Add("end")
	case reflect.Slice, reflect.Array:
		w.Add(v.Type(), v.Len())
		if v.CanInterface() && v.Type() == reflect.TypeFor[[]float64]() {
			w.numbers(v.Interface().([]float64), 0)
			return nil
		}
		return w.each(path, v.Len(), v.Index)
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		w.Add(v.Type(), len(keys))
		return cmp.Or(
			w.each(path, len(keys), func(i int) reflect.Value { return keys[i] }),
			w.each(path, len(keys), func(i int) reflect.Value { return v.MapIndex(keys[i]) }))
	case reflect.Func:
		return w.function(path, v)
	case reflect.Chan, reflect.UnsafePointer:
		return fmt.Errorf("%s is a %v, whose content cannot be told: leave it out", path, v.Kind())
	case reflect.Float32, reflect.Float64:
		w.Rounded(v.Float())
	default:
		w.Add(v.Type(), plain(v))
	}
	return nil
}

// plain strips a value of its methods, since a String method may leave things out.
func plain(v reflect.Value) any {
	switch {
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return v.Uint()
	case v.CanComplex():
		return v.Complex()
	case v.Kind() == reflect.Bool:
		return v.Bool()
	}
	return v.String()
}

func (w walker) each(path string, count int, element func(int) reflect.Value) error {
	for i := range count {
		if err := w.walk(path, element(i)); err != nil {
			return err
		}
	}
	return nil
}

// function adds the results of some calls, and the arguments as the calls leave them.
func (w walker) function(path string, f reflect.Value) error {
	if f.IsNil() {
		w.Add("nil")
		return nil
	}
	if !f.CanInterface() {
		return fmt.Errorf("%s is a function in an unexported field, so it cannot be tried: export the field", path)
	}
	w.Add(f.Type())
	probes, calls := make([][]reflect.Value, f.Type().NumIn()), 1
	for i := range probes {
		if probes[i] = w.probes(f.Type().In(i)); probes[i] == nil {
			return fmt.Errorf("%s takes a %v, so it cannot be tried: use a struct with its parameters as fields", path, f.Type().In(i))
		}
		calls = max(calls, len(probes[i]))
	}
	answered := false
	for call := range calls {
		var in, out []reflect.Value
		for _, p := range probes {
			in = append(in, p[call%len(p)])
		}
		// A probe may lie outside the function's domain, which also says something.
		err := protect.Call(func() error {
			if out = f.Call(in); len(out) == 0 {
				return nil
			}
			err, _ := out[len(out)-1].Interface().(error)
			return err
		})
		if w.Add(err == nil); err == nil {
			answered, out = true, append(out, in...)
			if err := w.each(path, len(out), func(i int) reflect.Value { return out[i] }); err != nil {
				return err
			}
		}
	}
	if !answered {
		return fmt.Errorf("%s failed on every argument that was tried: check it", path)
	}
	return nil
}

// probes returns arguments of a type, or nil if it has none.
func (w walker) probes(t reflect.Type) (probes []reflect.Value) {
	offer := func(probe any) {
		if v := reflect.ValueOf(probe); v.Kind() == t.Kind() && v.CanConvert(t) {
			probes = append(probes, v.Convert(t))
		}
	}
	// Every step up to 200, and then steps half a percent apart.
	for i := 0; i < 1<<30; i += 1 + i/200 {
		offer(i)
	}
	if t.Kind() == reflect.Int {
		return probes
	}
	rng := rand.New(rand.NewPCG(1, 3))
	// Large numbers of both signs meet every bound, and small ones show the inside.
	for _, scale := range []float64{1e-3, -1e-3, 0.1, -0.1, 1, -1, 10, -10, 1e3, -1e3, 1e12, -1e12} {
		offer(scale * rng.Float64())
		for _, shapes := range w.shapes {
			values := filled(shapes.Clone(), scale, rng)
			for _, tensor := range values {
				offer(tensor)
				offer(tensor.Data)
			}
			offer(values)
		}
	}
	return probes
}
