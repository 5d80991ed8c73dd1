// Command portfolio trains a forecast of returns through the portfolios that it leads
// to, and compares it on held-out days with the forecast of least squares.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/csbo/csbo/solvers"
)

const defaultIterations, defaultDegree, trainingDays, heldOutDays = 40, 4, 400, 1000

func main() {
	degree := flag.Int("degree", defaultDegree, "the `power` of the signals in the true returns; at 1, a linear forecast is right")
	iterations := flag.Int("iterations", defaultIterations, "the budget, as a `number` of outer steps")
	seed := flag.Uint64("seed", 1, "fixes the market and its days")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() > 0 || *iterations < 1 || *degree < 1 || *degree > 8 {
		log.Printf("cannot run with %q: give only flags, with -iterations above 0 and -degree from 1 to 8", os.Args[1:])
		os.Exit(2)
	}
	fitted, trained, err := compare(*degree, solvers.Settings{Iterations: *iterations, Seed: *seed})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("Mean return less the charge for risk, on %d held-out days:\n\n", heldOutDays)
	fmt.Printf("Predict, then optimise  %.4f\nEnd to end              %.4f\n", fitted, trained)
}

// compare returns −F on held-out days, for least squares and for the forecast trained from there.
func compare(degree int, settings solvers.Settings) (fitted, trained float64, err error) {
	ctx, problem := context.Background(), newProblem()
	all := simulate(settings.Seed, degree, trainingDays+heldOutDays)
	past := all.days(0, trainingDays)
	training, errTraining := past.table()
	heldOut, errHeldOut := all.days(trainingDays, trainingDays+heldOutDays).table()
	// An asset that is never held has no gradient, so the start matters.
	settings.Start, err = past.leastSquares()
	if err := errors.Join(errTraining, errHeldOut, err); err != nil {
		return 0, 0, err
	}
	result, err := solvers.Minimize(ctx, problem, training, settings)
	if err != nil {
		return 0, 0, err
	}
	for _, finding := range result.Findings {
		log.Println("Warning:", finding)
	}

	yardstick, err := solvers.NewYardstick(problem, heldOut, solvers.YardstickSettings{SkipGradient: true})
	if err != nil {
		return 0, 0, err
	}
	before, errBefore := yardstick.Score(ctx, settings.Start)
	after, errAfter := yardstick.Score(ctx, result.X)
	return -before.Objective, -after.Objective, errors.Join(errBefore, errAfter)
}
