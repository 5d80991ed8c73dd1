package autodiff_test

import (
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// Small arguments are copied into a machine that is kept, and large ones are read where they are.
func TestEachCallOfAFunctionStandsAlone(t *testing.T) {
	f := autodiff.NewFunction(func(x, _, eta, _ model.Inputs) node {
		a := x.Get("a")
		return ops.Add(ops.Sub(ops.Square(a), ops.Max(a)), ops.Gather(a, eta.Get("index")))
	})
	var callers sync.WaitGroup
	for _, n := range []int{3, 3, 50_000, 50_000} {
		callers.Go(func() {
			ramp := func(start float64) []float64 {
				a := make([]float64, n)
				for i := range a {
					a[i] = start + float64(i)
				}
				return a
			}
			var results [][]float64
			for start := range 4 {
				a := ramp(float64(start))
				got, err := f.Eval(vector("a", a...), nil, vector("index", 1), nil)
				if results = append(results, got.Data); err != nil || !slices.Equal(a, ramp(float64(start))) {
					t.Errorf("a call on %d numbers changed them, or failed: %v", n, err)
				}
				if _, err := f.Eval(vector("a", a...), nil, vector("index", -1), nil); err == nil {
					t.Errorf("a bad index into %d numbers gave no error", n)
				}
				a[n-1] = math.Inf(1)
				if _, err := f.Eval(vector("a", a...), nil, vector("index", 1), nil); err == nil {
					t.Errorf("an infinity among %d numbers gave no error", n)
				}
			}
			for start, got := range results {
				want := ramp(float64(start))
				for i, v := range want {
					want[i] = v*v - float64(n-2)
				}
				if !slices.Equal(got, want) {
					t.Errorf("result %d on %d numbers is wrong after the later calls", start, n)
				}
			}
		})
	}
	callers.Wait()
}

// A large argument is not searched where the result would show a bad number.
func TestAFunctionRefusesEveryNumberThatIsNotFinite(t *testing.T) {
	const n = 50_000
	for name, build := range map[string]func(a, b node) node{
		"a product with zeros": ops.Dot,
		"a difference":         func(a, b node) node { return ops.Sum(ops.Add(ops.Sub(a, a), b)) },
		"a tanh":               func(a, b node) node { return ops.Sum(ops.Tanh(ops.Add(a, b))) },
		"a slice":              func(a, b node) node { return ops.Add(ops.Sum(ops.Slice(a, 0, 0, 5)), ops.Sum(b)) },
		"no use":               func(_, b node) node { return ops.Sum(b) },
	} {
		f := autodiff.NewFunction(func(x, _, eta, _ model.Inputs) node { return build(x.Get("a"), eta.Get("b")) })
		for _, bad := range []float64{math.NaN(), math.Inf(-1)} {
			a := make([]float64, n)
			a[77] = bad
			if _, err := f.Eval(vector("a", a...), nil, vector("b", make([]float64, n)...), nil); err == nil || !strings.Contains(err.Error(), "at element 77") {
				t.Errorf("%s of %v gave %v", name, bad, err)
			}
		}
	}
}
