package presets

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

// ContextID is the scalar of ξ by which the one-hot basis tells contexts apart.
const ContextID = "context_id"

// Only is a basis of one tensor of ξ, which ignores the others.
type Only struct {
	Name  string
	Basis solvers.Basis
}

// Append implements [solvers.Basis].
func (b Only) Append(features []float64, xi model.Values) ([]float64, error) {
	i := slices.IndexFunc(xi, func(t model.Tensor) bool { return t.Name == b.Name })
	return b.Basis.Append(features, xi[i:i+1])
}

func (p Presets) basis(method string) solvers.Basis {
	if method == OneHot {
		return solvers.OneHot{Name: ContextID, Count: p.Table.Len()}
	}
	return p.Chebyshev
}

// gain estimates how much greater a minibatch's curvature is in W than in y. That
// is the top eigenvalue of its mean of ΦΦᵀ: about ‖E Φ‖², and the share of the longest Φ.
func (p Presets) gain(basis solvers.Basis) (float64, error) {
	const mostProbed = 500
	var phi, sum []float64
	var count, longest float64
	for i := 0; i < p.Table.Len(); i += 1 + p.Table.Len()/mostProbed {
		xi, _, err := p.Table.Context(i)
		if err == nil {
			phi, err = basis.Append(phi[:0], xi)
		}
		if err != nil {
			return 0, err
		}
		if sum == nil {
			sum = make([]float64, len(phi))
		}
		floats.Add(sum, phi)
		count, longest = count+1, max(longest, floats.Dot(phi, phi))
	}
	return floats.Dot(sum, sum)/(count*count) + longest/float64(p.Contexts), nil
}
