package compare

import (
	"context"
	"fmt"
	"reflect"

	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/fingerprint"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
)

// identity is what tells a comparison's runs from others.
type identity struct {
	model  *program.Model
	source model.Source
	// problem gives the fingerprint, which a stored run holds and which is compared within rounding.
	problem     *fingerprint.Problem
	fingerprint model.Values
	// settings has a digest for each entry.
	settings []string
}

func (c *comparison) identify(ctx context.Context) (id identity, err error) {
	var schema model.Schema
	if id.source, schema, err = draw.Open(c.source); err != nil {
		return id, err
	}
	if id.model, err = program.NewModel(c.problem, schema, program.Options{}); err != nil {
		return id, err
	}
	x, err := id.model.InitialX(0)
	if err != nil {
		return id, err
	}
	if id.problem, err = fingerprint.NewProblem(ctx, id.model, id.source); err != nil {
		return id, err
	}
	id.fingerprint = id.problem.At(id.model.X.View(x), nil)
	for _, e := range c.entries {
		settings, err := id.problem.Settings(c.options.settings(e))
		if err != nil {
			return id, fmt.Errorf("the runs of %q cannot be told from others: %w", e.Name, err)
		}
		d := fingerprint.New()
		d.Add(fingerprint.MethodVersion(e.method()))
		d.Loosely(settings)
		id.settings = append(id.settings, d.Sum())
	}
	return id, nil
}

// method is the name of the entry's.
func (e Entry) method() string {
	if method := fingerprint.Concrete(reflect.ValueOf(e.Settings.Method)); method.IsValid() {
		return method.Type().Name()
	}
	return "Auto"
}

// keyWith names a job's file, after its grid, seed and start, and some digests. Any
// change to what goes into it makes users' stored runs go unused.
func (j job) keyWith(options Options, digests ...any) string {
	d := fingerprint.New()
	d.Add(options.Points)
	d.Add(digests...)
	if d.Add(j.seed); options.EqualSpacing {
		d.Add("equal spacing")
	}
	d.Values(j.start.x)
	for _, m := range j.start.metrics {
		d.Add(m.Name)
		d.Rounded(m.Value)
	}
	return d.Sum()
}
