package program

import (
	"errors"
	"runtime/debug"
	"testing"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/model"
)

func TestACycleLongerThanTheCacheStillMostlyHits(t *testing.T) {
	const shapes, rounds = mostEntries + mostEntries/10, 4
	var c Cache[int]
	compiles := 0
	for i := range rounds * shapes {
		rows := i % shapes
		if got := must(c.Get(func() (int, error) { compiles++; return rows, nil }, []model.Field{{Name: "a", Shape: []int{rows}}})); got != rows {
			t.Fatalf("got the entry for %d rows, want %d", got, rows)
		}
	}
	if again := compiles - shapes; again > (rounds-1)*shapes/4 || len(c.entries) > mostEntries {
		t.Errorf("compiled %d again, and kept %d", again, len(c.entries))
	}
}

func TestACacheKeepsToItsShareOfMemory(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(800e6))
	var c Cache[*Expression]
	large := &Expression{function: &function{root: &ir.Node{Form: ir.Constant, Data: make([]float64, 1e6)}}}
	for rows := range 50 {
		must(c.Get(func() (*Expression, error) { return large, nil }, []model.Field{{Shape: []int{rows}}}))
	}
	if len(c.entries) != 12 {
		t.Errorf("kept %d entries of 8 MB in 100 MB", len(c.entries))
	}
}

func TestCacheKeysAreDistinctAndFree(t *testing.T) {
	a, b := model.Field{Name: "a", Shape: []int{1, 2}}, model.Field{Name: "b"}
	var c Cache[int]
	for i, fields := range [][][]model.Field{{{a, b}, nil}, {{a}, {b}}, {nil, {a, b}}, {{b, a}, nil}, {{{Name: "a", Shape: []int{2, 1}}, b}, nil}} {
		if _, err := c.Get(func() (int, error) { return 0, errors.ErrUnsupported }, fields...); err == nil {
			t.Errorf("%v shares an earlier entry", fields)
		}
		compile := func() (int, error) { return i, nil }
		if allocations := testing.AllocsPerRun(10, func() { must(c.Get(compile, fields...)) }); allocations > 0 {
			t.Errorf("a hit allocates %v times", allocations)
		}
	}
}
