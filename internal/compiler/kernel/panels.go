package kernel

import "math"

// Panels is a lower triangle in panels of four rows, each stored column by column up to the end of its diagonal block.
// Cholesky's method then needs only whole vectors, which pays at orders far below those of [ISA.Factoriser].
type Panels []float64

const panelBlock = 4 * 4

// PanelsSize is the length of a triangle of order n, which the identity pads to a multiple of four.
func PanelsSize(n int) int { return panelStart((n + 3) >> 2) }

func panelStart(panel int) int { return panelBlock / 2 * panel * (panel + 1) }

// From returns the numbers from row i and column j on.
func (l Panels) From(i, j int) []float64 { return l[panelStart(i>>2)+4*j+i&3:] }

// SetSymmetric takes the symmetric part of an n × n matrix.
func (l Panels) SetSymmetric(h []float64, n int) {
	for i := 0; i+4 <= n; i += 4 {
		panel, r0, r1, r2, r3 := l.From(i, 0), h[i*n:][:i+4], h[(i+1)*n:][:i+4], h[(i+2)*n:][:i+4], h[(i+3)*n:][:i+4]
		for j := range r0 {
			to, above := (*[4]float64)(panel[4*j:]), (*[4]float64)(h[j*n+i:])
			to[0], to[1], to[2], to[3] = (r0[j]+above[0])/2, (r1[j]+above[1])/2, (r2[j]+above[2])/2, (r3[j]+above[3])/2
		}
	}
	clear(l[panelStart(n>>2):PanelsSize(n)])
	for i := n &^ 3; i < n; i++ {
		row := l.From(i, 0)
		for j, v := range h[i*n:][:i+1] {
			row[4*j] = (v + h[j*n+i]) / 2
		}
	}
	for i := n; i&3 != 0; i++ {
		l.From(i, i)[0] = 1
	}
}

// FactorPanels turns a matrix into its Cholesky factor, with the inverse of each diagonal element.
// It returns the least ratio of a pivot to its scale, and stops at one that is at most flat.
func (isa *ISA) FactorPanels(l Panels, scale []float64, flat float64) (least float64) {
	least, l = 1, l[:PanelsSize(len(scale))]
	for j := 0; 4*j < len(scale); j++ {
		if j > 0 {
			isa.reduce(l, j, j)
		}
		block := (*[panelBlock]float64)(l.From(4*j, 4*j))
		for c, s := range scale[4*j : min(4*j+4, len(scale))] {
			c &= 3
			pivot := block[5*c]
			if least = min(least, pivot/s); !(least > flat) {
				return least
			}
			// The next pivot waits for a division, and not for a root too.
			inverse, root := 1/pivot, math.Sqrt(pivot)
			for k := c + 1; k < 4; k++ {
				share := block[4*c+k] * inverse
				for i := k; i < 4; i++ {
					block[4*k+i] -= share * block[4*c+i]
				}
				block[4*c+k] = share * root
			}
			block[5*c] = root * inverse
		}
		for i := j + 1; 4*i < len(scale); i++ {
			isa.reduce(l, i, j)
		}
	}
	return least
}

// reduce takes from block (i, j) what the blocks on its left explain. Below the diagonal, that finishes it.
func (isa *ISA) reduce(l Panels, i, j int) {
	panel, pivot := l[panelStart(i):], l[panelStart(j):]
	switch {
	case isa.width > 0 && i == j:
		isa.reduceDiagonal(&panel[j*panelBlock], &panel[0], &pivot[0], j)
	case isa.width > 0:
		isa.reduceBelow(&panel[j*panelBlock], &panel[0], &pivot[0], j)
	default:
		for c := 4 * j; c < 4*j+4; c++ {
			sum, known, scale := [4]float64(panel[4*c:]), 4*j, 1.0
			if i > j {
				known, scale = c, pivot[4*c+c&3]
			}
			for k := range known {
				for r, v := range panel[4*k:][:4] {
					sum[r] -= v * pivot[4*k+c&3]
				}
			}
			for r, v := range sum {
				panel[4*c+r] = scale * v
			}
		}
	}
}

// SolvePanels sets v to (LLᵀ)⁻¹·v. The scratch must hold v, padded to a multiple of four.
func (isa *ISA) SolvePanels(l Panels, v, scratch []float64) {
	const leastOrder = 8 // Below it, the padding costs more than the vectors gain.
	if n := (len(v) + 3) &^ 3; isa.width > 0 && len(v) >= leastOrder {
		l, scratch = l[:PanelsSize(n)], scratch[:n]
		*(*[4]float64)(scratch[n-4:]) = [4]float64{}
		copy(scratch, v)
		isa.forward(&l[0], &scratch[0], n/4)
		isa.backward(&l[len(l)-panelBlock], &scratch[n-4], n/4)
		copy(v, scratch)
		return
	}
	for i, sum := range v {
		row := l.From(i, 0)
		for j, known := range v[:i] {
			sum -= row[4*j] * known
		}
		v[i] = sum * row[4*i]
	}
	for i := len(v) - 1; i >= 0; i-- {
		row := l.From(i, 0)
		known := v[i] * row[4*i]
		for j := range v[:i] {
			v[j] -= row[4*j] * known
		}
		v[i] = known
	}
}
