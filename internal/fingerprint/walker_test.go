package fingerprint

import (
	"reflect"
	"strings"
	"testing"

	"github.com/csbo/csbo/model"
)

func walked(thing any) (string, error) {
	w := walker{Digest: New(), shapes: []model.Values{model.NewValues(model.Field{Name: "x", Shape: []int{3}})}}
	err := w.walk("Settings", reflect.ValueOf(thing))
	return w.Sum(), err
}

func TestFunctionsAreToldApartByTheirValues(t *testing.T) {
	clip := func(low, high float64) func([]float64) {
		return func(x []float64) {
			for i := range x {
				x[i] = min(max(x[i], low), high)
			}
		}
	}
	named := func(high float64) func(model.Values) error {
		return func(x model.Values) error {
			clip(0, high)(x.Get("x"))
			return nil
		}
	}
	listed := func(steps ...float64) func(int) float64 { return func(i int) float64 { return steps[i] } }
	things := func() []any {
		return []any{
			clip(0, 1), clip(-1, 1), clip(0, 1e6), clip(0, 2e6), named(1), named(2), listed(1, 2), listed(1, 3), listed(1, 2, 3),
			map[string]any{"a": 1, "b": clip(0, 1)}, map[string]any{"a": 1, "b": clip(0, 2)}, struct{ hidden []float64 }{[]float64{1}}, struct{ hidden []float64 }{[]float64{2}},
		}
	}
	seen := map[string]int{}
	for i, thing := range things() {
		sum, err := walked(thing)
		if j, twice := seen[sum]; twice || err != nil {
			t.Errorf("%d looks like %d, or gives %v", i, j, err)
		}
		if again, _ := walked(things()[i]); again != sum {
			t.Errorf("%d does not look like itself", i)
		}
		seen[sum] = i
	}
}

func TestWhatCannotBeToldApartIsRefused(t *testing.T) {
	type ring struct{ Next *ring }
	loop := &ring{}
	loop.Next = loop
	for want, thing := range map[string]any{
		"Settings.f is a function in an unexported field": struct{ f func() }{func() {}},
		"takes a string":   func(string) {},
		"failed on every":  func(int) { panic("no") },
		"refers to itself": loop,
	} {
		if _, err := walked(thing); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}
