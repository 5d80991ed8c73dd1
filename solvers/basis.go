package solvers

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// Basis is the feature map Φ of a [Reduction].
type Basis interface {
	// Append appends Φ(ξ) to features, always as many numbers, and returns the result.
	Append(features []float64, xi model.Values) ([]float64, error)
}

// Chebyshev is 1 and T₁(u) … T_Degree(u) for each element of ξ apart, where u
// maps the range from Low to High onto [−1, 1]. If both are 0, u is the element itself.
type Chebyshev struct {
	Degree    int
	Low, High float64
}

// Append implements [Basis].
func (b Chebyshev) Append(features []float64, xi model.Values) ([]float64, error) {
	return eachElement(features, xi, b, b.count(xi), func(features []float64, u float64) []float64 {
		for n, before, now := 0, 1.0, u; n < b.Degree; n, before, now = n+1, now, 2*u*now-before {
			features = append(features, now)
		}
		return features
	})
}

// Monomial is 1 and u … u^Degree for each element of ξ apart, with u as for [Chebyshev].
type Monomial Chebyshev

// Append implements [Basis].
func (b Monomial) Append(features []float64, xi model.Values) ([]float64, error) {
	return eachElement(features, xi, Chebyshev(b), b.count(xi), func(features []float64, u float64) []float64 {
		for n, power := 0, u; n < b.Degree; n, power = n+1, power*u {
			features = append(features, power)
		}
		return features
	})
}

// Fourier is 1, cos(nπu) and sin(nπu) for n = 1 … Degree and each element of ξ
// apart, with u as for [Chebyshev]. It cannot tell Low from High.
type Fourier Chebyshev

// Append implements [Basis].
func (b Fourier) Append(features []float64, xi model.Values) ([]float64, error) {
	return eachElement(features, xi, Chebyshev(b), b.count(xi), func(features []float64, u float64) []float64 {
		sin, cos := math.Sincos(math.Pi * u)
		for n, wave := 0, complex(cos, sin); n < b.Degree; n, wave = n+1, wave*complex(cos, sin) {
			features = append(features, real(wave), imag(wave))
		}
		return features
	})
}

func eachElement(features []float64, xi model.Values, b Chebyshev, count float64, expand func([]float64, float64) []float64) ([]float64, error) {
	if b.Low == 0 && b.High == 0 {
		b.Low, b.High = -1, 1
	}
	switch {
	case b.Degree < 0 || !outer.Positive(b.High-b.Low):
		return nil, fmt.Errorf("its Degree (%d) must not be negative, and its Low (%v) must be below its High (%v)", b.Degree, b.Low, b.High)
	case len(xi) == 0 && b.Degree > 0:
		return nil, fmt.Errorf("ξ has no tensors to expand to Degree %d: have the source describe each context in ξ, as TableSpec.ContextID does", b.Degree)
	}
	features, err := grow(features, count)
	if err != nil {
		return nil, err
	}
	features = append(features, 1)
	for _, t := range xi {
		if t.Sparse != nil && b.Degree > 0 {
			return nil, fmt.Errorf("ξ %q is sparse, and the basis needs each of its elements: make it dense, or write a Basis of your own", t.Name)
		}
		for _, v := range t.Data {
			features = expand(features, 2*(v-b.Low)/(b.High-b.Low)-1)
		}
	}
	return features, nil
}

// OneHot gives each of Count contexts a y of its own.
type OneHot struct {
	// Name is the scalar of ξ that numbers the contexts from 0, "context_id" by default.
	Name  string
	Count int
}

// Append implements [Basis].
func (b OneHot) Append(features []float64, xi model.Values) ([]float64, error) {
	name := cmp.Or(b.Name, "context_id")
	id := xi.Get(name)
	switch {
	case len(id) != 1:
		return nil, fmt.Errorf("ξ has no scalar %q: name one that numbers the contexts, such as a table's ContextID", name)
	case id[0] != math.Trunc(id[0]) || id[0] < 0 || id[0] >= float64(b.Count):
		return nil, fmt.Errorf("ξ %q is %v, and must be a whole number below Count (%d)", name, id[0], b.Count)
	}
	features, err := grow(features, b.count(xi))
	if err != nil {
		return nil, err
	}
	features = append(features, make([]float64, b.Count)...)
	features[len(features)-b.Count+int(id[0])] = 1
	return features, nil
}

// counted is a basis that can say how many features it has, before they are allocated.
type counted interface{ count(xi model.Values) float64 }

func (b Chebyshev) count(xi model.Values) float64 {
	count := 1.0
	for _, t := range xi {
		count += float64(b.Degree) * float64(len(t.Data))
	}
	return count
}

func (b Monomial) count(xi model.Values) float64 { return Chebyshev(b).count(xi) }
func (b Fourier) count(xi model.Values) float64  { return 2*Chebyshev(b).count(xi) - 1 }
func (b OneHot) count(model.Values) float64      { return float64(b.Count) }

func grow(features []float64, count float64) ([]float64, error) {
	if count <= float64(cap(features)-len(features)) {
		return features, nil
	}
	err := memory.Check(memory.Number*count, func() (string, string) {
		return fmt.Sprintf("a Basis of %.0f features", count), "lower its Degree or Count"
	})
	if err != nil {
		return nil, err
	}
	return slices.Grow(features, int(count)), nil
}
