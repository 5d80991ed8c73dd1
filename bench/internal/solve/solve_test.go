package solve

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/csbo/csbo/bench/internal/race"
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

// smallData has two contexts of six rows and three features, with outputs 0 and 1.
func smallData(name string) model.Values {
	rng := rand.New(rand.NewPCG(1, 1))
	x, y := []int{3}, []int{3}
	switch name {
	case "vowels":
		x, y = []int{3, 2}, []int{3, 2}
	case "fewshot":
		x, y = []int{3, 2}, []int{2}
	}
	values := model.Values{testcases.Draw(rng, "x0", 1, x...), testcases.Draw(rng, "y0", 0, y...), testcases.Draw(rng, "units", 1, 3)}
	for _, prefix := range []string{"g_", "f_"} {
		b := testcases.Draw(rng, prefix+"b", 1, 2, 6)
		for i := range b.Data {
			b.Data[i] = float64(rng.IntN(2))
		}
		values = append(values, testcases.Draw(rng, prefix+"a", 1, 2, 6, 3), b)
	}
	return values
}

func arraysOf(values model.Values) arrays {
	data := arrays{}
	for _, t := range values {
		data[t.Name] = t
	}
	return data
}

func TestTheModelsAgreeWithTheirExactScores(t *testing.T) {
	for _, p := range problems {
		data := arraysOf(smallData(p.name))
		if p.name == "stream" {
			p.source = table
		}
		source, err := p.source(data)
		if err != nil {
			t.Fatal(err)
		}
		yardstick, err := solvers.NewYardstick(p.model(data), source, solvers.YardstickSettings{SkipGradient: true})
		if err != nil {
			t.Fatal(err)
		}
		x := data["x0"]
		x.Name = "x"
		score, err := yardstick.Score(t.Context(), model.Values{x})
		if exact := p.exactF(data, x.Data); err != nil || !(math.Abs(score.Objective-exact) < 1e-5*exact) {
			t.Errorf("%s: F is %v by the yardstick (%v), and %v exactly", p.name, score.Objective, err, exact)
		}
	}
}

// f's outputs have the variance Σ svⱼ² + 0.3². g's have Σ seⱼ² more.
func TestTheSimulatorHasItsMoments(t *testing.T) {
	const draws = 4000
	source, _ := simulator(arrays{"sv": datasets.Vector("sv", []float64{1, 0}), "se": datasets.Vector("se", []float64{0, 2})})
	rng, eta := rand.New(rand.NewPCG(1, 1)), model.NewValues(source.Schema().Eta...)
	var ofG, ofF, correlation float64
	for range draws {
		sampler, _ := source.DrawContext(rng, nil)
		if err := sampler.DrawSample(rng, eta); err != nil {
			t.Fatal(err)
		}
		for i := range batch {
			ofG += math.Pow(eta.Get("g_b")[i], 2) / (draws * batch)
			ofF += math.Pow(eta.Get("f_b")[i], 2) / (draws * batch)
			correlation += eta.Get("g_a")[2*i] * eta.Get("g_a")[2*i+1] / (draws * batch)
		}
	}
	if math.Abs(ofG-5.09) > 0.4 || math.Abs(ofF-1.09) > 0.08 || math.Abs(correlation-0.9) > 0.03 {
		t.Errorf("the variances are %v for g and %v for f, and the correlation is %v", ofG, ofF, correlation)
	}
}

func TestARunReachesAnEasyTargetUnlessTheSidesDisagree(t *testing.T) {
	p, job, values := problems[len(problems)-1], race.Job{Folder: t.TempDir(), Name: "scales", Seed: 1}, smallData("scales")
	copy(values.Get("x0"), []float64{30, 30, 30})
	// Zero stands in for the optimum.
	data, zero := arraysOf(values), make([]float64, 3)
	first, best := []float64{p.exactF(data, values.Get("x0"))}, []float64{p.exactF(data, zero)}
	values = append(values, datasets.Vector("xbest", zero), model.Tensor{Name: "first", Data: first}, model.Tensor{Name: "best", Data: best})
	values = append(values, model.Tensor{Name: "share", Data: []float64{0.5}})
	run := func() (float64, error) {
		if err := datasets.SaveNPZ(job.File(".npz"), values); err != nil {
			t.Fatal(err)
		}
		return p.time(job)
	}

	if seconds, err := run(); err != nil || math.IsInf(seconds, 1) {
		t.Errorf("got %v, %v", seconds, err)
	}
	first[0] *= 2
	if _, err := run(); err == nil || !strings.Contains(err.Error(), "disagree") {
		t.Errorf("with a wrong F(x₀), got %v", err)
	}
}
