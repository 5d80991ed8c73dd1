package autodiff

import (
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
)

// Program describes what the compiled engine runs for a problem.
type Program struct {
	// Listing shows what is hoisted out of the inner loop, one inner step, and
	// the gradient in x. It is for people to read, and its form may change.
	Listing string
	// Fallbacks names the types of the ops that the compiler does not know.
	// They run through their own Do, which is slow and allocates.
	Fallbacks []string
}

// Compile compiles a step of gradient descent on g and on L, and ∇_x L, and describes the result.
func Compile(problem model.Problem, schema model.Schema) (Program, error) {
	m, err := Compiled.unconstrained(problem, schema)
	if err != nil {
		return Program{}, err
	}
	p := program.New(m)
	y, z, lambda, beta := p.Chain("y"), p.Chain("z"), p.Parameter("lambda"), p.StepSize
	start := p.Rule("start y and z").Set(y, program.Start).Set(z, program.Start)
	step := p.Step("step y and z").
		Set(y, y.Minus(beta, program.Grad(program.G(y), y))).
		Set(z, z.Minus(beta, program.Grad(rules.Penalised(z, lambda.Inverse()), z)))
	gradient := p.Rule("gradient in x").Set(p.LikeX("gradient"), program.Grad(rules.L(z, y, lambda), program.X))
	all := []*program.Rule{start, step, gradient}
	if !m.HasY() {
		all = []*program.Rule{p.Rule("gradient in x").Set(p.LikeX("gradient"), program.Grad(program.F(y), program.X))}
	}
	if err := program.Compile(all...); err != nil {
		return Program{}, err
	}
	return Program{Listing: all[0].Listing(), Fallbacks: all[0].Fallbacks()}, nil
}
