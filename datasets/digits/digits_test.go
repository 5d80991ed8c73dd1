package digits

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// The sums are those of scikit-learn's load_digits.
func TestLoadGivesThePublishedNumbers(t *testing.T) {
	features, labels, err := Load()
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(features.Shape, []int{1797, 64}) || len(labels.Data) != 1797 {
		t.Fatalf("the shapes are %v and %v", features.Shape, labels.Shape)
	}
	if ink, digits := floats.Sum(features.Data), floats.Sum(labels.Data); ink != 561718.0/16 || digits != 8070 {
		t.Errorf("the pixels sum to %v and the labels to %v", ink, digits)
	}
	if top := features.Data[:Side]; !slices.Equal(top, []float64{0, 0, 5.0 / 16, 13.0 / 16, 9.0 / 16, 1.0 / 16, 0, 0}) {
		t.Errorf("the first image starts with %v", top)
	}
}
