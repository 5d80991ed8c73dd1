package kernel

// span is count tiles of one size, side by side from start.
type span struct{ start, size, count int }

// tile covers n with as few tiles as the largest size allows, and as evenly as
// it can, because a thin tile wastes the registers.
func tile(n, largest int) []span {
	count := (n + largest - 1) / largest
	size, larger := n/count, n%count
	if larger == 0 {
		return []span{{0, size, count}}
	}
	return []span{{0, size + 1, larger}, {larger * (size + 1), size, count - larger}}
}

// vectorTiles covers n columns with whole vectors; only the last tile may end in a partial one.
func (isa *ISA) vectorTiles(n, widest int) []span {
	spans := tile((n+isa.width-1)/isa.width, widest)
	for i := range spans {
		spans[i].start *= isa.width
		spans[i].size *= isa.width
	}
	if n%isa.width == 0 {
		return spans
	}
	last := &spans[len(spans)-1]
	last.count--
	start := last.start + last.count*last.size
	if last.count == 0 {
		spans = spans[:len(spans)-1]
	}
	return append(spans, span{start, n - start, 1})
}

// line is the run of tiles that one call of a kernel computes.
type line struct{ row, col, rowStep, colStep, tiles int }

// lines covers rows × cols with runs along whichever has more tiles, for the fewest calls.
func lines(rows, cols span) []line {
	var all []line
	if rows.count > cols.count {
		for j := range cols.count {
			all = append(all, line{rows.start, cols.start + j*cols.size, rows.size, 0, rows.count})
		}
		return all
	}
	for i := range rows.count {
		all = append(all, line{rows.start + i*rows.size, cols.start, 0, cols.size, cols.count})
	}
	return all
}
