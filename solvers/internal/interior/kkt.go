package interior

import (
	"errors"
	"math"

	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/internal/sparse"
)

const (
	// vast stands for an infinite H, which frees a row. Its square and its inverse's are ordinary numbers.
	vast = 1e60
	// A regularisation that gives the wrong inertia grows by roundingGrowth up to mostDelta. Beyond that
	// it shortens the steps, so ρ alone grows on, and by Ipopt's smaller factor.
	roundingGrowth, concaveGrowth, mostDelta, mostRho = 100.0, 8, 1e-6, 1e8
)

var errInertia = errors.New("no regularisation gives the KKT matrix its inertia")

// kkt solves the systems of Newton's method,
//
//	[ ∇²ℓ  Jᵀ ] [dz]
//	[  J   −H ] [dλ]
//
// whose vectors hold dz, dλ, and two more elements for each cone. Those carry the part of a cone's H that
// is not a multiple of the identity, which keeps a large cone sparse (Domahidi, Chu and Boyd, 2013).
// The factor has ρ added above and δ taken away below, so that it is quasi-definite, and has the bounds folded into its diagonal.
type kkt struct {
	*model
	cones []cone
	// scaling is H's diagonal.
	scaling []float64
	// rho and delta are those of the last factorisation.
	rho, delta     float64
	factorisations int

	// node is each row's place in the factor, and 0 for a bound. The cones' elements begin at firstArm.
	node     []int32
	bounds   []bound
	firstArm int
	matrix   sparse.Matrix
	diagonal []float64
	// arms has the entries of the cones' elements by row of c, and armDiagonal their diagonal.
	arms        sparse.Matrix
	armDiagonal []float64
	ldl         *sparse.LDL
	// fresh says that the pattern has not been compared with the factor's since the context was loaded.
	fresh bool

	folded, residual, trial []float64
}

// bound is a row with one entry, and the inverse of its H.
type bound struct {
	row, variable        int32
	coefficient, inverse float64
}

func newKKT(m *model) kkt {
	k := kkt{model: m, scaling: make([]float64, m.Rows()), node: make([]int32, m.Rows()), armDiagonal: make([]float64, 2*len(m.Cones))}
	at := m.firstCone()
	for _, size := range m.Cones {
		k.cones, at = append(k.cones, newCone(at, size)), at+size
	}
	allocate(k.size(), &k.folded, &k.residual, &k.trial)
	return k
}

func (k *kkt) size() int { return k.Variables + len(k.scaling) + len(k.armDiagonal) }

// parts divides one of the system's vectors.
func (k *kkt) parts(v []float64) (z, rows, arms []float64) {
	rest := v[k.Variables:]
	return v[:k.Variables], rest[:len(k.scaling)], rest[len(k.scaling):]
}

// factor raises the regularisation until the matrix has the inertia of a convex programme. elastic is added to all of H.
func (k *kkt) factor(regularisation, elastic float64) error {
	k.expandCones()
	for i := 0; elastic > 0 && i < len(k.scaling); i++ {
		k.scaling[i] += elastic
	}
	growth := roundingGrowth
	for k.rho = regularisation; k.rho <= mostRho; k.rho *= growth {
		k.delta = min(k.rho, mostDelta)
		k.assemble()
		if err := k.prepare(); err != nil {
			return err
		}
		k.factorisations++
		negative, err := k.ldl.Factor(k.diagonal, k.matrix.Value, k.program.Halted)
		if err == nil && negative == k.firstArm-k.Variables+len(k.cones) {
			return nil
		} else if err != nil && !errors.Is(err, sparse.ErrPivot) {
			return err
		}
		if k.rho >= mostDelta {
			growth = concaveGrowth
		}
	}
	return errInertia
}

// expandCones writes each H as across·I + (along − across)·ppᵀ − (across − against)·qqᵀ, for the unit vectors p and q on (1, ±axis).
func (k *kkt) expandCones() {
	k.arms.Reset(len(k.scaling))
	for i := range k.cones {
		c := &k.cones[i]
		fill(c.of(k.scaling), c.across)
		weights, diagonal := [2]float64{}, [2]float64{1, -1}
		if c.along > c.against {
			weights, diagonal = [2]float64{1 - c.across/c.along, 1 - c.against/c.across}, [2]float64{1 / c.along, -1 / c.across}
		}
		for side, sign := range [2]float64{1, -1} {
			size := math.Sqrt(weights[side] / 2)
			k.arms.Append(c.from, size)
			for e, a := range c.axis {
				k.arms.Append(c.from+1+e, sign*size*a)
			}
			k.arms.EndRow()
			k.armDiagonal[2*i+side] = diagonal[side]
		}
	}
}

// assemble writes the factor's matrix. Where only its diagonal can have changed, it leaves the rest.
func (k *kkt) assemble() {
	if k.fresh || !k.Quadratic || len(k.cones) > 0 {
		k.assembleEntries()
	}
	k.diagonal = k.diagonal[:0]
	for j := range k.Variables {
		index, value := k.hessian.Row(j)
		diagonal := k.rho
		for e, other := range index {
			if int(other) == j {
				diagonal += value[e]
			}
		}
		k.diagonal = append(k.diagonal, diagonal)
	}
	for i, node := range k.node {
		if node > 0 {
			k.diagonal = append(k.diagonal, -k.scaling[i]-k.delta)
		}
	}
	for i := range k.bounds {
		b := &k.bounds[i]
		h := k.scaling[b.row]
		if h == 0 { // Any other bound is met exactly by a full step, which keeps z inside it.
			h = k.delta
		}
		b.inverse = 1 / h
		k.diagonal[b.variable] += b.coefficient * b.coefficient / h
	}
	for i, d := range k.armDiagonal {
		if i%2 == 0 {
			d += k.rho
		}
		k.diagonal = append(k.diagonal, d)
	}
}

func (k *kkt) assembleEntries() {
	m := &k.matrix
	m.Reset(0)
	m.Grow(len(k.hessian.Index)/2 + len(k.jacobian.Index) + len(k.arms.Index))
	for j := range k.Variables {
		index, value := k.hessian.Row(j)
		for e, other := range index {
			if int(other) < j {
				m.Append(int(other), value[e])
			}
		}
		m.EndRow()
	}
	k.bounds = k.bounds[:0]
	for i := range k.node {
		if j, a, ok := k.bound(i); ok {
			k.node[i], k.bounds = 0, append(k.bounds, bound{row: int32(i), variable: int32(j), coefficient: a})
			continue
		}
		index, value := k.jacobian.Row(i)
		k.node[i], m.Index, m.Value = int32(m.Rows()), append(m.Index, index...), append(m.Value, value...)
		m.EndRow()
	}
	k.firstArm = m.Rows()
	for arm := range k.armDiagonal {
		index, value := k.arms.Row(arm)
		for e, i := range index {
			m.Append(int(k.node[i]), value[e])
		}
		m.EndRow()
	}
	m.Columns = m.Rows()
}

// prepare finds a factor for the pattern: this worker's last one, or one from the shared analysis, or from a new one.
func (k *kkt) prepare() (err error) {
	if k.ldl != nil && (!k.fresh || k.ldl.Fits(&k.matrix)) {
		k.fresh = false
		return nil
	}
	k.ldl = nil
	analysis := k.analysis.Load()
	if analysis == nil || !analysis.Fits(&k.matrix) {
		if analysis, err = sparse.Analyse(&k.matrix, k.program.Halted); err != nil {
			return err
		}
		k.analysis.Store(analysis)
	}
	return memory.Allocate(analysis.Bytes(), func() (string, string) {
		return "the lower level's factor, which " + k.program.Name(k.densest(analysis)) + " makes dense",
			"give its inner sums variables of their own in y, or couple fewer elements"
	}, func() { k.ldl, k.fresh = analysis.NewLDL(), false })
}

// densest blames the longest column of the factor on a row of c, or on g as −1. Where that
// column is a variable's, the blame goes to whichever of them couples it with the most others.
func (k *kkt) densest(analysis *sparse.Symbolic) (row int) {
	worst, longest := analysis.Densest(), 0
	if row = -1; worst < k.Variables {
		longest = k.hessian.Start[worst+1] - k.hessian.Start[worst]
	}
	for i, node := range k.node {
		index, _ := k.jacobian.Row(i)
		if node > 0 && int(node) == worst {
			return i
		}
		for _, j := range index {
			if int(j) == worst && worst < k.Variables && len(index) > longest {
				row, longest = i, len(index)
			}
		}
	}
	return row
}
