package program

import (
	"cmp"
	"slices"
	"sync"

	"gorgonia.org/tensor"

	"github.com/csbo/csbo/internal/compiler/exec"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/passes"
	"github.com/csbo/csbo/internal/compiler/proof"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/model"
)

// Expression is a compiled function of any shape, with no gradients. It is safe for concurrent use.
type Expression struct {
	function *function
	plan     *plan
	// inPlace says that a call prepares its kernels anew on the caller's memory, and copies nothing.
	inPlace bool
	// trusted marks the arguments that such a call need not search for NaNs, since those would show in the smaller result.
	trusted [4][]bool
	trusts  bool
	// idle holds the *expressionMachine that no call is running.
	idle sync.Pool
}

type expressionMachine struct {
	*exec.Machine
	slots slotMemory
	// arguments and result are unused if the expression runs in place.
	arguments [4][]float64
	result    []float64
}

const resultSlot = "value"

// NewExpression compiles build for one signature.
func NewExpression(build model.Func, s layout.Signature) (_ *Expression, err error) {
	defer protect.Recover(&err)
	f, err := importFunction("the function", build, s)
	if err != nil {
		return nil, err
	}
	// Every argument changes at each call, so no work on one is worth keeping.
	root := f.at(point{
		inputs(s.X, "x", ir.Inner, true), inputs(s.Y, "y", ir.Inner, true), inputs(s.Eta, "eta", ir.Inner, true), inputs(s.Xi, "xi", ir.Inner, true),
	})
	program, err := passes.Skip{}.Optimise(ir.Program{{Outputs: []ir.Output{{Slot: resultSlot, Node: root}}}})
	if err != nil {
		return nil, err
	}
	const copiesPerCall = 2048 // Preparing a kernel call takes about as long as copying this many numbers.
	e := &Expression{function: f, plan: newPlan(program)}
	if e.inPlace = e.numbers() > copiesPerCall*exec.Calls(program); e.inPlace {
		e.trust(proof.Spoiling(program.Roots()[0]))
	}
	return e, nil
}

func (e *Expression) trust(spoiling map[string]bool) {
	var trusted [4][]bool
	spared := 0
	for role, l := range e.layouts() {
		for i, field := range l.Fields {
			if trusted[role] = append(trusted[role], spoiling[slot(*l, l.Role, i)] && field.Sparse == nil); trusted[role][i] {
				spared += l.Shape(i).Size()
			}
		}
	}
	if e.trusts = spared > e.function.root.Size(); e.trusts {
		e.trusted = trusted
	}
}

// numbers counts those of the arguments and the result.
func (e *Expression) numbers() int {
	s := &e.function.signature
	return e.function.root.Size() + s.X.Size + s.Y.Size + s.Eta.Size + s.Xi.Size
}

func (e *Expression) layouts() [4]*layout.Layout {
	s := &e.function.signature
	return [...]*layout.Layout{&s.X, &s.Y, &s.Eta, &s.Xi}
}

// take returns an idle machine or a new one, if there is memory for that and a result.
func (e *Expression) take() (*expressionMachine, error) {
	size := e.function.root.Size()
	if m, ok := e.idle.Get().(*expressionMachine); ok {
		return m, memory.Check(memory.Number*float64(size), e.function.cause)
	}
	if err := memory.Check(memory.Number*float64(e.numbers())+e.plan.bytes(1, 1), e.function.cause); err != nil {
		return nil, err
	}
	m := &expressionMachine{slots: slotMemory{}}
	if !e.inPlace {
		for i, l := range e.layouts() {
			m.arguments[i] = l.New()
			m.slots.bind(*l, l.Role, m.arguments[i], 0)
		}
		m.result = kernel.Alloc(size)
		m.slots[resultSlot] = exec.Buffer{Data: m.result}
	}
	m.Machine = exec.New(e.plan.entries, exec.Config{ISA: kernel.Best(), Lanes: 1, Slots: m.slots})
	return m, nil
}

// Eval returns the function's value.
func (e *Expression) Eval(x, y, eta, xi model.Values) (model.Tensor, error) {
	m, err := e.take()
	if err != nil {
		return model.Tensor{}, err
	}
	defer e.idle.Put(m)
	for i, values := range [...]model.Values{x, y, eta, xi} {
		if l := e.layouts()[i]; e.inPlace {
			err = m.slots.borrow(l, values, e.trusted[i])
		} else {
			err = l.Pack(m.arguments[i], values)
		}
		if err != nil {
			return model.Tensor{}, err
		}
	}
	root := e.function.root
	result := model.Tensor{Shape: append(tensor.Shape{}, root.Shape...)}
	if e.inPlace {
		result.Data = memory.Uncleared(root.Size())
		m.slots[resultSlot] = exec.Buffer{Data: result.Data}
		m.Prepare(0)
	}
	err = m.Run(0)
	if e.trusts && (err != nil || kernel.Best().FirstNonFinite(result.Data) >= 0) {
		l := e.layouts()
		err = cmp.Or(l[0].Check(x), l[1].Check(y), l[2].Check(eta), l[3].Check(xi), err)
	}
	if err != nil {
		return model.Tensor{}, err
	}
	if !e.inPlace {
		result.Data = slices.Clone(m.result) // Unlike make, it does not clear the memory first.
	}
	return result, nil
}

// borrow checks values against the layout, and points its slots at them.
func (m slotMemory) borrow(l *layout.Layout, values model.Values, trusted []bool) error {
	if err := l.CheckTrusting(values, trusted); err != nil {
		return err
	}
	for _, t := range values {
		m[slot(*l, l.Role, l.Index(t.Name))] = exec.Buffer{Data: t.Data}
	}
	return nil
}
