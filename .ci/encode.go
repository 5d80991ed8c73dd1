// Command encode prints the features that a saved encoder makes of a CSV file.
//
//	encode ENCODER CSV
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/csbo/csbo/datasets"
)

func main() {
	encoder, err := datasets.LoadEncoder(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	frame, err := datasets.LoadCSV(os.Args[2], datasets.CSVOptions{})
	if err != nil {
		log.Fatal(err)
	}
	features, err := encoder.Encode(frame, "features")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(encoder.Names(), features.Data)
}
