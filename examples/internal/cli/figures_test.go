package cli

import (
	"testing"

	"github.com/csbo/csbo/internal/lineup"
)

func TestMethodsAreComparedInTheOrderOfTheirStyles(t *testing.T) {
	e := Experiment{Figures: []Figure{{Damping: true}}}
	for place, method := range e.withUndamped(compared) {
		if style := lineup.Style(labels[method]); style != place {
			t.Errorf("%s has style %d in a comparison, and %d elsewhere", method, place, style)
		}
	}
}
