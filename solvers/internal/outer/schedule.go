package outer

import (
	"fmt"
	"math"

	"github.com/csbo/csbo/internal/protect"
)

// Schedule gives the size of step i. It is a user's function.
type Schedule func(i int) float64

// Checked is step i's size. It allows 0 after the first steps, where a schedule may have decayed to it.
func (s Schedule) Checked(name string, i int) (float64, error) {
	size, err := s.At(i)
	switch {
	case err != nil:
		return 0, Invalid(fmt.Errorf("%s failed at step %d: %w", name, i, err))
	case !Positive(size) && (size != 0 || i <= 1):
		return 0, Invalid(fmt.Errorf("%s is %v at step %d, and must be positive and finite", name, size, i))
	}
	return size, nil
}

// At returns a panic as an error.
func (s Schedule) At(i int) (size float64, err error) {
	defer protect.Recover(&err)
	return s(i), nil
}

// Positive reports whether v is above 0 and finite.
func Positive(v float64) bool { return v > 0 && v <= math.MaxFloat64 }

// Invalid marks an error as a fault of the settings.
func Invalid(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("invalid setting: %w", err)
}
