package program

import (
	"fmt"
	"slices"
	"strings"

	"github.com/csbo/csbo/internal/compiler/exec"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/passes"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/memory"
)

// What follows adds up memory before it is allocated.

const (
	// These are about the most copies that any solver keeps apart from its
	// lanes: of x for the outer step, and of y for the history of L-BFGS.
	copiesOfX, copiesOfY, copiesOfData = 32, 48, 4
	// laneBytes is about what a lane's drawer and views take, and workerBytes a worker's stack and tables.
	laneBytes, workerBytes = 1 << 10, 16 << 10
)

// checkVectors leaves room for the vectors that every use of a model has.
func checkVectors(s layout.Signature) error {
	layouts, copies := []layout.Layout{s.X, s.Y, s.Eta, s.Xi}, []float64{copiesOfX, copiesOfY, copiesOfData, copiesOfData}
	numbers, most := 0.0, 0
	for i, l := range layouts {
		if numbers += copies[i] * float64(l.Size); copies[i]*float64(l.Size) > copies[most]*float64(layouts[most].Size) {
			most = i
		}
	}
	return memory.Check(memory.Number*numbers, func() (string, string) {
		what, remedy := layouts[most].Cause()
		return fmt.Sprintf("%v working copies of %s", copies[most], what), remedy
	})
}

// checkLargest refuses a function before the compiler's passes work on it. Its
// largest value never stands alone: each rule also has its gradient, or what sums it.
func (f *function) checkLargest(rules float64) error {
	return memory.Check(rules*2*memory.Number*float64(f.largest().Size()), f.cause)
}

// checkObjectives refuses at once what would otherwise be refused after seconds of compiling and running.
func (m *Model) checkObjectives() error {
	const fewestRules = 2
	for _, f := range m.objectives() {
		if err := f.checkLargest(fewestRules); err != nil {
			return err
		}
	}
	return memory.Check(m.tapeBytes(), m.cause)
}

// largest is the first of the function's largest values, which is where a mistake in shapes begins.
func (f *function) largest() *ir.Node {
	return slices.MaxFunc(ir.Sort(passes.Compressed(f.root)), func(a, b *ir.Node) int { return a.Size() - b.Size() })
}

func (f *function) cause() (what, remedy string) {
	n := f.largest()
	if len(n.Args) == 0 {
		return fmt.Sprintf("%s, which reads %s of shape %v", f.name, n.Label(), n.Shape), "give that a smaller shape, or use a smaller Batch"
	}
	if n.Is(prim.SparseRows) {
		return fmt.Sprintf("%s, which makes the sparse %v dense, of shape %v", f.name, n.Op.Sparse, n.Shape), "pass it only to ops.MatMul, or give fewer rows at once"
	}
	shapes := make([]string, len(n.Args))
	for i, arg := range n.Args {
		shapes[i] = arg.Shape.String()
	}
	remedy = "use smaller shapes or a smaller Batch"
	if n.Elementwise() && !slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return arg.Size() == n.Size() }) {
		remedy = "if these were not meant to broadcast, give them one shape with ops.Reshape"
	}
	return fmt.Sprintf("%s, in which %s of %s gives %v", f.name, n.Label(), strings.Join(shapes, " and "), n.Shape), remedy
}

// cause blames the user's own graph, since the passes leave nothing that a user would know.
func (m *Model) cause() (what, remedy string) {
	return slices.MaxFunc(m.functions(), func(a, b *function) int { return a.largest().Size() - b.largest().Size() }).cause()
}

func (m *Model) objectives() []*function {
	return slices.DeleteFunc([]*function{m.g, m.f, m.c, m.r}, func(f *function) bool { return f == nil })
}

func (m *Model) functions() []*function { return append(m.objectives(), m.starts...) }

// keptBytes is about what the function and its compiled rules hold: nodes,
// constants, and the ones by which the compiler sums.
func (f *function) keptBytes() (bytes float64) {
	const nodeBytes, rules = 4 << 10, 3
	for _, n := range ir.Sort(f.root) {
		if bytes += nodeBytes + memory.Number*float64(len(n.Data)); n.Is(prim.Sum) {
			bytes += rules * memory.Number * float64(n.Args[0].Shape[n.Op.Axis])
		}
	}
	return bytes
}

// plan is a compiled program's need of memory.
type plan struct {
	// entries leaves out the halves of forked rules.
	entries ir.Program
	// most is a bound for each lane.
	most float64
}

func newPlan(entries ir.Program) *plan { return &plan{entries, memory.Number * exec.MostNeed(entries)} }

// bytes is the need of that many machines. It is exact only where that may matter.
func (p *plan) bytes(machines, lanes int) float64 {
	each := p.most * float64(lanes)
	if float64(machines)*each > memory.Small {
		each = memory.Number * exec.Need(p.entries, lanes)
	}
	return float64(machines) * each
}

// tapeBytes is what one worker's tapes take. A tape keeps every value of its
// function, and that of each of its two gradients about three times as many.
func (m *Model) tapeBytes() (bytes float64) {
	if !m.options.Tape {
		return 0
	}
	for _, f := range m.objectives() {
		for _, n := range ir.Sort(f.root) {
			bytes += (1 + 2*3) * memory.Number * float64(n.Size())
		}
	}
	return bytes
}

// CheckSamples refuses a fixed sample of a source: a weight for each context,
// and for each worker one context's samples of η, as they are drawn and as they are packed.
func (m *Model) CheckSamples(contexts, samples, workers int) error {
	if len(m.Eta.Fields) == 0 {
		samples = 1
	}
	const tensorBytes = 128
	each := 2*memory.Number*float64(m.Eta.Size) + float64(tensorBytes*len(m.Eta.Fields))
	return memory.Check(memory.Number*float64(contexts)+float64(min(workers, contexts))*(workerBytes+float64(samples)*each), func() (string, string) {
		return fmt.Sprintf("%d Contexts with %d Samples each, on %d Workers", contexts, samples, workers), "set fewer"
	})
}

// Check refuses workers whose variables and compiled rules would not fit
// together, given that each also keeps extra numbers of its own.
func (p *Program) Check(workers, lanes int, extra float64) error {
	return memory.Check(p.bytes(workers, lanes, extra), func() (string, string) {
		what, remedy := p.cause()
		switch {
		case workers*lanes == 1 || p.bytes(1, 1, extra) > memory.Limit():
			return what, remedy
		case workers == 1:
			return fmt.Sprintf("%d Contexts side by side, each running %s", lanes, what), "set fewer Contexts"
		}
		return fmt.Sprintf("%d Workers, each running %s", workers, what), "set fewer Workers"
	})
}

func (p *Program) bytes(workers, lanes int, extra float64) float64 {
	shared, own := extra, float64(p.Eta.Size+p.Xi.Size)
	for _, v := range p.variables {
		switch {
		case v.layout == nil:
			own++
		case v.shared:
			shared += float64(v.layout.Size)
		default:
			own += float64(v.layout.Size)
		}
	}
	bytes := float64(workers) * (workerBytes + memory.Number*shared + float64(lanes)*(laneBytes+memory.Number*own))
	bytes += float64(workers-1) * p.tapeBytes() // The model was checked with the first worker's.
	p.planning.Lock()
	defer p.planning.Unlock()
	for _, plan := range p.plans {
		bytes += plan.bytes(workers, lanes)
	}
	return bytes
}

func (p *Program) addPlan(added *plan) {
	p.planning.Lock()
	defer p.planning.Unlock()
	p.plans = append(p.plans, added)
}
