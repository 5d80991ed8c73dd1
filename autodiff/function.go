package autodiff

import (
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
)

// Function evaluates an expression of any shape, such as a trained network's
// prediction, on the compiled engine. It is safe for concurrent use.
type Function struct {
	build    model.Func
	compiled program.Cache[*program.Expression]
}

// NewFunction wraps build. It is compiled at the first call for each set of shapes.
func NewFunction(build model.Func) *Function { return &Function{build: build} }

// Eval returns the expression's value. Arguments that it does not read may be nil.
func (f *Function) Eval(x, y, eta, xi model.Values) (model.Tensor, error) {
	fields := [][]model.Field{layout.Fields(x), layout.Fields(y), layout.Fields(eta), layout.Fields(xi)}
	expression, err := f.compiled.Get(func() (*program.Expression, error) {
		signature, err := layout.NewSignature(fields[0], fields[1], fields[2], fields[3])
		if err != nil {
			return nil, err
		}
		return program.NewExpression(f.build, signature)
	}, fields...)
	if err != nil {
		return model.Tensor{}, err
	}
	return expression.Eval(x, y, eta, xi)
}
