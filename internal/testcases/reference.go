// Package testcases holds the problems and reference values that the tests of several packages share.
package testcases

import (
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/csbo/csbo/model"
)

// Reference is one case of testdata/reference.json, whose README explains the keys.
type Reference struct {
	Name    string
	Problem model.Problem

	X, Eta, Xi Values
	YStart     Values `json:"y_start"`
	Oracle     struct {
		Y, Z, V   Values
		Lambda, L float64
		F         float64 `json:"f_at_z"`
		G         float64 `json:"g_at_y"`
		GradY     Values  `json:"grad_y_g"`
		GradZ     Values  `json:"grad_z_L"`
		GradX     Values  `json:"grad_x_L"`
		HessYY    Values  `json:"hess_yy_v"`
		HessXY    Values  `json:"hess_xy_v"`
	}
	Beta0, Alpha0 float64
	XAfter5       Values   `json:"algorithm1_x_after_5"`
	U             []Values `json:"algorithm2_u"`
	Exact         struct {
		Y     Values
		F     float64
		GradF Values `json:"grad_F"`
	}
}

// Values decodes an object of tensors and bare numbers.
type Values struct{ model.Values }

// UnmarshalJSON implements json.Unmarshaler.
func (v *Values) UnmarshalJSON(text []byte) error {
	var tensors map[string]json.RawMessage
	if err := json.Unmarshal(text, &tensors); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		t := model.Tensor{Name: name, Data: []float64{0}}
		var into any = &t.Data[0]
		if tensors[name][0] == '{' {
			into = &t
		}
		if err := json.Unmarshal(tensors[name], into); err != nil {
			return err
		}
		v.Values = append(v.Values, t)
	}
	return nil
}

// EachReference runs a subtest for each case.
func EachReference(t *testing.T, test func(*testing.T, Reference)) {
	text, err := os.ReadFile(filepath.Join(moduleRoot(t), "testdata", "reference.json"))
	if err != nil {
		t.Fatal(err)
	}
	var cases map[string]Reference
	if err := json.Unmarshal(text, &cases); err != nil {
		t.Fatal(err)
	}
	for name, problem := range map[string]model.Problem{
		"logistic_rows1": Meta(0, 0), "logistic_rows4": Meta(0, 0), "wdro": WDRO(5, 4, 3, 1), "shrinkage": Shrinkage(),
	} {
		c, ok := cases[name]
		if !ok {
			t.Fatalf("the file has no case %q", name)
		}
		c.Name, c.Problem = name, problem
		c.Problem.X = nil
		for _, x := range c.X.Values {
			c.Problem.X = append(c.Problem.X, model.Var{Name: x.Name, Shape: x.Shape, Init: model.Given(x.Data...)})
		}
		t.Run(name, func(t *testing.T) { test(t, c) })
	}
}

// moduleRoot climbs from the folder of the package under test to the one with go.mod.
func moduleRoot(t *testing.T) string {
	folder, err := os.Getwd()
	for ; err == nil && folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			return folder
		}
	}
	t.Fatalf("found no go.mod above the working folder: %v", err)
	return ""
}

// Source gives the case's one context and one sample.
func (c Reference) Source() Fixed { return Fixed{Xi: c.Xi.Values, Eta: c.Eta.Values} }

// Fixed is a finite source of one context and one sample.
type Fixed struct{ Xi, Eta model.Values }

// Schema implements model.Source.
func (f Fixed) Schema() (schema model.Schema) {
	for _, t := range f.Xi {
		schema.Xi = append(schema.Xi, model.Field{Name: t.Name, Shape: t.Shape})
	}
	for _, t := range f.Eta {
		schema.Eta = append(schema.Eta, model.Field{Name: t.Name, Shape: t.Shape})
	}
	return schema
}

// DrawContext implements model.Source.
func (f Fixed) DrawContext(_ *rand.Rand, xi model.Values) (model.Sampler, error) {
	for i, t := range f.Xi {
		copy(xi[i].Data, t.Data)
	}
	return f, nil
}

// DrawSample implements model.Sampler.
func (f Fixed) DrawSample(_ *rand.Rand, eta model.Values) error {
	for i, t := range f.Eta {
		copy(eta[i].Data, t.Data)
	}
	return nil
}

// Weights implements model.Finite.
func (f Fixed) Weights() []float64 { return []float64{1} }

// Context implements model.Finite.
func (f Fixed) Context(int) (xi, eta model.Values, err error) { return f.Xi, f.Eta, nil }

// Near fails unless got is within a relative tolerance of want, by norm.
func Near(t testing.TB, what string, got, want model.Values, tolerance float64) {
	t.Helper()
	var distance, size float64
	for _, w := range want {
		data := got.Get(w.Name)
		if len(data) != len(w.Data) || len(got) != len(want) {
			t.Fatalf("%s: got %v, want %v", what, got, want)
		}
		for i, v := range w.Data {
			distance, size = math.Hypot(distance, data[i]-v), math.Hypot(size, v)
		}
	}
	if len(want) == 0 || !(distance <= tolerance*size) {
		t.Errorf("%s is off by %.3g of %.3g:\n got %v\nwant %v", what, distance, size, got, want)
	}
}

// Numbers wraps numbers as one tensor, for [Near].
func Numbers(data ...float64) model.Values { return model.Values{{Name: "numbers", Data: data}} }
