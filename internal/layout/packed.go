package layout

// Packed returns the layout with no gaps between its tensors.
func (l Layout) Packed() Layout {
	l.offsets, l.Size = make([]int, len(l.Fields)), 0
	for i := range l.Fields {
		l.offsets[i] = l.Size
		l.Size += l.Shape(i).Size()
	}
	return l
}
