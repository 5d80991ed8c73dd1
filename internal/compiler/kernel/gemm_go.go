package kernel

// gemmGo works on two rows at a time, and keeps 2 × 4 numbers of A in registers
// while it runs along four rows of B. Whatever the block, each element gets its
// terms one by one, in order, each as s + a*b. So a compiler that
// fuses it, as on arm64, fuses it for all, and a row's bits are its own.
func gemmGo(out Matrix, m, n int, products []Product, addends []Addend) Call {
	sums := make([]float64, 2*n)
	return func() {
		for i := 0; i < m; i += 2 {
			rows := min(2, m-i)
			clear(sums[:rows*n])
			for t := range products {
				p, k := &products[t], 0
				for ; k+4 <= p.Depth; k += 4 {
					if rows == 2 {
						accumulate2x4(sums[:n], sums[n:], p, i, k)
					} else {
						accumulate1x4(sums[:n], p, i, k)
					}
				}
				for ; k < p.Depth; k++ {
					for r := range rows {
						accumulate(sums[r*n:][:n], p.A.at(i+r, k), p.B.Data[k*p.B.RowStride:])
					}
				}
			}
			for r := range rows {
				sum := sums[r*n:][:n]
				for _, a := range addends {
					accumulate(sum, *a.Scale, a.M.Data[(i+r)*a.M.RowStride:])
				}
				copy(out.Data[(i+r)*out.RowStride:], sum)
			}
		}
	}
}

func (m *Matrix) fourAcross(i, j int) (a, b, c, d float64) {
	row := m.Data[i*m.RowStride+j*m.ColStride:]
	return row[0], row[m.ColStride], row[2*m.ColStride], row[3*m.ColStride]
}

func (m *Matrix) fourRows(i, n int) (a, b, c, d []float64) {
	rows := m.Data[i*m.RowStride:]
	return rows[:n], rows[m.RowStride:][:n], rows[2*m.RowStride:][:n], rows[3*m.RowStride:][:n]
}

func accumulate2x4(upper, lower []float64, p *Product, i, k int) {
	u0, u1, u2, u3 := p.A.fourAcross(i, k)
	l0, l1, l2, l3 := p.A.fourAcross(i+1, k)
	b0, b1, b2, b3 := p.B.fourRows(k, len(upper))
	lower = lower[:len(upper)]
	for j := range upper {
		upper[j], lower[j] = upper[j]+u0*b0[j]+u1*b1[j]+u2*b2[j]+u3*b3[j], lower[j]+l0*b0[j]+l1*b1[j]+l2*b2[j]+l3*b3[j]
	}
}

func accumulate1x4(sum []float64, p *Product, i, k int) {
	a0, a1, a2, a3 := p.A.fourAcross(i, k)
	b0, b1, b2, b3 := p.B.fourRows(k, len(sum))
	for j := range sum {
		sum[j] = sum[j] + a0*b0[j] + a1*b1[j] + a2*b2[j] + a3*b3[j]
	}
}

func accumulate(sum []float64, scale float64, row []float64) {
	row = row[:len(sum)]
	for j := range sum {
		sum[j] += scale * row[j]
	}
}
