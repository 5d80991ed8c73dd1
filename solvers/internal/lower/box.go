package lower

import "github.com/csbo/csbo/internal/numeric"

// Where g has a kink at yᵢ = 0, as |yᵢ| does, it is smooth within each orthant. So
// yᵢ is kept on one side of 0, and crosses only where g falls on the other side.

// tiny stands for 0 on one side of a kink. The gradient there is that side's, and its square does not underflow.
const tiny = 1e-100

func (p *point) chooseOrthant() {
	copy(p.floor, p.low)
	copy(p.ceiling, p.high)
	for _, i := range p.kinks {
		p.takeSide(i, p.y[i] >= 0 && p.high[i] > 0)
	}
}

func (p *point) takeSide(i int, positive bool) {
	p.floor[i], p.ceiling[i] = p.low[i], p.high[i]
	if positive {
		p.floor[i] = max(p.low[i], tiny)
	} else if p.low[i] < 0 {
		p.ceiling[i] = min(p.high[i], -tiny)
	}
	p.y[i] = min(max(p.y[i], p.floor[i]), p.ceiling[i])
}

// cross moves to the other side of each kink beyond which ℓ falls, and reports whether there was one.
func (p *point) cross(diagonal []float64) (crossed bool, err error) {
	blocked := func(i int) bool {
		return p.y[i] == tiny && p.slope[i] > 0 && p.low[i] < 0 || p.y[i] == -tiny && p.slope[i] < 0 && p.high[i] > 0
	}
	some := false
	for _, i := range p.kinks {
		if !blocked(i) {
			continue
		}
		if !some {
			some = true
			copy(p.at, p.y)
		}
		p.at[i] = -p.y[i]
	}
	if !some {
		return false, nil
	}
	if err := p.differentiate(p.prices); err != nil {
		return false, err
	}
	size := numeric.Weighted(p.y, diagonal)
	for _, i := range p.kinks {
		// The two slopes differ by the kink's weight. A fall within its rounding would have the element go back and forth.
		beyond, jump := p.result[i], p.result[i]-p.slope[i]
		if blocked(i) && beyond*p.at[i] < 0 && beyond*beyond > roundingShare*(jump*jump+diagonal[i]*size) {
			p.takeSide(i, p.at[i] > 0)
			p.slope[i], crossed = beyond, true
		}
	}
	return crossed, nil
}

// chooseFree holds the elements that the gradient presses against a bound, and reports whether there are any.
func (p *point) chooseFree() (held bool) {
	for i := range p.free {
		p.free[i] = 1
		if y, g := p.y[i], p.slope[i]; y <= p.floor[i] && g >= 0 || y >= p.ceiling[i] && g <= 0 {
			p.free[i], held = 0, true
		}
	}
	return held
}

// mask zeroes the held elements of v.
func (p *point) mask(v []float64) {
	for i, free := range p.free {
		if free == 0 {
			v[i] = 0
		}
	}
}

// clamp keeps p.at within the bounds, and reports whether that moved it.
func (p *point) clamp() (moved bool) {
	for i := range p.floor {
		if y := p.at[i]; y < p.floor[i] || y > p.ceiling[i] {
			p.at[i], moved = min(max(y, p.floor[i]), p.ceiling[i]), true
		}
	}
	return moved
}
