package large

import (
	"math"
	"testing"

	"github.com/csbo/csbo/datasets"
)

func arraysOf(numbers map[string][]float64) arrays {
	data := arrays{}
	for name, values := range numbers {
		data[name] = datasets.Vector(name, values)
	}
	return data
}

// ½(y₀² + y₁²) − y₀ with y₀ + y₁ = 1 and y₀ ≤ ½ is least at (½, ½).
func TestAProgrammeIsSolvedOnlyAtThePeersValue(t *testing.T) {
	for least, solved := range map[float64]bool{-0.25: true, -0.26: false} {
		err := solveProgramme(t.Context(), arraysOf(map[string][]float64{
			"P_rows": {0, 1}, "P_columns": {0, 1}, "P_values": {1, 1}, "q": {-1, 0},
			"A_rows": {0, 0}, "A_columns": {0, 1}, "A_values": {1, 1}, "b": {1},
			"G_rows": {0}, "G_columns": {0}, "G_values": {1}, "h": {0.5}, "least": {least},
		}))
		if (err == nil) != solved {
			t.Errorf("against %v: %v", least, err)
		}
	}
}

// Both rows have one word and the label 1, so F falls towards 0 with the ridge weight.
func TestTextReachesAnEasyValueAndRefusesAWrongGradient(t *testing.T) {
	text, err := newText(arraysOf(map[string][]float64{
		"g_a_rows": {0}, "g_a_columns": {0}, "g_a_values": {1}, "g_b": {1},
		"f_a_rows": {0}, "f_a_columns": {0}, "f_a_values": {1}, "f_b": {1}, "x0": {0}, "answer": {math.Ln2 / 2},
	}))
	if err != nil {
		t.Fatal(err)
	}
	if err := textSolution(t.Context(), text); err != nil {
		t.Error(err)
	}
	if textGradient(t.Context(), text) == nil {
		t.Error("a wrong gradient passes")
	}
}
