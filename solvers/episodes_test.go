package solvers_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

const episodeWays = 5

func randomEpisodes(t testing.TB, side int) model.Source {
	const classes, each = 8, 4
	images, rng := model.NewValues(model.Field{Name: "images", Shape: []int{classes * each, 1, side, side}}), rand.New(rand.NewPCG(1, 2))
	for i := range images[0].Data {
		images[0].Data[i] = rng.NormFloat64()
	}
	var groups datasets.Groups
	for c := range classes {
		groups = append(groups, datasets.Group{Name: fmt.Sprint(c), Rows: []int{c * each, c*each + 1, c*each + 2, c*each + 3}})
	}
	source, err := datasets.NewEpisodes(datasets.EpisodeSpec{Columns: images, Classes: groups, Ways: episodeWays, Queries: 2})
	if err != nil {
		t.Fatal(err)
	}
	return source
}

// headProblem is a network x under a logistic head y. It reads its episode from η, or else from ξ.
func headProblem(side, filters int, inXi bool) model.Problem {
	network := model.Sequential{Layers: []model.Layer{
		model.Conv2D{In: 1, Out: filters, Size: 3, Padding: 1}, model.Activation(ops.Tanh), model.MaxPool2D{},
		model.Conv2D{In: filters, Out: filters, Size: 3, Padding: 1}, model.Activation(ops.Tanh), model.MeanPool2D{}, model.Flatten{},
	}}
	loss := func(prefix string) model.Func {
		return func(x, y, episode, xi model.Inputs) *gorgonia.Node {
			if inXi {
				episode = xi
			}
			features := ops.Scale(4/float64(side), network.Apply(x, episode.Get(prefix+"images")))
			return losses.CrossEntropy(ops.MatMul(features, y.Get("head")), episode.Get(prefix+"labels"))
		}
	}
	return model.Problem{X: network.Vars(), Y: []model.Var{{Name: "head", Shape: []int{filters * side * side / 16, episodeWays}}}, F: loss("val_"),
		G: func(x, y, eta, xi model.Inputs) *gorgonia.Node {
			return ops.Add(loss("")(x, y, eta, xi), losses.L2(y.Get("head")))
		}}
}

// movedToXi draws the same episodes, as contexts with no samples.
func movedToXi(episodes model.Source) model.Source {
	return datasets.FromFunc(model.Schema{Xi: episodes.Schema().Eta}, func(rng *rand.Rand, xi model.Values) (model.Sampler, error) {
		sampler, err := episodes.DrawContext(rng, nil)
		if err != nil {
			return nil, err
		}
		return nil, sampler.DrawSample(rng, xi)
	})
}

func TestComputingAnEpisodeOnceChangesNoResult(t *testing.T) {
	t.Parallel()
	const side, filters = 4, 2
	problem, episodes := headProblem(side, filters, false), randomEpisodes(t, side)
	start, err := solvers.InitialX(problem, 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, method := range methodsOfEveryKind() {
		t.Run(fmt.Sprintf("%T", method), func(t *testing.T) {
			settings := solvers.Settings{Method: method, Iterations: 12, Contexts: 3, Workers: 1, OuterStep: solvers.Constant(0.05)}
			got, err := solvers.Minimize(t.Context(), problem, episodes, settings)
			if err != nil {
				t.Fatal(err)
			}
			// This hides that the samples are fixed, so each is drawn and computed anew. The exact way
			// would then take many samples for one, so it is compared with the episode in ξ.
			plain, source := problem, model.Source(struct{ model.Source }{episodes})
			if got.Choices.Way == solvers.Exact {
				plain, source = headProblem(side, filters, true), movedToXi(episodes)
			}
			want, err := solvers.Minimize(t.Context(), plain, source, settings)
			if err != nil {
				t.Fatal(err)
			}
			for i, x := range want.X {
				moved, off := floats.Distance(x.Data, start[i].Data, 2), floats.Distance(x.Data, got.X[i].Data, 2)
				if !(off < 1e-7*moved) {
					t.Errorf("%s moved by %g, and differs by %g", x.Name, moved, off)
				}
			}
		})
	}
}

// BenchmarkEpisodes reports the time of a network under NewEpisodes over that with its episode moved into ξ.
func BenchmarkEpisodes(b *testing.B) {
	const side, filters = 16, 16
	episodes := randomEpisodes(b, side)
	for _, method := range []solvers.Method{solvers.Penalty{}, solvers.Auto{}} {
		b.Run(fmt.Sprintf("%T", method), func(b *testing.B) {
			var spent [2]time.Duration
			for b.Loop() {
				for i, source := range []model.Source{episodes, movedToXi(episodes)} {
					result, err := solvers.Minimize(b.Context(), headProblem(side, filters, i == 1), source, solvers.Settings{Method: method, Iterations: 40, Workers: 1})
					if err != nil {
						b.Fatal(err)
					}
					spent[i] += result.Elapsed
				}
			}
			b.ReportMetric(float64(spent[0])/float64(spent[1]), "η/ξ")
		})
	}
}
