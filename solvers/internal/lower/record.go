package lower

import (
	"github.com/csbo/csbo/internal/numeric"
	"github.com/csbo/csbo/internal/program"
)

// A Record is what a solve leaves for the next: y, v = H⁻¹∇_y f, and a
// preconditioner. It is flat so that it can be saved, and zeros are an empty one.
type Record []float64

// A record begins with the form of its preconditioner, the cycles that a
// better one might have saved, and a 1 if differences have failed their check. The
// interior-point method keeps its multipliers in the preconditioner's place, and their number.
const (
	formAt = iota
	wastedAt
	exactAt
	rowsAt
	headerSize
)

// The forms of a preconditioner, and then the marks of the interior-point and the active-set method.
const (
	unmeasured = iota
	diagonalForm
	denseForm
	liftedForm
	supportForm
)

// RecordSize is the length of a record, with room for a dense preconditioner if that is wanted
// and y is small enough, or for the multipliers of the interior-point method.
func RecordSize(m *program.Model, dense bool) int {
	n := m.Y.Packed().Size
	room := 0
	if dense && n <= mostRecorded {
		room = numeric.CholeskySize(n)
	}
	if dense && m.HasY() {
		room = max(room, m.LiftedRows())
	}
	return headerSize + 3*n + room
}

// Set copies another record for a y of n elements, but not a room that holds nothing.
func (r Record) Set(from Record, n int) {
	if from[formAt] < denseForm {
		from = from[:headerSize+3*n]
	}
	copy(r, from)
}

// Solution returns the record's y, which has n elements, and g's curvature in each.
func (r Record) Solution(n int) (y, curvature []float64) {
	return r[headerSize:][:n], r[headerSize+2*n:][:n]
}
