package batch

import (
	"math/rand/v2"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// singleLevel stands for the inner loop of a problem with no y: it finds f and ∇_x f on one sample.
type singleLevel struct {
	u        *program.Vector
	value    *program.Scalar
	estimate *program.Rule
}

// NewSingleLevel is the estimator of every method where there is no y. Each context counts as one inner step, so that a budget of those ends.
func (s *Setup) NewSingleLevel() (*Minibatch, error) {
	p, f := program.New(s.Model), program.F(program.Start)
	l := &singleLevel{u: p.Result("u"), value: p.Scalar("value")}
	l.estimate = p.Rule("estimate").Set(l.u, program.Grad(f, program.X)).SetScalar(l.value, f)
	if err := program.Compile(l.estimate); err != nil {
		return nil, err
	}
	return s.NewMinibatch(l, p, l.estimate, len(s.X))
}

func (*singleLevel) Plan(k int, _ *rand.Rand) Plan { return Plan{Iteration: k, Damping: 1} }
func (*singleLevel) Trial() Plan                   { return Plan{} }

func (l *singleLevel) Run(c *Contexts, _ Plan) error {
	if c.Replaying() { // There is no inner step to check.
		return nil
	}
	c.Work.InnerSteps += int64(c.Used())
	return outer.DomainAsNotFinite(c.DrawAndRun(l.estimate))
}

func (l *singleLevel) Result(c *Contexts, lane int) []float64  { return c.Flat(l.u, lane) }
func (l *singleLevel) Objective(c *Contexts, lane int) float64 { return c.Numbers(l.value)[lane] }
