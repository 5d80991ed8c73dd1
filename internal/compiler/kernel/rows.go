package kernel

// AddRows adds row j of rows to row indices[j] of out. The indices must be whole numbers.
func AddRows(out, rows, indices []float64, width int) {
	for j, index := range indices {
		to, from := out[int(index)*width:][:width], rows[j*width:][:width]
		for ; len(to) >= 4 && len(from) >= 4; to, from = to[4:], from[4:] {
			to[0], to[1], to[2], to[3] = to[0]+from[0], to[1]+from[1], to[2]+from[2], to[3]+from[3]
		}
		for i, v := range from {
			to[i] += v
		}
	}
}

// CopyShort is copy without a call, for a row of a few numbers.
func CopyShort(to, from []float64) {
	to = to[:len(from)]
	for i := 1; i < len(from); i += 2 {
		*(*[2]float64)(to[i-1 : i+1]) = [2]float64(from[i-1 : i+1])
	}
	if last := len(from) - 1; last%2 == 0 {
		to[last] = from[last]
	}
}
