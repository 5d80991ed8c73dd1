package solvers

import (
	"github.com/csbo/csbo/internal/engine"
	"github.com/csbo/csbo/model"
)

// InitialX returns the x from which a run with the given seed starts.
func InitialX(problem model.Problem, seed uint64) (model.Values, error) {
	layout, x, err := engine.InitialX(problem, seed)
	if err != nil {
		return nil, err
	}
	return layout.View(x), nil
}
