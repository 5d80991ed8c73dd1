package batch

import "github.com/csbo/csbo/solvers/internal/outer"

// StepTable gives one worker the inner step sizes. It keeps the first, which every context needs.
type StepTable struct {
	Schedule    outer.Schedule
	kept, later []float64
}

// Follow changes the schedule.
func (t *StepTable) Follow(schedule outer.Schedule) { t.Schedule, t.kept = schedule, t.kept[:0] }

// Sizes lists those of count steps from first on. The list is valid until the next call.
func (t *StepTable) Sizes(first, count int) (_ []float64, err error) {
	const mostKept = 1 << 16
	if end := first + count; end <= mostKept {
		if t.kept, err = t.extend(t.kept, len(t.kept), end); err != nil {
			return nil, err
		}
		return t.kept[first:end], nil
	}
	t.later, err = t.extend(t.later[:0], first, first+count)
	return t.later, err
}

func (t *StepTable) extend(sizes []float64, from, to int) ([]float64, error) {
	for i := from; i < to; i++ {
		size, err := t.Schedule.Checked("InnerStep", i)
		if err != nil {
			return sizes, err
		}
		sizes = append(sizes, size)
	}
	return sizes, nil
}
