package digits_test

import (
	"fmt"
	"log"

	"github.com/csbo/csbo/datasets/digits"
)

func ExampleLoad() {
	features, labels, err := digits.Load()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(features.Shape, labels.Data[:3])
	// Output: (1797, 64) [0 1 2]
}
