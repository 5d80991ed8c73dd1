package single

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/csbo/csbo/bench/internal/race"
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
)

func TestEveryCaseHasAPeer(t *testing.T) {
	for file, cases := range map[string][]race.Case{"ops.py": Eval.Cases, "read.py": Read.Cases} {
		peer, err := os.ReadFile("../../peers/" + file)
		for _, c := range cases {
			if !strings.Contains(string(peer), `"`+c.Name+`"`) {
				t.Errorf("%s lacks %s: %v", file, c.Name, err)
			}
		}
	}
}

func TestAnOpIsTimedOnlyIfTheSidesAgree(t *testing.T) {
	job, sum := race.Job{Folder: t.TempDir(), Name: "sum"}, slices.IndexFunc(table, func(o op) bool { return o.name == "sum" })
	for norm, agree := range map[float64]bool{5: true, 6: false} {
		a := model.Tensor{Name: "a", Shape: []int{2, 2}, Data: []float64{1, 2, 3, 1}}
		if err := datasets.SaveNPZ(job.File(".npz"), model.Values{a, datasets.Vector("norm", []float64{norm})}); err != nil {
			t.Fatal(err)
		}
		if _, err := Eval.Cases[sum].Time(job); (err == nil) != agree {
			t.Errorf("against %v: %v", norm, err)
		}
	}
	if _, err := Grad.Cases[sum].Time(job); err != nil {
		t.Error(err)
	}
}
