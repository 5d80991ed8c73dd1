package solvers

import (
	"math"
	"math/rand/v2"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/batch"
)

// Penalty is the paper's Algorithm 1: iteration k takes k inner steps, so K
// iterations cost K²/2. Its default steps are InverseSqrt(0.1) outside and
// Harmonic(1, 10) inside.
type Penalty struct {
	// Lambda0 is λ₀, 2 by default. It should be at least twice f's greatest
	// curvature in y over g's least, so that L is strongly convex in z.
	Lambda0 float64
	// Symmetric has y follow g − f/λ while z follows g + f/λ. That costs one more
	// gradient of f in each step, and cuts the penalty's bias from 1/λ to 1/λ².
	Symmetric bool
}

// algorithm1 is [Penalty] at work. Line numbers are those of the paper's listing.
type algorithm1 struct {
	Penalty
	lambda, value                *program.Scalar
	u                            *program.Vector
	begin, step, estimate, score *program.Rule
}

func (m Penalty) start(s *setup) (started, error) {
	if err := orDefault("the penalty Lambda0", &m.Lambda0, 2); err != nil {
		return started{}, err
	}
	s.defaults(m, InverseSqrt(0.1), Harmonic(1, 10)) // α_k of line 2, and β_t of line 6
	if !s.Model.HasY() {
		return s.descendWithoutY()
	}

	p := program.New(s.Model)
	x, y, z, beta, lambda := program.X, p.Chain("y"), p.Chain("z"), p.StepSize, p.Parameter("lambda")
	g, l := program.G(y), lagrangian.L(z, y, lambda)
	if m.Symmetric {
		g, l = lagrangian.Penalised(y, lambda.Inverse().Scaled(-1)), lagrangian.Symmetric(z, y, lambda)
	}
	a := &algorithm1{m, lambda, p.Scalar("value"), p.Result("u"), p.Rule("start"), p.Step("step"), p.Rule("estimate"), p.Rule("f")}
	a.begin.Set(y, program.Start).Set(z, program.Start)                                      // line 3
	a.step.Set(y, y.Minus(beta, program.Grad(g, y))).Fork()                                  // line 7
	a.step.Set(z, z.Minus(beta, program.Grad(lagrangian.Penalised(z, lambda.Inverse()), z))) // line 8
	a.estimate.Set(a.u, program.Grad(l, x))                                                  // line 12
	a.score.SetScalar(a.value, program.F(y))
	if err := program.Compile(a.begin, a.step, a.estimate); err != nil {
		return started{}, err
	}
	if err := program.CompileApart(a.step, a.score); err != nil {
		return started{}, err
	}
	return s.descendAfresh(a, p, a.step, s.settings.Iterations)
}

func (a *algorithm1) Run(c *batch.Contexts, p batch.Plan) error {
	k := p.Iteration
	c.Set(a.lambda, a.Lambda0*math.Pow(float64(k+1), 0.25)) // line 2
	if err := c.Run(a.begin); err != nil {
		return err
	}
	if err := c.StepUntil(k, a.step); err != nil { // lines 4 to 9, with T_k = k
		return err
	}
	return c.Conclude(a.estimate, a.score, a.value) // lines 11 and 12
}

func (a *algorithm1) Result(c *batch.Contexts, lane int) []float64  { return c.Flat(a.u, lane) }
func (a *algorithm1) Objective(c *batch.Contexts, lane int) float64 { return c.Numbers(a.value)[lane] }

func (*algorithm1) Plan(k int, _ *rand.Rand) batch.Plan { return batch.Plan{Iteration: k, Damping: 1} }
func (*algorithm1) Trial() batch.Plan                   { return batch.Plan{Iteration: 1 << batch.TrialLevel} }
