package interior

import "gonum.org/v1/gonum/floats"

// solveOnce sets x from the regularised factor. It may be b itself.
func (k *kkt) solveOnce(x, b []float64) {
	bZ, bRows, bArms := k.parts(b)
	folded := k.folded[:len(k.diagonal)]
	copy(folded, bZ)
	copy(folded[k.firstArm:], bArms)
	for i, node := range k.node {
		if node > 0 {
			folded[node] = bRows[i]
		}
	}
	for _, bound := range k.bounds {
		folded[bound.variable] += bound.coefficient * bound.inverse * bRows[bound.row]
	}
	k.ldl.Solve(folded)
	xZ, xRows, xArms := k.parts(x)
	copy(xZ, folded)
	copy(xArms, folded[k.firstArm:])
	for _, bound := range k.bounds {
		xRows[bound.row] = (bound.coefficient*folded[bound.variable] - bRows[bound.row]) * bound.inverse
	}
	for i, node := range k.node {
		if node > 0 {
			xRows[i] = folded[node]
		}
	}
}

// miss sets the residual to K·x − b, with no regularisation, and returns its size.
func (k *kkt) miss(x, b []float64) float64 {
	floats.ScaleTo(k.residual, -1, b)
	z, rows, arms := k.parts(x)
	ofZ, ofRows, ofArms := k.parts(k.residual)
	k.hessian.AddProduct(ofZ, z)
	k.jacobian.AddTransposedProduct(ofZ, rows)
	k.jacobian.AddProduct(ofRows, z)
	for i, h := range k.scaling {
		ofRows[i] -= h * rows[i]
	}
	k.arms.AddTransposedProduct(ofRows, arms)
	k.arms.AddProduct(ofArms, rows)
	for i, d := range k.armDiagonal {
		ofArms[i] += d * arms[i]
	}
	return largest(k.residual)
}

// refine improves x by iterative refinement, until the residual is within the goal or stops halving. It returns the residual's size.
func (k *kkt) refine(x, b []float64, goal float64, steps int) float64 {
	miss := k.miss(x, b)
	for ; steps > 0 && miss > goal; steps-- {
		k.solveOnce(k.trial, k.residual)
		floats.SubTo(k.trial, x, k.trial)
		before, after := miss, k.miss(k.trial, b)
		if after < before {
			miss = after
			copy(x, k.trial)
		}
		if !(after < before/2) {
			break
		}
	}
	return miss
}
