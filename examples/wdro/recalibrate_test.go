package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/csbo/csbo/examples/internal/clitest"
)

func TestShiftFollowsDriftAndNotNoise(t *testing.T) {
	c, rng := costs{holding: 1, shortage: 1}, rand.New(rand.NewPCG(1, 2))
	var moved, miss float64
	const trials = 200
	for range trials {
		noise, drifted := make([]float64, recalibrationRows), make([]float64, recalibrationRows)
		for i := range noise {
			noise[i] = rng.NormFloat64()
			drifted[i] = 3 + noise[i]
		}
		moved, miss = moved+math.Abs(c.shiftFor(noise))/trials, miss+math.Abs(c.shiftFor(drifted)-3)/trials
	}
	// The plain median of that much noise is 0.13 from 0 on average.
	if moved > 0.07 || miss > 0.2 || c.shiftFor([]float64{5, 5}) != 0 || c.shiftFor(slices.Repeat([]float64{5}, 10)) != 5 {
		t.Errorf("noise moves an order by %v, and a drift of 3 is missed by %v", moved, miss)
	}
}

func TestRecalibrationUsesOnlyTheDemandsAbove(t *testing.T) {
	const past, saved = 30, 66.10502805019897
	rows := func(last string) string {
		return clitest.File(t, "new.csv", "kind;heat;sold\n"+strings.Repeat("work;5;100,5\n", past-1)+"work;5;"+last+"\nwork;5;\nwork;5;NA\n")
	}
	orders := func(args ...string) (orders []float64, notes string) {
		code, stdout, stderr := clitest.Run(t, newProgram(), append(args, "-load", version1, "-target", "sold")...)
		for _, line := range strings.Fields(stdout) {
			if order, err := strconv.ParseFloat(line, 64); err == nil {
				orders = append(orders, order)
			}
		}
		if code != 0 || len(orders) != past+2 {
			t.Fatalf("exit code %d and %d orders: %s", code, len(orders), stderr)
		}
		return orders, stderr
	}

	plain, notes := orders("-data", rows("100,5"))
	if math.Abs(plain[past]-saved) > 1e-6 || !strings.Contains(notes, "30 past demands") || !strings.Contains(notes, "Add -recalibrate") {
		t.Errorf("without the flag: %v and %q", plain, notes)
	}
	shifted, _ := orders("-data", rows("100,5"), "-recalibrate")
	if shifted[0] != plain[0] || math.Abs(shifted[past+1]-100.5) > 1e-9 {
		t.Errorf("with the flag: %v", shifted)
	}
	if other, _ := orders("-data", rows("1e6"), "-recalibrate"); !slices.Equal(other[:past], shifted[:past]) {
		t.Errorf("a demand changed its own order, or an earlier one: %v", other)
	}

	orders("-data", rows("lots"))
	for file, want := range map[string]string{
		rows("lots"): "lots", clitest.File(t, "few.csv", "kind,heat,sold\nwork,5,1\n"): "at least 10", clitest.File(t, "none.csv", "kind,heat\nwork,5\n"): "no column",
	} {
		clitest.Refuses(t, newProgram(), 1, want, "-load", version1, "-target", "sold", "-recalibrate", "-data", file)
	}
}
