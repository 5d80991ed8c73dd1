package main

import (
	"os"
	"strings"
	"testing"

	"github.com/csbo/csbo/bench/internal/race"
)

func TestEverySuiteHasAPeer(t *testing.T) {
	harness, err := os.ReadFile("peers/harness.py")
	for _, s := range suites {
		if !strings.Contains(string(harness), `"`+s.Name+`"`) {
			t.Errorf("the harness lacks %s: %v", s.Name, err)
		}
	}
}

func TestCasesAreChosenByName(t *testing.T) {
	chosen, err := choose([]string{"logistic", "tiny", "solve/logistic"})
	if err != nil || len(chosen) != 2 || chosen[0].Name != "others" || len(chosen[0].Cases) != 2 || chosen[1].Name != "solve" {
		t.Errorf("got %v, %v", chosen, err)
	}
	if _, err := choose([]string{"wdro", "wdor"}); err == nil || !strings.Contains(err.Error(), "wdor") {
		t.Errorf("a misspelt case gave %v", err)
	}
}

func TestATableHasMediansAndShowsMisses(t *testing.T) {
	s := race.Suite{Name: "s", Peer: "JAX", Cases: []race.Case{{Name: "a", About: "one"}, {Name: "b"}, {Name: "c", Apart: true}}}
	peer := times{"a": 8000, "b": 2e9, "c": 5}
	var out strings.Builder
	writeTable(&out, s, []times{peer, peer, peer}, []times{{"a": 1000, "b": 4e9}, {"a": 500, "b": 4e9}, {"a": 4000}})
	for _, want := range []string{
		"| `a`: one | 8 µs | 1 µs | 8.0 (2.0–16) |", "| `b` | 2 s | 4 s | 0.50 (0.00–0.50) |", "| `c` | 5 ns | missed |", "| Geometric mean of 2 | | | 2.0 |",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%s lacks %s", &out, want)
		}
	}
}
