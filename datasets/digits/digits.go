// Package digits holds 1,797 small images of handwritten digits, to try a model
// on. They are the test set of Optical Recognition of Handwritten Digits, by
// E. Alpaydin and C. Kaynak (1998), from the UCI Machine Learning Repository.
package digits

import (
	"bytes"
	_ "embed"
	"fmt"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
)

// An image is a square of Side × Side pixels, and shows one of Classes digits.
const (
	Side    = 8
	Pixels  = Side * Side
	Classes = 10
)

const fullInk = 16

//go:embed digits.csv.gz
var file []byte

// Load returns a fresh copy of the 1,797 images: "features", whose rows hold
// pixels from 0 to 1, and "labels".
func Load() (features, labels model.Tensor, err error) {
	frame, err := datasets.ReadCSV(bytes.NewReader(file), datasets.CSVOptions{NoHeader: true})
	if err != nil {
		return features, labels, fmt.Errorf("the built-in digits: %w", err)
	}
	features = model.NewValues(model.Field{Name: "features", Shape: []int{frame.Len(), Pixels}})[0]
	for j, name := range frame.Names() {
		column, err := frame.Numbers(name)
		if err != nil {
			return features, labels, fmt.Errorf("the built-in digits: %w", err)
		}
		if j == Pixels {
			return features, datasets.Vector("labels", column), nil
		}
		for i, ink := range column {
			features.Data[i*Pixels+j] = ink / fullInk
		}
	}
	return features, labels, fmt.Errorf("the built-in digits have no labels in column %d", Pixels+1)
}
