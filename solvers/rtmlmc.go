package solvers

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// RTMLMC is the paper's Algorithm 2, randomised truncated multilevel Monte
// Carlo. Its estimate has the mean of one that takes 2ᴺ inner steps, and takes
// about N on average. Its default steps are Constant(0.01) outside and
// Harmonic(1, 10) inside.
type RTMLMC struct {
	// Lambda0 is λ₀. It and Symmetric are as for [Penalty].
	Lambda0   float64
	Symmetric bool
	// MaxLevel is N, 10 by default.
	MaxLevel int
	// Threshold is c₀N: levels above it take a damped outer step. It must be
	// below MaxLevel, and is three quarters of it by default.
	Threshold int
	// Damping is a₁, 0.05 by default; 1 turns it off. Below 1 it tames the rare
	// deep levels, and moves the mean step towards that of level Threshold.
	Damping float64
}

// algorithm2 is [RTMLMC] at work. Its estimate has the terms u(n), u(n−1) and
// u(0), where u(n) is ∇_x L after 2ⁿ steps with λ_n. They share ξ, the inner
// samples and the final η. Line numbers are those of the paper's listing.
type algorithm2 struct {
	RTMLMC
	y              [terms]*program.Vector
	lambda, weight [terms]*program.Scalar
	u              *program.Vector
	// value estimates F by the same sum of terms.
	value *program.Scalar
	// Each of these has a rule for the first term, for the first two, and for all three.
	begin, step, estimate, score [terms]*program.Rule
}

// terms is the number in a multilevel estimate.
const terms = 3

func (m RTMLMC) start(s *setup) (started, error) {
	if err := m.check(); err != nil {
		return started{}, err
	}
	s.defaults(m, Constant(0.01), Harmonic(1, 10)) // α₀, and β_t of line 7
	if !s.Model.HasY() {
		return s.descendWithoutY()
	}

	p := program.New(s.Model)
	a := &algorithm2{RTMLMC: m, u: p.Result("u"), value: p.Scalar("value")}
	var z [terms]*program.Vector
	for j := range terms {
		a.y[j], z[j] = p.Chain(fmt.Sprint("y", j)), p.Chain(fmt.Sprint("z", j))
		a.lambda[j], a.weight[j] = p.Parameter(fmt.Sprint("lambda", j)), p.Parameter(fmt.Sprint("weight", j))
	}
	var rules []*program.Rule
	for last := range terms {
		begin, step, sum := p.Rule("start"), p.Step("step"), program.Number(0)
		for j, y := range a.y[:last+1] {
			g := program.G(y)
			if m.Symmetric {
				g = lagrangian.Penalised(y, a.lambda[j].Inverse().Scaled(-1))
			} else if j > 0 {
				break // One y serves all the terms.
			}
			begin.Set(y, program.Start)                          // line 5
			step.Set(y, y.Minus(p.StepSize, program.Grad(g, y))) // line 9
		}
		step.Fork()
		for j, z := range z[:last+1] {
			begin.Set(z, program.Start)                                                                       // line 5
			step.Set(z, z.Minus(p.StepSize, program.Grad(lagrangian.Penalised(z, a.lambda[j].Inverse()), z))) // lines 10 and 11
			l := lagrangian.L(z, a.y[j], a.lambda[j])
			if m.Symmetric {
				l = lagrangian.Symmetric(z, a.y[j], a.lambda[j])
			}
			sum = sum.Plus(a.weight[j].Times(l))
		}
		a.begin[last], a.step[last], a.estimate[last] = begin, step, p.Rule("estimate").Set(a.u, program.Grad(sum, program.X)) // line 20
		rules = append(rules, begin, step, a.estimate[last])
	}
	a.score = scoreTerms(p, a.value, a.y[:], a.weight[:])
	if err := program.Compile(rules...); err != nil {
		return started{}, err
	}
	if err := program.CompileApart(a.step[0], a.score[:]...); err != nil {
		return started{}, err
	}
	return s.descendAfresh(a, p, a.step[0], 1<<m.MaxLevel)
}

func (a *algorithm2) Plan(k int, rng *rand.Rand) batch.Plan {
	n := drawLevel(a.MaxLevel, rng) // line 2
	if n > a.Threshold {            // lines 15 to 19
		return batch.Plan{Iteration: k, Level: n, Damping: a.Damping}
	}
	return batch.Plan{Iteration: k, Level: n, Damping: 1}
}

func (a *algorithm2) Run(c *batch.Contexts, p batch.Plan) error {
	// Line 20: u(0) + (u(n) − u(n−1))/p_n, in which u(n−1) is u(0) when n = 1.
	n, w := p.Level, 1/levelProbability(p.Level, a.MaxLevel)
	levels, weights := []int{n, n - 1, 0}, []float64{w, -w, 1}
	if n == 1 {
		levels, weights = []int{1, 0}, []float64{w, 1 - w}
	}
	for j, level := range levels {
		c.Set(a.lambda[j], a.Lambda0*math.Exp2(float64(level)/4)) // line 4
		c.Set(a.weight[j], weights[j])
	}
	last := len(levels) - 1
	if err := c.Run(a.begin[last]); err != nil {
		return err
	}

	// Lines 6 to 13: the z of level n stops after 2ⁿ steps, and is compared with y as it is then.
	for j := last; j >= 0; j-- {
		if err := c.StepUntil(1<<levels[j], a.step[j]); err != nil {
			return err
		}
		if j > 0 && !a.Symmetric {
			c.Copy(a.y[j], a.y[0])
		}
	}
	return c.Conclude(a.estimate[last], a.score[last], a.value) // line 14
}

func (a *algorithm2) Result(c *batch.Contexts, lane int) []float64  { return c.Flat(a.u, lane) }
func (a *algorithm2) Objective(c *batch.Contexts, lane int) float64 { return c.Numbers(a.value)[lane] }

func (a *algorithm2) Trial() batch.Plan { return batch.Plan{Level: min(a.MaxLevel, batch.TrialLevel)} }

// scoreTerms gives the rules for value = Σ weightⱼ·f(yⱼ), over the first term, the first two, and so on.
func scoreTerms(p *program.Program, value *program.Scalar, y []*program.Vector, weight []*program.Scalar) (rules [terms]*program.Rule) {
	sum := program.Number(0)
	for j := range y {
		sum = sum.Plus(weight[j].Times(program.F(y[j])))
		rules[j] = p.Rule("f").SetScalar(value, sum)
	}
	return rules
}

// drawLevel has P(n) = 2⁻ⁿ/(1 − 2⁻ᴺ) for n = 1 … N: toss a coin until heads, and start again past N.
func drawLevel(top int, rng *rand.Rand) int {
	for {
		if n := 1 + bits.TrailingZeros64(rng.Uint64()); n <= top {
			return n
		}
	}
}

func levelProbability(n, top int) float64 { return math.Ldexp(1, -n) / (1 - math.Ldexp(1, -top)) }

// deepestLevel keeps the number of steps within an int.
const deepestLevel = bits.UintSize - 3

// check also fills in the defaults.
func (m *RTMLMC) check() error {
	m.MaxLevel, m.Damping = cmp.Or(m.MaxLevel, 10), cmp.Or(m.Damping, 0.05)
	switch {
	case m.MaxLevel < 1 || m.MaxLevel > deepestLevel:
		return outer.Invalid(fmt.Errorf("MaxLevel is %d, and must be from 1 to %d", m.MaxLevel, deepestLevel))
	case m.Threshold < 0 || m.Threshold >= m.MaxLevel:
		return outer.Invalid(fmt.Errorf("the Threshold is %d, and must be positive and below MaxLevel (%d); set Damping to 1 for no damping",
			m.Threshold, m.MaxLevel))
	case !(m.Damping > 0 && m.Damping <= 1):
		return outer.Invalid(fmt.Errorf("the Damping is %v, and must be above 0 and at most 1", m.Damping))
	}
	m.Threshold = cmp.Or(m.Threshold, max(1, 3*m.MaxLevel/4))
	return orDefault("the penalty Lambda0", &m.Lambda0, 2)
}
