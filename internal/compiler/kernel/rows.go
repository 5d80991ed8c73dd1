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
