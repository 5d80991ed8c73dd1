package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/csbo/csbo/solvers"
)

func TestDriveFollowsTheForecastAndPaysTheCosts(t *testing.T) {
	roads := newRoads()
	forecast, costs := make([]float64, len(roads)), make([]float64, len(roads))
	for i, r := range roads { // The forecast favours the north and east sides, which cost 3 a road.
		if forecast[i], costs[i] = 1, 2; r.to < side || r.from%side == side-1 {
			forecast[i], costs[i] = 0, 3
		}
	}
	if paid, least := drive(roads, forecast, costs), drive(roads, costs, costs); paid != 24 || least != 16 {
		t.Errorf("paid %v where the least is %v, want 24 and 16", paid, least)
	}
}

func TestItBeatsLeastSquares(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	var out strings.Builder
	if err := run(&out, solvers.Settings{Iterations: defaultIterations, Seed: 1}); err != nil {
		t.Fatal(err)
	}
	var ours, squares float64
	if _, err := fmt.Sscanf(out.String(), "Regret on new days: %f%% when fitted for the route, and %f%%", &ours, &squares); err != nil || !(ours < 0.8*squares) {
		t.Errorf("%v in\n%s", err, &out)
	}
}
