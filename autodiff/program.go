package autodiff

import (
	"github.com/csbo/csbo/internal/engine"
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

// Compile compiles the inner loop for one chain z, as Algorithm 1 runs it, and describes the result.
func Compile(problem model.Problem, schema model.Schema) (Program, error) {
	m, err := Compiled.model(problem, schema)
	if err != nil {
		return Program{}, err
	}
	loop, err := m.NewLoop(1, engine.OneSided)
	if err != nil {
		return Program{}, err
	}
	return Program{Listing: loop.String(), Fallbacks: loop.Fallbacks()}, nil
}
