package relation

import "fmt"

// Limits is the error of model.Bounds on a tensor of another size. Solvers read the limits from it.
type Limits struct {
	Low, High []float64
	// Elements counts the tensor's.
	Elements int
}

func (l *Limits) Error() string {
	return fmt.Sprintf("model.Bounds has limits for %d elements, but the tensor has %d", len(l.Low), l.Elements)
}
