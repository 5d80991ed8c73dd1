package main

import (
	"bytes"
	"os"
	"testing"
)

func Example() {
	main()
	// Output: centre = [3.0 -2.0]
}

func TestTheReadmeShowsThisProgram(t *testing.T) {
	program, err := os.ReadFile("main.go")
	if err != nil {
		t.Fatal(err)
	}
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Contains(readme, program) {
		t.Error("README.md does not hold main.go as it is")
	}
}
