package model_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/csbo/csbo/model"
)

func TestADenseTensorShowsNothingOfSparseOnes(t *testing.T) {
	var sent bytes.Buffer
	var got model.Tensor
	if err := gob.NewEncoder(&sent).Encode(model.Tensor{Name: "a", Shape: []int{1}, Data: []float64{1.234}}); err != nil {
		t.Fatal(err)
	}
	if err := gob.NewDecoder(&sent).Decode(&got); err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(got)
	if shown, want := fmt.Sprintf("%v %+v %s", got, got, text), `{a (1) [1.234]} {Name:a Shape:(1) Data:[1.234]} {"Name":"a","Shape":[1],"Data":[1.234]}`; shown != want {
		t.Errorf("it shows as %s, want %s", shown, want)
	}
}
