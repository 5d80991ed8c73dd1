package interior

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/numeric"
	"github.com/csbo/csbo/internal/sparse"
)

// noLimit is the distance from which an inequality's limit counts as infinite, as in most solvers of linear programmes.
const noLimit = 1e20

// model is a programme in scaled units, at one point: z is divided by column, c is multiplied by row, and g by cost.
type model struct {
	*Shape
	program Program

	column, row []float64
	cost        float64
	// weight multiplies g. It is 0 in the search for the least violation.
	weight float64

	value                 float64
	gradient, constraints []float64
	jacobian, hessian     sparse.Matrix
	// gradientSize and constraintSize add up the sizes of each element's terms.
	gradientSize, constraintSize []float64
	// linear and intercept are ∇g and c at 0, if the programme is quadratic.
	linear, intercept []float64

	// unscaledZ and unscaledMultipliers are handed to the programme.
	unscaledZ, unscaledMultipliers []float64
	columnNorm, rowNorm            []float64
}

func newModel(shape *Shape, program Program) model {
	m := model{Shape: shape, program: program}
	allocate(shape.Variables, &m.column, &m.gradient, &m.gradientSize, &m.linear, &m.unscaledZ, &m.columnNorm)
	allocate(shape.Rows(), &m.row, &m.constraints, &m.constraintSize, &m.intercept, &m.unscaledMultipliers, &m.rowNorm)
	return m
}

func allocate(size int, vectors ...*[]float64) {
	for _, v := range vectors {
		*v = make([]float64, size)
	}
}

func fill(v []float64, value float64) {
	for i := range v {
		v[i] = value
	}
}

// load reads a new context at a point in its own units, and chooses the scales. A quadratic programme is read at 0, once for all.
// stretch corrects the guess at z's size.
func (m *model) load(at Point, stretch float64) error {
	m.unscale()
	z := m.linear
	copy(z, at.Z)
	if m.Quadratic {
		clear(z)
	}
	if err := m.read(z); err != nil {
		return err
	}
	for i := m.Equalities; i < m.firstCone(); i++ {
		if m.constraints[i] <= -noLimit {
			m.row[i] = 0
		}
	}
	m.rescale()
	if row, outside := m.outsideDomain(); outside {
		return &DomainError{m.program.Name(row)}
	}
	if err := m.readHessian(at.Multipliers); err != nil {
		return err
	}
	m.equilibrate(z, stretch)
	m.rescale()
	m.scaleHessian()
	copy(m.linear, m.gradient)
	copy(m.intercept, m.constraints)
	return nil
}

func (m *model) unscale() {
	fill(m.column, 1)
	fill(m.row, 1)
	m.cost, m.weight = 1, 1
}

// read copies the programme's values, unscaled.
func (m *model) read(z []float64) error {
	floats.MulTo(m.unscaledZ, m.column, z)
	value, gradient, constraints, jacobian, err := m.program.Evaluate(m.unscaledZ)
	if err != nil {
		return err
	}
	m.value = value
	copy(m.gradient, gradient)
	copy(m.constraints, constraints)
	m.jacobian.Reset(m.Variables)
	m.jacobian.AppendRows(jacobian)
	return nil
}

// rescale applies the scales to what was read. A row with no limit becomes −1 ≤ 0.
func (m *model) rescale() {
	m.value *= m.cost
	for j, scale := range m.column {
		m.gradient[j] *= m.cost * scale
	}
	if m.weight == 0 {
		m.value = 0
		clear(m.gradient)
	}
	for i, scale := range m.row {
		index, value := m.jacobian.Row(i)
		for e, j := range index {
			value[e] *= scale * m.column[j]
		}
		m.constraints[i] *= scale
		if scale == 0 {
			m.constraints[i] = -1
			clear(value)
		}
	}
}

// outsideDomain finds a row, or else g as −1, that is not finite.
func (m *model) outsideDomain() (row int, outside bool) {
	if !numeric.Finite(floats.Sum(m.constraints) + floats.Sum(m.jacobian.Value)) {
		for i, c := range m.constraints {
			if _, value := m.jacobian.Row(i); !numeric.Finite(c + floats.Sum(value)) {
				return i, true
			}
		}
	}
	return -1, !numeric.Finite(m.value + floats.Sum(m.gradient))
}

// evaluate moves the model to z. It reports whether all is finite there.
func (m *model) evaluate(z []float64) (inside bool, err error) {
	if m.Quadratic {
		for j, q := range m.linear {
			m.gradient[j], m.gradientSize[j] = q, math.Abs(q)
		}
		for i, b := range m.intercept {
			m.constraints[i], m.constraintSize[i] = b, math.Abs(b)
		}
		m.hessian.AddProductAndSize(m.gradient, m.gradientSize, z)
		m.jacobian.AddProductAndSize(m.constraints, m.constraintSize, z)
		return true, nil
	}
	if err := m.read(z); errors.Is(err, ErrOutside) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	m.rescale()
	tangentSize(m.gradientSize, m.columnNorm, m.gradient, &m.hessian, z)
	tangentSize(m.constraintSize, m.rowNorm, m.constraints, &m.jacobian, z)
	_, outside := m.outsideDomain()
	return !outside, nil
}

// completeAndEvaluate is evaluate, once the programme has set the elements of z that it defines.
func (m *model) completeAndEvaluate(z []float64) (inside bool, err error) {
	floats.MulTo(m.unscaledZ, m.column, z)
	if err := m.program.Complete(m.unscaledZ); err != nil && !errors.Is(err, ErrOutside) {
		return false, err
	}
	floats.DivTo(z, m.unscaledZ, m.column)
	return m.evaluate(z)
}

// tangentSize adds up the terms of the tangent to a function with these values and this slope at z.
func tangentSize(size, scratch, values []float64, slope *sparse.Matrix, z []float64) {
	clear(size)
	floats.ScaleTo(scratch, -1, values)
	slope.AddProductAndSize(scratch, size, z)
	for i, intercept := range scratch {
		size[i] += math.Abs(intercept)
	}
}

// curve sets the Hessian for the point last evaluated.
func (m *model) curve(multipliers []float64) error {
	if m.Quadratic {
		return nil
	}
	if err := m.readHessian(multipliers); err != nil {
		return err
	}
	m.scaleHessian()
	return nil
}

func (m *model) readHessian(multipliers []float64) error {
	for i, scale := range m.row {
		m.unscaledMultipliers[i] = multipliers[i] * scale / m.cost
	}
	hessian, err := m.program.Hessian(m.weight, m.unscaledMultipliers)
	if err != nil {
		return err
	}
	m.hessian.Reset(m.Variables)
	m.hessian.AppendRows(hessian)
	for e, v := range m.hessian.Value {
		if !numeric.Finite(v) { // as that of z^1.5 is at 0. The line search makes up for it.
			m.hessian.Value[e] = 0
		}
	}
	return nil
}

func (m *model) scaleHessian() {
	for i, scale := range m.column {
		index, value := m.hessian.Row(i)
		for e, j := range index {
			value[e] *= m.cost * scale * m.column[j]
		}
	}
}

// dropObjective makes g zero until the next load.
func (m *model) dropObjective() {
	m.weight = 0
	clear(m.linear)
	clear(m.hessian.Value)
}

// bound returns the variable and the coefficient of an affine inequality with one entry.
func (m *model) bound(row int) (variable int, coefficient float64, ok bool) {
	if at := m.jacobian.Start[row]; row >= m.Equalities && row < m.Equalities+m.Affine && m.jacobian.Start[row+1] == at+1 {
		return int(m.jacobian.Index[at]), m.jacobian.Value[at], true
	}
	return 0, 0, false
}
