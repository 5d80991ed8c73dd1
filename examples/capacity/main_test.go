package main

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/solvers"
)

// cost is F without the library, by bisection on the market's price. It is 8.103 at the start, and 6.707 at best.
func cost(capacity []float64) float64 {
	const demands = 200
	total := floats.Dot(building, capacity)
	for k := range demands {
		output, low, high := make([]float64, len(price)), -1.0, 20.0
		for range 50 {
			middle := (low + high) / 2
			for i := range output {
				if output[i] = max(middle-price[i], 0); i < len(capacity) {
					output[i] = min(output[i], capacity[i])
				}
			}
			if floats.Sum(output) > 1+4*(float64(k)+0.5)/demands {
				high = middle
			} else {
				low = middle
			}
		}
		total += floats.Dot(social, output) / demands
	}
	return total
}

func TestItFindsTheBestCapacities(t *testing.T) {
	for seed := range uint64(5) {
		var out strings.Builder
		if err := run(&out, solvers.Settings{Iterations: defaultIterations, Seed: seed}); err != nil {
			t.Fatal(err)
		}
		x := make([]float64, len(building))
		if _, err := fmt.Sscanf(out.String(), "Capacities: [%f %f %f]", &x[0], &x[1], &x[2]); err != nil {
			t.Fatalf("%v in\n%s", err, &out)
		}
		if t.Logf("seed %d: F(%v) = %.4f", seed, x, cost(x)); !(math.Abs(cost(x)-6.707) < 0.01) {
			t.Error("want 6.707")
		}
	}
}
