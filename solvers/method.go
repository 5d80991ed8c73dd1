package solvers

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/internal/ranks"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// Method estimates the hypergradient. [Auto], [Penalty] and [RTMLMC] are fully
// first-order. [Hessian], [StocBiO], [Reduction] and [SOBA] use products with g's Hessian.
type Method interface {
	// start checks the method's fields, fills in the settings' defaults, and compiles.
	start(*setup) (started, error)
}

// started is a method at work.
type started struct {
	outer.Method
	// longestLoop is the most inner steps that follow y's start, or 0 if there is no bound.
	longestLoop int
}

// lagrangian is L, as package autodiff states it.
var lagrangian = batch.Lagrangian

// setup is what a method starts from.
type setup struct {
	batch.Setup
	// settings gain their defaults as the method starts.
	settings Settings
	stored   storedDefaults
	// estimatesOnly says that the caller takes the outer steps.
	estimatesOnly bool
}

// newSetup checks everything that can be checked before solving. It returns nil if there is no x yet.
func newSetup(problem model.Problem, source model.Source, settings Settings, stored storedDefaults) (*setup, error) {
	if err := settings.check(); err != nil {
		return nil, err
	}
	stored.supply(&settings)
	source, schema, err := draw.Open(source)
	if err != nil {
		return nil, err
	}
	halt := &outer.Halt{}
	s := &setup{settings: settings, stored: stored, Setup: batch.Setup{
		Source: source, Seed: settings.Seed, Contexts: settings.Contexts, Workers: settings.Workers,
		InnerStep: outer.Schedule(settings.InnerStep), Halt: halt, Ranks: batch.NewRanks(ranks.Of(settings.Cluster), halt),
	}}
	if s.Model, err = program.NewModel(problem, schema, program.Options{Tape: settings.Engine == autodiff.Tape, FixedSamples: draw.FixedSamples(source)}); err != nil {
		return nil, err
	}
	if s.X, err = s.Model.InitialX(settings.Seed); err != nil {
		return nil, err
	}
	if settings.Start != nil {
		if err := s.Model.X.Pack(s.X, settings.Start); err != nil {
			return nil, err
		}
		if err := s.Model.SetX().Project(s.Model.X.View(s.X)); err != nil {
			return nil, err
		}
	}
	return s, s.Model.Preflight(source, s.X, settings.Seed)
}

// start starts the settings' method, until ctx ends.
func (s *setup) start(ctx context.Context) (started, error) {
	method := reflect.Indirect(reflect.ValueOf(s.settings.Method))
	if _, isAuto := method.Interface().(Auto); !isAuto && len(s.Model.Constraints) > 0 {
		return started{}, fmt.Errorf("%s cannot take the constraints in SubjectTo: use Auto", method.Type().Name())
	}
	if err := ctx.Err(); err != nil {
		return started{}, err
	}
	defer s.Halt.With(ctx)()
	found, err := s.settings.Method.start(s)
	if errors.Is(err, program.ErrHalted) {
		err = ctx.Err()
	}
	return found, err
}

// descend pairs an estimator with the outer step x ← x − α_k·estimate, as the settings' optimiser shapes it.
func (s *setup) descend(e outer.Estimator, longestLoop int) (started, error) {
	optimiser, err := s.startOptimiser()
	rule := outer.NewDescent(s.NewIterate(), optimiser, outer.Schedule(s.settings.OuterStep), s.settings.Clip)
	return started{outer.Method{Estimator: e, StepRule: rule}, longestLoop}, err
}

// descendAfresh is descend on a minibatch of contexts that are each solved from the start.
func (s *setup) descendAfresh(loop batch.InnerLoop, p *program.Program, step *program.Rule, longestLoop int) (started, error) {
	minibatch, err := s.NewMinibatch(loop, p, step, len(s.X))
	if err != nil {
		return started{}, err
	}
	return s.descend(minibatch, longestLoop)
}

// descendWithoutY is what every method comes to where there is no y: a step on each minibatch of ∇_x f.
func (s *setup) descendWithoutY() (started, error) {
	minibatch, err := s.NewSingleLevel()
	if err != nil {
		return started{}, err
	}
	return s.descend(minibatch, 0)
}

// needFreeY is for the second-order methods.
func (s *setup) needFreeY() error {
	if s.Model.SetY().Binds() {
		return errors.New("second-order methods cannot keep y within a set: use a first-order method")
	}
	return nil
}

// needOneProcess is for the methods that carry y from one iteration to the next.
func (s *setup) needOneProcess(method string) error {
	if s.Ranks.Several() {
		return fmt.Errorf("%s cannot be divided among ranks, since each step needs the last: run it alone, or in a comparison", method)
	}
	return nil
}

// needOneContext refuses a source that shows itself to have several contexts, whose y the method would mix up.
func (s *setup) needOneContext(method string) error {
	several, err := draw.HasSeveralContexts(s.Source, s.Model.Signature)
	if several && err == nil {
		return fmt.Errorf("%s keeps one y, but the source has several contexts: use Reduction, which puts y = WΦ(ξ), or a first-order method", method)
	}
	return err
}
