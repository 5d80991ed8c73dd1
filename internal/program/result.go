package program

import (
	"fmt"
	"slices"

	"github.com/csbo/csbo/internal/compiler/exec"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/parallel"
)

// Result declares the vector in x's layout that each context's last rule sets, and that no rule reads.
// Those rules must be compiled together, before there are lanes. If the result is then [Program.Sparse],
// only [Lanes.SparseResult] can read it. Otherwise each lane of it has room for one more number after its end.
func (p *Program) Result(name string) *Vector {
	v := p.LikeX(name)
	p.result = v.variable
	return v
}

// ResultIfLarge is [Program.Result] where x is so much larger than a sample that sorting the sample's
// rows would cost less than a pass over x. Elsewhere it is [Program.LikeX].
func (p *Program) ResultIfLarge(name string) *Vector {
	const fewest, times = 1024, 4
	if p.X.Size < max(fewest, times*(p.Eta.Size+p.Xi.Size)) {
		return p.LikeX(name)
	}
	return p.Result(name)
}

// Sparse reports whether a tensor of the result is the gradient of gathers, and is kept as the rows that they read.
func (p *Program) Sparse() bool { return len(p.scatters) > 0 }

// resultTensor is tensor i of the result, as one entry sets it.
type resultTensor struct{ entry, i int }

// scatter names the outputs that hold some rows of a tensor, and their indices.
type scatter struct {
	rows, indices string
	count, width  int
}

// keepRows replaces each tensor of the result that is a sum of scatters by their rows and indices.
func (p *Program) keepRows(program ir.Program) ir.Program {
	if p.result == nil {
		return program
	}
	program = slices.Clone(program)
	for e := range program {
		for i := range p.X.Fields {
			name, outputs := slot(p.X, p.result.name, i), slices.Clone(program[e].Outputs)
			at := slices.IndexFunc(outputs, func(o ir.Output) bool { return o.Slot == name })
			if at < 0 {
				continue
			}
			n := outputs[at].Node.Unshaped()
			if n.Form != ir.ScatterAdd || !n.Args[0].Equals(0) || n.Shape[:n.Op.Axis].Size() > 1 {
				continue
			}
			key, outputs := resultTensor{e, i}, slices.Delete(outputs, at, at+1)
			for pair := range slices.Chunk(n.Args[1:], 2) {
				suffix := fmt.Sprintf(" %d.%d", e, len(p.scatters[key]))
				s := scatter{name + " rows" + suffix, name + " indices" + suffix, pair[1].Size(), n.Shape[n.Op.Axis+1:].Size()}
				p.scatters[key] = append(p.scatters[key], s)
				outputs = append(outputs, ir.Output{Slot: s.rows, Node: pair[0]}, ir.Output{Slot: s.indices, Node: pair[1]})
			}
			program[e].Outputs = outputs
		}
	}
	return program
}

func (l *Lanes) allocateScatters() {
	for _, scatters := range l.program.scatters {
		for _, s := range scatters {
			for name, size := range map[string]int{s.rows: s.count * s.width, s.indices: s.count} {
				l.memory[name] = exec.Buffer{Data: kernel.Alloc(l.worker.Lanes * size), Stride: size}
			}
		}
	}
}

// SparseResult adds a lane's result to an empty vector.
func (l *Lanes) SparseResult(lane int, to *parallel.Sparse) error {
	x := l.program.X
	for i := range x.Fields {
		start, size, scatters := x.Offset(i), x.Shape(i).Size(), l.program.scatters[resultTensor{l.lastEntry, i}]
		if scatters == nil {
			to.Add(start, l.stores[l.program.result.index].buffers[0].Lane(lane, x.Size)[start:][:size])
			continue
		}
		// A key is a row's index and then its place, so that equal rows keep their order.
		keys, rows := l.keys[:0], l.rows[:0]
		for _, s := range scatters {
			values, indices := l.memory[s.rows].Lane(lane, s.count*s.width), l.memory[s.indices].Lane(lane, s.count)
			if err := prim.CheckIndices(indices, size/s.width); err != nil {
				return err
			}
			for j, index := range indices {
				keys, rows = append(keys, uint64(index)<<32|uint64(len(keys))), append(rows, values[j*s.width:][:s.width])
			}
		}
		slices.Sort(keys)
		for _, key := range keys {
			row := rows[uint32(key)]
			to.Add(start+int(key>>32)*len(row), row)
		}
		l.keys, l.rows = keys, rows
	}
	return nil
}
