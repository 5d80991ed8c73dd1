package kernel

// Rows is a table whose rows start Stride apart, of which the first Width numbers count.
type Rows struct {
	Data          []float64
	Stride, Width int
}

// Picks names Count rows: Rows[0], Rows[Stride], and so on.
type Picks struct {
	Rows          []int
	Stride, Count int
}

// PickRows copies the picked rows of a table to a list, where they start stride apart.
func (isa *ISA) PickRows(list []float64, stride int, table Rows, picks Picks) {
	if isa.width > 0 {
		moveRows(isa.pickRows, list, stride, table, picks)
		return
	}
	for i := range picks.Count {
		copy(list[i*stride:][:table.Width], table.Data[picks.Rows[i*picks.Stride]*table.Stride:])
	}
}

// AddRows adds the rows of a list, one after another, to the picked rows of a table.
func (isa *ISA) AddRows(list []float64, stride int, table Rows, picks Picks) {
	if isa.width > 0 {
		moveRows(isa.addRows, list, stride, table, picks)
		return
	}
	for i := range picks.Count {
		accumulate(table.Data[picks.Rows[i*picks.Stride]*table.Stride:][:table.Width], 1, list[i*stride:])
	}
}

type rowKernel = func(list *float64, listStride int, table *float64, tableStride int, picks *int, pickStride, count, width int)

// moveRows checks the bounds, which assembly cannot do.
func moveRows(run rowKernel, list []float64, stride int, table Rows, picks Picks) {
	highest := uint(0)
	for i := range picks.Count {
		highest = max(highest, uint(picks.Rows[i*picks.Stride]))
	}
	_, _, _ = table.Data[highest], table.Data[int(highest)*table.Stride+table.Width-1], list[(picks.Count-1)*stride+table.Width-1]
	run(&list[0], stride*word, &table.Data[0], table.Stride*word, &picks.Rows[0], picks.Stride*word, picks.Count, table.Width*word)
}
