package auto

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/parallel"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/curvature"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// form is how the chains y and z are paired.
type form int

const (
	// oneSided has y follow g, and z follow g + f/λ.
	oneSided form = iota
	// symmetric has y follow g − f/λ instead.
	symmetric
	// envelope is for an f + g that does not depend on y. ∇F is then ∇_x f at y*, by Danskin's theorem, so there is no z.
	envelope
)

// innerLoop takes T steps with a constant λ. The estimate u is the mean of ∇_x L
// along steps T/2 … T, each on a fresh η. Its change from the mean along T/4 … T/2
// is about its own bias, which falls as 1/T.
type innerLoop struct {
	*batch.Minibatch
	// steps is T, and penalty is λ.
	steps   int
	penalty float64

	lambda, value                *program.Scalar
	u                            *program.Vector
	start, step, gradient, score *program.Rule
	// A preconditioned loop multiplies its gradients by diag(diagonal) − Σ vvᵀ over the stiff directions v.
	diagonal *program.Vector
	stiff    [curvature.Rank]*program.Vector
	// gradientCost is the time of one ∇_x L, in inner steps.
	gradientCost float64
	// results has, for each worker and lane, u and its change.
	results [][]*parallel.Tracked
	size    int
	// sparse holds each worker's last ∇_x L, and is nil if that is dense.
	sparse []parallel.Sparse
}

func newInnerLoop(s *batch.Setup, f form, preconditioned bool) (*innerLoop, error) {
	p, lagrangian := program.New(s.Model), batch.Lagrangian
	y, z, beta, lambda := p.Chain("y"), p.Chain("z"), p.StepSize, p.Parameter("lambda")
	ofY, estimate := program.G(y), lagrangian.L(z, y, lambda)
	switch f {
	case symmetric:
		ofY, estimate = lagrangian.Penalised(y, lambda.Inverse().Scaled(-1)), lagrangian.Symmetric(z, y, lambda)
	case envelope:
		estimate = program.F(y)
	}
	l := &innerLoop{lambda: lambda, value: p.Scalar("value"), u: p.ResultIfLarge("u"), size: len(s.X)}
	slope := program.Grad
	if preconditioned {
		slope = l.preconditioned(p)
	}
	l.start = p.Rule("start").Set(y, program.Start)
	l.step = p.Step("step").Set(y, y.Minus(beta, slope(ofY, y))).Fork()
	if f != envelope {
		l.start.Set(z, program.Start)
		l.step.Set(z, z.Minus(beta, slope(lagrangian.Penalised(z, lambda.Inverse()), z)))
	}
	l.gradient = p.Rule("estimate").Set(l.u, program.Grad(estimate, program.X))
	l.score = p.Rule("f").SetScalar(l.value, program.F(y))
	if err := program.Compile(l.start, l.step, l.gradient, l.score); err != nil {
		return nil, err
	}

	cycles, err := program.Cycles(l.start, l.step, l.gradient)
	if err != nil {
		return nil, err
	}
	if !p.Sparse() {
		cycles[2] += l.size / 2
	}
	l.gradientCost = float64(cycles[2]) / float64(cycles[1])
	if l.Minibatch, err = s.NewMinibatch(l, p, l.step, 2*l.size); err != nil {
		return nil, err
	}
	for _, c := range l.Workers {
		results := make([]*parallel.Tracked, len(c.Drawers))
		for lane := range results {
			results[lane] = parallel.NewTracked(kernel.Alloc(2*l.size + 1)[:2*l.size])
		}
		l.results = append(l.results, results)
	}
	if p.Sparse() {
		l.sparse = make([]parallel.Sparse, len(l.Workers))
	}
	return l, nil
}

// preconditioned declares the preconditioner P, and returns the formula of P·∇.
func (l *innerLoop) preconditioned(p *program.Program) func(*program.Scalar, *program.Vector) *program.Vector {
	l.diagonal = p.SharedLikeY("diagonal")
	for j := range l.stiff {
		l.stiff[j] = p.SharedLikeY(fmt.Sprint("stiff", j))
	}
	return func(a *program.Scalar, in *program.Vector) *program.Vector {
		gradient := program.Grad(a, in)
		product := gradient.Times(l.diagonal)
		for _, v := range l.stiff {
			product = product.Minus(program.Dot(v, gradient), v)
		}
		return product
	}
}

func (l *innerLoop) follow(metric *curvature.Metric) {
	for _, c := range l.Workers {
		var stiff [curvature.Rank][]float64
		for j, v := range l.stiff {
			stiff[j] = c.Flat(v, 0)
		}
		metric.Terms(c.Flat(l.diagonal, 0), stiff)
	}
}

func (l *innerLoop) Plan(k int, _ *rand.Rand) batch.Plan { return batch.Plan{Iteration: k, Damping: 1} }
func (l *innerLoop) Trial() batch.Plan                   { return batch.Plan{} }

func (l *innerLoop) Result(c *batch.Contexts, lane int) []float64 {
	return l.results[c.Worker][lane].Dense
}

func (l *innerLoop) Objective(c *batch.Contexts, lane int) float64 { return c.Numbers(l.value)[lane] }

func (l *innerLoop) SparseResult(c *batch.Contexts, lane int, term *parallel.Sparse) {
	l.results[c.Worker][lane].CopyTo(term)
}

func (l *innerLoop) Run(c *batch.Contexts, _ batch.Plan) error {
	return outer.DomainAsNotFinite(l.run(c))
}

func (l *innerLoop) run(c *batch.Contexts) error {
	c.Set(l.lambda, l.penalty)
	if err := c.Run(l.start); err != nil {
		return err
	}
	results := l.results[c.Worker][:c.Used()]
	for _, result := range results {
		result.Clear()
		if l.sparse == nil {
			clear(result.Dense)
		}
	}
	if err := l.addMean(c, l.steps/4, l.steps/2, -1, l.size); err != nil {
		return err
	}
	if err := l.addMean(c, l.steps/2, l.steps, 1, 0, l.size); err != nil {
		return err
	}
	err := c.Run(l.score)
	for _, result := range results {
		if change := result.Dense[l.size : 2*l.size]; l.sparse == nil {
			kernel.Best().AddScaled(change, change, 1, result.Dense[:l.size])
		}
	}
	return err
}

// addMean steps on to end, and adds sign times the mean of ∇_x L to each result, from each offset on. A dense
// one goes only to the first, and is passed on once for all. The gradients take about half as long as the steps.
func (l *innerLoop) addMean(c *batch.Contexts, from, end int, sign float64, offsets ...int) error {
	count := min(max(int(math.Round(float64(end-from)/(2*l.gradientCost))), 1), end-from)
	for i := 1; i <= count; i++ {
		if err := c.StepUntil(from+int(int64(end-from)*int64(i)/int64(count)), l.step); err != nil {
			return err
		}
		if err := c.DrawAndRun(l.gradient); err != nil {
			return err
		}
		for lane := range c.Used() {
			if err := l.addGradient(c, lane, sign/float64(count), offsets); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *innerLoop) addGradient(c *batch.Contexts, lane int, scale float64, offsets []int) error {
	result := l.results[c.Worker][lane]
	if l.sparse == nil {
		mean := result.Dense[offsets[0]:][:l.size]
		kernel.Best().AddScaled(mean, mean, scale, c.Flat(l.u, lane))
		return nil
	}
	gradient := &l.sparse[c.Worker]
	gradient.Clear()
	err := c.SparseResult(lane, gradient)
	for _, offset := range offsets {
		result.AddScaled(offset, scale, gradient)
	}
	return err
}
