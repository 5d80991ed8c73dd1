package main

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/solvers"
)

// outcome is F and the mean import without the library, by bisection on the market's price.
func outcome(capacity []float64) (cost, imported float64) {
	const demands = 200
	cost = floats.Dot(building, capacity)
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
		cost, imported = cost+floats.Dot(social, output)/demands, imported+output[len(capacity)]/demands
	}
	return cost, imported
}

// SciPy's SLSQP finds F = 6.822 from the same bisection.
func TestItFindsTheBestCapacities(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	for seed := range uint64(2) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			if seed > 0 && os.Getenv("CSBO_LONG") == "" {
				t.Skip("set CSBO_LONG=1 to run it")
			}
			var out strings.Builder
			if err := run(&out, solvers.Settings{Iterations: defaultIterations, Seed: seed, Workers: 1}); err != nil {
				t.Fatal(err)
			}
			x := make([]float64, len(building))
			if _, err := fmt.Sscanf(out.String(), "Capacities: [%f %f %f]", &x[0], &x[1], &x[2]); err != nil {
				t.Fatalf("%v in\n%s", err, &out)
			}
			if cost, imported := outcome(x); !(math.Abs(cost-6.822) < 0.01 && imported < 1.15*toleratedImport && floats.Dot(building, x) <= budget) {
				t.Errorf("%v costs %.4f and imports %.4f", x, cost, imported)
			}
		})
	}
}
