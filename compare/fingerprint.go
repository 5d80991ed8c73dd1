package compare

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"math"
	"math/rand/v2"
	"reflect"

	"github.com/csbo/csbo/internal/engine"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

// Any change to what goes into a key makes users' stored runs go unused.

// digest hashes a sequence of things, so that no two sequences run together.
type digest struct{ hash hash.Hash }

func newDigest() digest { return digest{sha256.New()} }

func (d digest) sum() string { return fmt.Sprintf("%x", d.hash.Sum(nil)[:16]) }

func (d digest) add(things ...any) {
	for _, thing := range things {
		fmt.Fprintf(d.hash, "%q", fmt.Sprint(thing))
	}
}

// rounded leaves out the digits that depend on the order of a sum.
func (d digest) rounded(v float64) { d.add(fmt.Sprintf("%.9e", v)) }

func (d digest) numbers(data []float64) {
	d.add(len(data))
	_ = binary.Write(d.hash, binary.LittleEndian, data) // A hash never fails.
}

func (d digest) values(values model.Values) {
	for _, t := range values {
		d.add(t.Name, []int(t.Shape))
		d.numbers(t.Data)
	}
}

// fingerprintJobs gives each job a key made of all that its run depends on.
func (c *comparison) fingerprintJobs(ctx context.Context) error {
	source, schema, err := engine.Open(c.source)
	if err != nil {
		return err
	}
	m, err := engine.NewModel(c.problem, schema, engine.Options{})
	if err != nil {
		return err
	}
	shared := newDigest()
	shared.add(c.options.Points)
	if err := engine.Protect(func() error { return shared.data(source, schema) }); err != nil {
		return fmt.Errorf("reading the source: %w", err)
	}
	// This x is the same whichever seeds are run, so that they can be added to.
	x, err := c.start(1)
	if err != nil {
		return err
	}
	shared.model(ctx, c.problem, c.source, x)

	settings := make([]string, len(c.entries))
	for i, e := range c.entries {
		w := walker{digest: newDigest(), shapes: []model.Values{m.X.View(m.X.New()), m.Y.View(m.Y.New())}}
		if err := w.walk("Settings", reflect.ValueOf(c.options.settings(e))); err != nil {
			return fmt.Errorf("the runs of %q cannot be kept in a Folder: %w", e.Name, err)
		}
		settings[i] = w.sum()
	}
	for i, j := range c.jobs {
		d := newDigest()
		d.add(shared.sum(), settings[j.entry], j.seed)
		d.values(j.start.x)
		for _, m := range j.start.metrics {
			d.add(m.Name)
			d.rounded(m.Value)
		}
		c.jobs[i].key = d.sum()
	}
	return ctx.Err()
}

// data adds a few draws, and every row of a finite source.
func (d digest) data(source model.Source, schema model.Schema) error {
	const draws = 32
	rng := rand.New(rand.NewPCG(1, 1))
	xi, eta := model.NewValues(schema.Xi...), model.NewValues(schema.Eta...)
	for range draws {
		sampler, err := source.DrawContext(rng, xi)
		if err == nil {
			err = sampler.DrawSample(rng, eta)
		}
		if err != nil {
			return err
		}
		d.values(xi)
		d.values(eta)
	}
	finite, ok := source.(model.Finite)
	if !ok {
		return nil
	}
	weights := finite.Weights()
	d.numbers(weights)
	for i := range weights {
		xi, eta, err := finite.Context(i)
		if err != nil {
			return err
		}
		d.values(xi)
		d.values(eta)
	}
	return nil
}

// model adds a short estimate of ∇F, which depends on f, g and y's start even if
// the user's score does not. It is taken beside the start, because at an x of
// zero the weight of a regulariser does not show.
func (d digest) model(ctx context.Context, problem model.Problem, source model.Source, x model.Values) {
	const innerSteps = 3
	rng := rand.New(rand.NewPCG(1, 2))
	for _, t := range x {
		for i := range t.Data {
			t.Data[i] += 0.01 * rng.Float64()
		}
	}
	estimator, err := solvers.NewEstimator(problem, source, solvers.Settings{
		Method: solvers.Penalty{Lambda0: 2}, InnerStep: solvers.Constant(1e-3), Contexts: 4, Workers: 1,
	})
	if err != nil {
		return // The start's score must then stand for the model alone.
	}
	estimate, _ := estimator.Estimate(ctx, x, innerSteps)
	for _, t := range estimate.Gradient {
		sum := 0.0
		for _, v := range t.Data {
			sum += math.Abs(v) * rng.Float64()
		}
		d.rounded(sum)
	}
}
