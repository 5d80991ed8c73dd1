package solve

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"
)

// exactF is F(x). It uses none of csbo's code, so that csbo is not its own judge.
func (p problem) exactF(data arrays, x []float64) (mean float64) {
	contexts := data["g_a"].Shape[0]
	for c := range contexts {
		mean += p.exact(data, x, data.rows("g_", c), data.rows("f_", c)) / float64(contexts)
	}
	return mean
}

// rows are the inputs a and the column of outputs b that g or f reads in one context.
type rows struct{ a, b *mat.Dense }

func (data arrays) rows(prefix string, context int) rows {
	a, b := data[prefix+"a"], data[prefix+"b"]
	n, d := a.Shape[1], a.Shape[2]
	return rows{mat.NewDense(n, d, a.Data[context*n*d:][:n*d]), mat.NewDense(n, 1, b.Data[context*n:][:n])}
}

// quadratic is the penalty ½ Σ weightᵢ(yᵢ − centreᵢ)².
type quadratic struct{ weight, centre func(i int) float64 }

func constant(c float64) func(int) float64 { return func(int) float64 { return c } }

func exp(x []float64) func(int) float64 { return func(i int) float64 { return math.Exp(x[i]) } }

func product(a, b mat.Matrix) *mat.Dense {
	var c mat.Dense
	c.Mul(a, b)
	return &c
}

func (r rows) squaredLoss(y *mat.Dense) float64 {
	residual := product(r.a, y)
	residual.Sub(residual, r.b)
	return math.Pow(mat.Norm(residual, 2), 2) / float64(2*r.b.RawMatrix().Rows)
}

// fitRidge solves the normal equations of squaredLoss + penalty.
func (r rows) fitRidge(penalty quadratic) *mat.Dense {
	n, d := r.a.Dims()
	left, right := product(r.a.T(), r.a), product(r.a.T(), r.b)
	for i := range d {
		weight := float64(n) * penalty.weight(i)
		left.Set(i, i, left.At(i, i)+weight)
		right.Set(i, 0, right.At(i, 0)+weight*penalty.centre(i))
	}
	var y mat.Dense
	_ = y.Solve(left, right) // A huge weight draws a warning of ill conditioning, and does no harm.
	return &y
}

// classificationLoss is the cross-entropy, or for a y of one column the logistic
// loss. It also fills in the gradient, unless that is nil.
func (r rows) classificationLoss(y, gradient *mat.Dense) (mean float64) {
	logits, labels := product(r.a, y), r.b.RawMatrix().Data
	n := float64(len(labels))
	// Each row of logits is replaced by the loss's derivative in it.
	for i, label := range labels {
		z := logits.RawRowView(i)
		if len(z) == 1 {
			mean += (floats.LogSumExp([]float64{0, z[0]}) - label*z[0]) / n
			z[0] = (1/(1+math.Exp(-z[0])) - label) / n
			continue
		}
		total := floats.LogSumExp(z)
		mean += (total - z[int(label)]) / n
		for j := range z {
			z[j] = math.Exp(z[j]-total) / n
		}
		z[int(label)] -= 1 / n
	}
	if gradient != nil {
		gradient.Mul(r.a.T(), logits)
	}
	return mean
}

// fitClassifier minimises classificationLoss + penalty. L-BFGS works on
// u = (y − centre)·√(1 + weight), which a huge weight leaves well scaled.
func (r rows) fitClassifier(columns int, penalty quadratic) *mat.Dense {
	_, d := r.a.Dims()
	y, gradient := mat.NewDense(d, columns, nil), mat.NewDense(d, columns, nil)
	flatY, slope := y.RawMatrix().Data, gradient.RawMatrix().Data
	value := func(u []float64) float64 {
		for i := range u {
			flatY[i] = penalty.centre(i) + u[i]/math.Sqrt(1+penalty.weight(i))
		}
		sum := r.classificationLoss(y, gradient)
		for i := range u {
			weight, offset := penalty.weight(i), flatY[i]-penalty.centre(i)
			sum += weight * offset * offset / 2
			slope[i] = (slope[i] + weight*offset) / math.Sqrt(1+weight)
		}
		return sum
	}
	// An error here is a line search that met rounding, and the best point stands.
	found, _ := optimize.Minimize(
		optimize.Problem{Func: value, Grad: func(into, _ []float64) { copy(into, slope) }}, make([]float64, d*columns),
		&optimize.Settings{GradientThreshold: 1e-8, Converger: optimize.NeverTerminate{}, FuncEvaluations: 2000},
		&optimize.LBFGS{Linesearcher: &optimize.MoreThuente{}})
	value(found.X)
	return y
}
