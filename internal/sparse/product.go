package sparse

// Multiplier holds the scratch memory of products of matrices. Its zero value is ready.
type Multiplier struct {
	// place has, for each column, one more than where it was last written in the result.
	place []int
}

// MostEntries bounds the entries of Σ left[k]·right[k], at the cost of one pass over the left factors.
func MostEntries(left, right []*Matrix) (entries int) {
	for i := range left[0].Rows() {
		inRow := 0
		for k, l := range left {
			for _, middle := range l.Index[l.Start[i]:l.Start[i+1]] {
				inRow += right[k].Start[middle+1] - right[k].Start[middle]
			}
		}
		entries += min(inRow, right[0].Columns)
	}
	return entries
}

// Sum sets out to Σ left[k]·right[k], a row at a time (Gustavson, 1978). Its pattern depends only on theirs.
func (p *Multiplier) Sum(out *Matrix, left, right []*Matrix) {
	out.Reset(right[0].Columns)
	p.place = resize(p.place, out.Columns)
	clear(p.place)
	for i := range left[0].Rows() {
		first := len(out.Index)
		for k, l := range left {
			middles, factors := l.Row(i)
			for e, middle := range middles {
				p.addRow(out, first, factors[e], right[k], int(middle))
			}
		}
		out.EndRow()
	}
}

// addRow adds a multiple of a row of m to out's last row, which begins at its entry first.
func (p *Multiplier) addRow(out *Matrix, first int, factor float64, m *Matrix, row int) {
	index, value := m.Row(row)
	place, columns, sums := p.place, out.Index, out.Value
	for e, j := range index {
		if at := place[j]; at > first {
			sums[at-1] += factor * value[e]
			continue
		}
		columns, sums = append(columns, j), append(sums, factor*value[e])
		place[j] = len(columns)
	}
	out.Index, out.Value = columns, sums
}
