package lower

// Where g has a kink at yᵢ = 0, as |yᵢ| does, it is smooth within each orthant. So
// yᵢ is kept on one side of 0, and crosses only where g falls on the other side.

// tiny stands for 0 on one side of a kink. The gradient there is that side's, and its square does not underflow.
const tiny = 1e-100

func (l *Lane) chooseOrthant() {
	copy(l.floor, l.low)
	copy(l.ceiling, l.high)
	for _, i := range l.kinks {
		l.takeSide(i, l.point[i] >= 0 && l.high[i] > 0)
	}
}

func (l *Lane) takeSide(i int, positive bool) {
	l.floor[i], l.ceiling[i] = l.low[i], l.high[i]
	if positive {
		l.floor[i] = max(l.low[i], tiny)
	} else if l.low[i] < 0 {
		l.ceiling[i] = min(l.high[i], -tiny)
	}
	l.point[i] = min(max(l.point[i], l.floor[i]), l.ceiling[i])
}

// cross moves to the other side of each kink beyond which ℓ falls, and reports whether there was one.
func (l *Lane) cross() (crossed bool, err error) {
	blocked := func(i int) bool {
		return l.point[i] == tiny && l.slope[i] > 0 && l.low[i] < 0 || l.point[i] == -tiny && l.slope[i] < 0 && l.high[i] > 0
	}
	some := false
	for _, i := range l.kinks {
		if !blocked(i) {
			continue
		}
		if !some {
			some = true
			copy(l.at, l.point)
		}
		l.at[i] = -l.point[i]
	}
	if !some {
		return false, nil
	}
	if err := l.differentiate(); err != nil {
		return false, err
	}
	// A fall that is lost in rounding would have an element go back and forth.
	least := roundingShare * l.energy()
	for _, i := range l.kinks {
		if beyond := l.result[i]; blocked(i) && beyond*l.at[i] < 0 && beyond*beyond > least*l.diagonal[i] {
			l.takeSide(i, l.at[i] > 0)
			l.slope[i], crossed = beyond, true
		}
	}
	return crossed, nil
}

// chooseFree holds the elements that the gradient presses against a bound, and reports whether there are any.
func (l *Lane) chooseFree() (held bool) {
	for i := range l.free {
		l.free[i] = 1
		if y, g := l.point[i], l.slope[i]; y <= l.floor[i] && g >= 0 || y >= l.ceiling[i] && g <= 0 {
			l.free[i], held = 0, true
		}
	}
	return held
}

// mask zeroes the held elements of v.
func (l *Lane) mask(v []float64) {
	for i, free := range l.free {
		if free == 0 {
			v[i] = 0
		}
	}
}

// clamp keeps l.at within the bounds, and reports whether that moved it.
func (l *Lane) clamp() (moved bool) {
	for i := range l.floor {
		if y := l.at[i]; y < l.floor[i] || y > l.ceiling[i] {
			l.at[i], moved = min(max(y, l.floor[i]), l.ceiling[i]), true
		}
	}
	return moved
}
