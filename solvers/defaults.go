package solvers

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/csbo/csbo/internal/fingerprint"
	"github.com/csbo/csbo/internal/ranks"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// storedDefaults are the defaults that a checkpoint was made with, as named values. They are nil without one.
type storedDefaults model.Values

// readDefaults gives every rank those of rank 0, which alone has the file.
func readDefaults(s Settings) (storedDefaults, error) {
	var own model.Values
	transport := ranks.Of(s.Cluster)
	if s.Checkpoint.Path != "" && ranks.Leads(transport) {
		own = checkpoint.Defaults(s.Checkpoint.Path)
	}
	all, err := ranks.Meet(transport, "the start of a run", own, nil)
	if err != nil {
		return nil, err
	}
	return storedDefaults(all[0]), nil
}

func (d storedDefaults) get(name string) []float64 { return model.Values(d).Get(name) }

// is reports whether a setting had a value of that type.
func (d storedDefaults) is(name string, part any) bool {
	return slices.Equal(d.get(name), fingerprint.Text(fingerprint.Concrete(reflect.ValueOf(part)).Type().Name()))
}

// supply gives their stored values to the settings that are unset, or under a Preset to all.
func (d storedDefaults) supply(s *Settings) {
	if d == nil {
		return
	}
	all := s.Checkpoint.Preset != ""
	if all {
		s.OuterStep, s.InnerStep = d.schedule("OuterStep", s.OuterStep), d.schedule("InnerStep", s.InnerStep)
		s.Optimiser = nil
	}
	for _, optimiser := range optimisers {
		if s.Optimiser == nil && d.is("Optimiser", optimiser) {
			s.Optimiser = optimiser
		}
	}
	if d.get("Method") == nil || d.is("Method", s.Method) {
		d.fill("Method", reflect.ValueOf(&s.Method).Elem(), all)
	}
	d.fill("Optimiser", reflect.ValueOf(&s.Optimiser).Elem(), all)
	d.fill("Contexts", reflect.ValueOf(&s.Contexts).Elem(), all)
	d.fill("Clip", reflect.ValueOf(&s.Clip).Elem(), all)
}

// fill sets a number or a flag, or those in a copy of a method or an optimiser.
func (d storedDefaults) fill(name string, v reflect.Value, all bool) {
	stored := append(slices.Clip(d.get(name)), 0)[0]
	switch part := fingerprint.Concrete(v); {
	case part.Kind() == reflect.Struct && (name == "Method" || name == "Optimiser"):
		filled := reflect.New(part.Type()).Elem()
		filled.Set(part)
		for field, value := range filled.Fields() {
			d.fill(name+"."+field.Name, value, all)
		}
		if filled.Type().AssignableTo(v.Type()) {
			v.Set(filled)
		}
	case !v.CanSet() || !all && !v.IsZero():
	case v.CanInt():
		v.SetInt(int64(stored))
	case v.CanFloat():
		v.SetFloat(stored)
	case v.Kind() == reflect.Bool:
		v.SetBool(stored != 0)
	}
}

// schedule returns today's default if that is the stored one or nil, and otherwise interpolates the stored sizes.
func (d storedDefaults) schedule(name string, today Schedule) Schedule {
	sizes, steps := d.get(name), fingerprint.Steps
	if today == nil || len(sizes) != len(steps) || fingerprint.Same(sizes, fingerprint.Tabulate(today)) {
		return today
	}
	return func(i int) float64 {
		at, known := slices.BinarySearch(steps, i)
		if known || at == len(steps) {
			return sizes[min(at, len(steps)-1)]
		}
		return sizes[at-1] + (sizes[at]-sizes[at-1])*float64(i-steps[at-1])/float64(steps[at]-steps[at-1])
	}
}

// defaults records a method whose fields have their defaults, and gives its step sizes,
// and a minibatch of one, to settings that have none.
func (s *setup) defaults(m Method, outerStep, innerStep Schedule) {
	if s.settings.OuterStep == nil {
		s.settings.OuterStep = s.stored.schedule("OuterStep", outerStep)
	}
	if s.settings.InnerStep == nil {
		s.settings.InnerStep = s.stored.schedule("InnerStep", innerStep)
	}
	s.settings.Method, s.settings.Contexts = m, cmp.Or(s.Contexts, 1)
	s.InnerStep, s.Contexts = outer.Schedule(s.settings.InnerStep), s.settings.Contexts
}

// startOptimiser starts the settings' optimiser, and records it with its defaults.
func (s *setup) startOptimiser() (o outer.Optimiser, err error) {
	o, s.settings.Optimiser, err = cmp.Or[Optimiser](s.settings.Optimiser, SGD{}).start(len(s.X))
	return o, err
}
