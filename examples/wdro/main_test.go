package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/examples/internal/cli"
	"github.com/csbo/csbo/examples/internal/clitest"
	"github.com/csbo/csbo/examples/internal/presets"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

func TestMain(m *testing.M) { clitest.Main(m, newProgram()) }

func TestAutoNearsTheFloor(t *testing.T) {
	clitest.FullRun(t)
	t.Parallel()
	final := clitest.Solve(t, newProgram(), "-iterations", "1200").Final
	if loss := final["test_loss"]; loss < 1.45 || loss > 1.70 || loss >= final["best_constant_loss"] || final["test_loss_new_contexts"] < loss {
		t.Errorf("got %v", final)
	}
}

func TestRestaurant(t *testing.T) {
	clitest.FullRun(t)
	t.Parallel()
	final := clitest.Solve(t, newProgram(), "-data", clitest.RealData(t, "yaz.csv"), "-target", "steak", "-iterations", "500",
		"-drop", "date,year,calamari,fish,shrimp,chicken,koefte,lamb").Final
	if final["test_loss"] > 13 || math.Abs(final["best_constant_loss"]-14.96) > 0.005 {
		t.Errorf("got %v", final)
	}
}

// The costs are scikit-learn's. Where several regressions fit equally well, they differ by a little.
func TestOrdersBeatLinearQuantileRegression(t *testing.T) {
	clitest.FullRun(t)
	t.Parallel()
	regressions := map[string]float64{"calamari": 3.56, "fish": 4.21, "shrimp": 6.77, "chicken": 17.22, "koefte": 14.15, "lamb": 20.49, "steak": 12.08, "cnt": 1484}
	meanRatio := 1.0
	for target, want := range regressions {
		file, drop := "yaz.csv", strings.Replace("date,year,calamari,fish,shrimp,chicken,koefte,lamb,steak", ","+target, "", 1)
		if target == "cnt" {
			file, drop = "bike-day.csv", "instant,dteday,casual,registered"
		}
		final := clitest.Solve(t, newProgram(), "-data", clitest.RealData(t, file), "-target", target, "-drop", drop).Final
		if math.Abs(final["linear_loss"]/want-1) > 0.02 || final["test_loss"] > 1.15*min(want, final["best_constant_loss"]) {
			t.Errorf("%s: %v", target, final)
		}
		meanRatio *= math.Pow(final["test_loss"]/want, 1/float64(len(regressions)))
	}
	if meanRatio > 0.98 {
		t.Errorf("the orders cost %.3f times the regression's", meanRatio)
	}
}

// Cut at 620 days, most held-out demands are above the bulk of those before them.
func TestOrdersFollowADemandThatOutgrowsTraining(t *testing.T) {
	clitest.FullRun(t)
	t.Parallel()
	lines := clitest.Lines(t, clitest.RealData(t, "bike-day.csv"))
	path := clitest.File(t, "cut.csv", strings.Join(lines[:1+620], "\n"))
	final := clitest.Solve(t, newProgram(), "-data", path, "-target", "cnt", "-drop", "instant,dteday,casual,registered").Final
	if final["test_loss"] > final["linear_loss"] {
		t.Errorf("got %v", final)
	}
}

func TestFoldsValidateOnWholeBlocksThatTheyNeverTrainOn(t *testing.T) {
	const rows, block = 100, 5
	days := make([]float64, rows)
	for day := range days {
		days[day] = float64(day)
	}
	all := demandSet{model.Tensor{Name: "context", Shape: []int{rows, 1}, Data: days}, datasets.OneGroup(rows).Rows(), days}
	// This network orders nothing, so a fold's cost is the mean of its days.
	nothing := orderer{autodiff.NewFunction(func(_, _, _, xi model.Inputs) *gorgonia.Node { return ops.Scale(0, xi.Get("context")) }), units{Size: 1}}
	folds, err := crossValidate(&demandData{training: all, units: nothing.units}, costs{1, 1}, nothing)
	if err != nil || len(folds) != 4 {
		t.Fatal(folds, err)
	}
	for k, fold := range folds {
		table := fold.Source.(*datasets.Table)
		for i := range table.Len() {
			if xi, _, err := table.Context(i); err != nil || int(xi.Get("context")[0])/block%4 == k {
				t.Fatalf("fold %d trains on %v: %v", k, xi, err)
			}
		}
		if mean, err := fold.Monitor.Metric(t.Context(), nil); table.Len() != 75 || mean != float64(42+block*k) {
			t.Errorf("fold %d trains on %d days, and validates round day %v: %v", k, table.Len(), mean, err)
		}
	}
}

func TestWorkersLeaveXAndSeedsLeaveTheData(t *testing.T) {
	for _, method := range []string{"auto", "penalty", "rtmlmc"} {
		with := func(args ...string) clitest.Report {
			return clitest.Solve(t, newProgram(), append(args, "-method", method, "-iterations", "5")...)
		}
		one, two, other := with("-workers", "1"), with("-workers", "2"), with("-seed", "2")
		if one.XSHA256 != two.XSHA256 || one.XSHA256 == other.XSHA256 || one.Final["best_constant_loss"] != other.Final["best_constant_loss"] {
			t.Errorf("one worker: %+v\ntwo: %+v\nanother seed: %+v", one, two, other)
		}
	}
}

const shopDays, shopHeldOut = 83, 20

// shop writes days whose demand follows the heat and the weekend. edit, if set, may change a day.
func shop(t *testing.T, edit func(day int, heat, demand *float64)) (args []string, demands []float64) {
	rng := rand.New(rand.NewPCG(1, 2))
	text := "date,kind,heat,sold\n"
	for day := range shopDays {
		weekend, heat := day%7/5, 30*rng.Float64()
		demand := 5000 + 20*heat + 300*float64(weekend) + 20*rng.NormFloat64()
		if edit != nil {
			edit(day, &heat, &demand)
		}
		text += fmt.Sprintf("2024-%02d-%02d,%s,%v,%v\n", 1+day/28, 1+day%28, []string{"work", "rest"}[weekend], heat, demand)
		demands = append(demands, demand)
	}
	return []string{"-data", clitest.File(t, "shop.csv", text), "-target", "sold", "-drop", "date"}, demands
}

func TestOrdersCostWhatIsReported(t *testing.T) {
	args, demands := shop(t, nil)
	folder := t.TempDir()
	final := clitest.Solve(t, newProgram(), append(args, "-iterations", "100", "-gamma", "10", "-holding", "20", "-shortage", "60", "-out", folder)...).Final

	lines := clitest.Lines(t, filepath.Join(folder, "orders.csv"))
	if lines[0] != "order" || len(lines) != 1+shopHeldOut {
		t.Fatalf("orders.csv holds %q", lines)
	}
	known := shopDays - shopHeldOut
	constant := slices.Sorted(slices.Values(demands[:known]))[3*known/4]
	costOf := func(order, demand float64) float64 { return max(20*(order-demand), 60*(demand-order)) / shopHeldOut }
	var cost, constantCost, met float64
	for i, demand := range demands[known:] {
		order, err := strconv.ParseFloat(lines[1+i], 64)
		if err != nil {
			t.Fatal(err)
		}
		cost, constantCost = cost+costOf(order, demand), constantCost+costOf(constant, demand)
		if order >= demand {
			met++
		}
	}
	if _, err := os.Stat(filepath.Join(folder, "orders.png")); err != nil || final["service_level"] != met/shopHeldOut || !(final["linear_loss"] < constantCost/3) {
		t.Errorf("%v demands were met, and the report is %v: %v", met, final, err)
	}
	if math.Abs(final["test_loss"]-cost) > 1e-6 || math.Abs(final["best_constant_loss"]-constantCost) > 1e-6 || cost >= constantCost {
		t.Errorf("the orders cost %v and the best constant %v, but the report is %v", cost, constantCost, final)
	}
}

func TestHeldOutRowsTakeNoPart(t *testing.T) {
	changedFrom := func(first int) string {
		args, _ := shop(t, func(day int, heat, demand *float64) {
			if day >= first {
				*heat, *demand = -50, -1e6
			}
		})
		return clitest.Solve(t, newProgram(), append(args, "-iterations", "20", "-gamma", "2")...).XSHA256
	}
	unchanged, known := changedFrom(shopDays), shopDays-shopHeldOut
	if changedFrom(known) != unchanged {
		t.Error("the held-out rows changed x")
	}
	if changedFrom(known-1) == unchanged {
		t.Error("the last training row did not change x")
	}
}

func TestUnits(t *testing.T) {
	demands := []float64{1e9}
	for i := range 200 {
		demands = append(demands, float64(i%20))
	}
	u, err := fitUnits(demands, 1, 7)
	if err != nil || u.toNetwork(19)-u.toNetwork(0) < 5 || u.toUser(0) != 0 || math.Abs(u.toUser(u.toNetwork(7))-7) > 1e-12 {
		t.Errorf("an outlier must not set the scale, nor an order be negative: %+v, %v", u, err)
	}
	if u, err := fitUnits(append(make([]float64, 500), 3), 1, 7); err != nil || u.Size <= 0 {
		t.Errorf("rare demand: %+v, %v", u, err)
	}
}

func TestBadFiles(t *testing.T) {
	for text, want := range map[string]string{
		"a,b\n1,2\n2,3\n3,4\n4,5\n":       "sold",
		"a,sold\n1,2\n2,3\n3,4\n":         "at least 4",
		"a,sold\n1,2\n2,2\n3,2\n4,9\n":    "nothing to learn",
		"a,sold\n1,2\n2,lots\n3,2\n4,9\n": "lots",
		"a,sold\n1,2\n,3\n3,2\n4,9\n":     "line 3",
		"sold\n1\n2\n3\n4\n":              "bad.csv",
		"":                                "bad.csv",
	} {
		clitest.Refuses(t, newProgram(), 1, want, "-data", clitest.File(t, "bad.csv", text), "-target", "sold")
	}
	clitest.Refuses(t, newProgram(), 1, "absent.csv", "-data", filepath.Join(t.TempDir(), "absent.csv"), "-target", "sold")
}

func TestWrongCalls(t *testing.T) {
	for args, want := range map[string]string{
		"-data a.csv":        "-target COLUMN",
		"-target sold":       "-data",
		"-load run":          "-data FILE",
		"-load run -gamma 1": "no use with -load",
		"-recalibrate":       "without -load",
		"-gamma -1":          "above 0",
		"-holding 0":         "above 0",
	} {
		clitest.Refuses(t, newProgram(), 2, want, strings.Fields(args)...)
	}
}

func TestEveryMethodLearnsFromAFile(t *testing.T) {
	args, _ := shop(t, nil)
	for _, method := range presets.Tuned {
		r := clitest.Solve(t, newProgram(), append(args, "-method", method, "-gamma", "2", "-iterations", "100")...)
		if r.Final["test_loss"] >= r.Initial["test_loss"] || r.Final["gamma"] != 2 {
			t.Errorf("%s went from %v to %v", method, r.Initial, r.Final)
		}
	}
}

func TestErrorsNameTheFlagThatMendsThem(t *testing.T) {
	text := "size;kind;sold\n1,234;NA;1\n2,345;EU;2\n3,456;NA;3\n4,567;EU;4\n5,678;NA;5\n"
	args := []string{"-data", clitest.File(t, "odd.csv", text), "-target", "sold", "-iterations", "1"}
	clitest.Refuses(t, newProgram(), 1, "-decimal", args...)
	clitest.Refuses(t, newProgram(), 1, "-text", append(args, "-decimal", ",")...)
	clitest.Solve(t, newProgram(), append(args, "-decimal", ",", "-text", "kind")...)
}

func TestLikeSpellingsAreSettledByFlags(t *testing.T) {
	text := "town,sold\n" + strings.Repeat("K\xf6ln,1\nK\xd6LN,2\nUlm,3\n", 4)
	args := []string{"-data", clitest.File(t, "towns.csv", text), "-target", "sold", "-iterations", "1"}
	clitest.Refuses(t, newProgram(), 1, "-encoding", args...)
	args = append(args, "-encoding", "latin1")
	clitest.Refuses(t, newProgram(), 1, "-distinct to keep them apart, or in -merge", args...)

	in := cli.Input{Path: args[1], CSV: datasets.CSVOptions{Encoding: "latin1", Merge: []string{"town"}}}
	if data, err := loadCSV(in, "sold", ""); err != nil || !strings.Contains(fmt.Sprint(data.notes), `town: "KÖLN" is read as "Köln" in 4`) {
		t.Errorf("got %v and %v", data, err)
	}
}

func TestKilledRunsGoOn(t *testing.T) {
	args, _ := shop(t, nil)
	clitest.SurvivesKill(t, newProgram(), append(args, "-gamma", "2")...)
}

func TestInterruptEndsADeepLevel(t *testing.T) {
	// Each of its iterations takes 8,190 steps for each of 4,000 contexts.
	clitest.StopsOnInterrupt(t, "-preset", "paper", "-method", "hessian-dl", "-contexts", "4000")
}
