package autodiff

import (
	"errors"
	"fmt"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
)

// Engine says how graphs are differentiated and run.
type Engine int

const (
	// Compiled is the default. It imports the forward graph, differentiates it
	// itself and runs it on vector kernels.
	Compiled Engine = iota
	// Tape is the reference. It runs gorgonia's own gradient nodes on its tape
	// machine. It is far slower, and refuses the ops whose gorgonia gradients
	// are wrong, and any model on which it disagrees with the compiled engine.
	Tape
)

// String returns "compiled" or "tape".
func (e Engine) String() string {
	switch e {
	case Compiled:
		return "compiled"
	case Tape:
		return "tape"
	}
	return fmt.Sprintf("Engine(%d)", int(e))
}

// MarshalText returns the engine's name, or an error for a value that is no engine.
func (e Engine) MarshalText() ([]byte, error) {
	if e != Compiled && e != Tape {
		return nil, fmt.Errorf("%v is not an engine: use autodiff.Compiled or autodiff.Tape", e)
	}
	return []byte(e.String()), nil
}

// UnmarshalText reads an engine's name, as flag.TextVar needs.
func (e *Engine) UnmarshalText(name []byte) error {
	for _, known := range []Engine{Compiled, Tape} {
		if string(name) == known.String() {
			*e = known
			return nil
		}
	}
	return fmt.Errorf("%q is not an engine: use compiled or tape", name)
}

func (e Engine) model(problem model.Problem, schema model.Schema) (*program.Model, error) {
	if _, err := e.MarshalText(); err != nil {
		return nil, err
	}
	return program.NewModel(problem, schema, program.Options{Tape: e == Tape})
}

// unconstrained is the model of a problem whose ∇_x L tends to ∇F.
func (e Engine) unconstrained(problem model.Problem, schema model.Schema) (*program.Model, error) {
	m, err := e.model(problem, schema)
	if err == nil && len(m.Constraints) > 0 {
		return nil, errors.New("the penalty Lagrangian cannot take the constraints in SubjectTo: " +
			"take ∇F from a solvers.Yardstick, or set SubjectTo to nil to inspect f and g alone")
	}
	return m, err
}
