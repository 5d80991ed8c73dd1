package program

import (
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/internal/compiler/exec"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/passes"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/model"
)

// Expression is a compiled function of any shape, with no gradients. It is safe for concurrent use.
type Expression struct {
	function *function
	plan     *plan
}

// NewExpression compiles build for one signature.
func NewExpression(build model.Func, s layout.Signature) (_ *Expression, err error) {
	defer protect.Recover(&err)
	f, err := importFunction("the function", build, s)
	if err != nil {
		return nil, err
	}
	program, err := passes.Skip{}.Optimise(ir.Program{{Outputs: []ir.Output{{Slot: "value", Node: f.root}}}})
	if err != nil {
		return nil, err
	}
	return &Expression{f, newPlan(program)}, nil
}

// Eval returns the function's value.
func (e *Expression) Eval(x, y, eta, xi model.Values) (model.Tensor, error) {
	root, s := e.plan.entries.Roots()[0], e.function.signature
	numbers := root.Size() + s.X.Size + s.Y.Size + s.Eta.Size + s.Xi.Size
	if err := memory.Check(memory.Number*float64(numbers)+e.plan.bytes(1, 1), e.function.cause); err != nil {
		return model.Tensor{}, err
	}
	result := model.Tensor{Shape: append(tensor.Shape{}, root.Shape...), Data: make([]float64, root.Size())}
	slots := slotMemory{"value": {Data: result.Data}}
	for i, l := range []layout.Layout{s.X, s.Y, s.Eta, s.Xi} {
		flat := l.New()
		if err := l.Pack(flat, []model.Values{x, y, eta, xi}[i]); err != nil {
			return model.Tensor{}, err
		}
		slots.bind(l, l.Role, flat, 0)
	}
	if err := exec.New(e.plan.entries, exec.Config{ISA: kernel.Best(), Lanes: 1, Slots: slots}).Run(0); err != nil {
		return model.Tensor{}, err
	}
	return result, nil
}
