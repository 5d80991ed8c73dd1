package solvers

import (
	"errors"
	"fmt"
	"slices"

	"github.com/csbo/csbo/internal/compiler/exec"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/internal/protect"
)

// weights has a matrix for each tensor of y, with a row for each feature.
type weights [][]float64

func (w weights) clear() {
	for _, m := range w {
		clear(m)
	}
}

func (w weights) copyFrom(other weights) {
	for i, m := range w {
		copy(m, other[i])
	}
}

func (w weights) add(other weights) {
	for i, m := range w {
		kernel.Best().AddScaled(m, m, 1, other[i])
	}
}

func (w weights) sumSquares() (sum float64) {
	for _, m := range w {
		sum += kernel.Best().SumSquares(m)
	}
	return sum
}

// expansion carries vectors between the space of W and the lanes' y = WΦ(ξ).
type expansion struct {
	*program.Lanes
	y, z         []exec.Buffer
	basis        Basis
	lanes, count int

	// phi has a row of count features for each lane, and scaled is a multiple of it.
	phi, scaled, row []float64
	sparse           bool
	w, r             weights
	ofW, ofR         products
}

// products are the prepared calls for dense features: lanes = Φ·M, and M += scaledᵀ·z.
type products struct{ expand, add kernel.Call }

func newExpansion(l *program.Lanes, y, z *program.Vector, basis Basis, seed uint64) (*expansion, error) {
	e := &expansion{Lanes: l, y: l.Tensors(y), z: l.Tensors(z), basis: basis, lanes: len(l.Drawers)}
	if b, ok := basis.(counted); ok {
		if err := e.checkMemory(b.count(l.Drawers[0].Xi())); err != nil {
			return nil, err
		}
	}
	l.Drawers[0].Seek(seed, draw.ForChecks, 0, 0)
	if err := e.drawFeatures(l.Drawers[0]); err != nil {
		return nil, err
	}
	e.count = len(e.row)
	if err := e.checkMemory(float64(e.count)); err != nil {
		return nil, err
	}
	e.phi, e.scaled = kernel.Alloc(e.lanes*e.count), kernel.Alloc(e.lanes*e.count)
	e.w, e.r = e.newWeights(), e.newWeights()
	e.ofW, e.ofR = e.prepare(e.w, e.y), e.prepare(e.r, e.z)
	return e, nil
}

// checkMemory counts W and its like, of which stocBiO has four and a check or a save one more, and the lanes' features.
func (e *expansion) checkMemory(features float64) error {
	const matrices = 5
	size := 0
	for _, y := range e.y {
		size += y.Stride
	}
	return memory.Check(memory.Number*features*float64(matrices*size+2*e.lanes+1), func() (string, string) {
		return fmt.Sprintf("a Basis of %.0f features, with %d numbers in y and %d Contexts", features, size, e.lanes),
			"lower its Degree or Count, or set fewer Contexts"
	})
}

func (e *expansion) newWeights() (w weights) {
	for _, y := range e.y {
		w = append(w, kernel.Alloc(e.count*y.Stride))
	}
	return w
}

func (e *expansion) prepare(w weights, lanes []exec.Buffer) products {
	var expand, add []kernel.Call
	isa, one := kernel.Best(), 1.0
	phi, scaled := kernel.Dense(e.phi, e.count), kernel.Matrix{Data: e.scaled, RowStride: 1, ColStride: e.count}
	for i, z := range e.z {
		size := z.Stride
		m := kernel.Dense(w[i], size)
		expand = append(expand, isa.Gemm(kernel.Dense(lanes[i].Data, size), e.lanes, size, []kernel.Product{{A: phi, B: m, Depth: e.count}}, nil))
		add = append(add, isa.Gemm(m, e.count, size,
			[]kernel.Product{{A: scaled, B: kernel.Dense(z.Data, size), Depth: e.lanes}}, []kernel.Addend{{Scale: &one, M: m}}))
	}
	return products{kernel.Sequence(expand), kernel.Sequence(add)}
}

// drawFeatures draws a context, and leaves its Φ in row.
func (e *expansion) drawFeatures(drawer *draw.Drawer) error {
	if err := drawer.DrawContext(); err != nil {
		return err
	}
	err := protect.Call(func() (err error) {
		e.row, err = e.basis.Append(e.row[:0], drawer.Xi())
		return err
	})
	switch {
	case err != nil:
	case len(e.row) == 0 || e.count > 0 && len(e.row) != e.count:
		err = fmt.Errorf("it gave %d features, and must give the same positive number for every context", len(e.row))
	case kernel.Best().FirstNonFinite(e.row) >= 0:
		err = errors.New("a feature is not finite: does ξ lie far outside its range?")
	}
	if err != nil {
		return fmt.Errorf("the basis failed: %w", err)
	}
	return nil
}

// drawAndExpand draws ξ and η for each lane, and sets y = WΦ, and if asked z = RΦ.
func (e *expansion) drawAndExpand(alsoR bool) error {
	used := 0
	for lane, drawer := range e.Drawers {
		if err := e.drawFeatures(drawer); err != nil {
			return err
		}
		copy(e.phi[lane*e.count:], e.row)
		for _, feature := range e.row {
			if feature != 0 {
				used++
			}
		}
	}
	e.sparse = 2*used <= len(e.phi)
	if e.expand(e.w, e.y, e.ofW); alsoR {
		e.expand(e.r, e.z, e.ofR)
	}
	e.Begin(e.lanes)
	e.Work.Contexts += int64(e.lanes)
	return e.Draw()
}

func (e *expansion) expand(w weights, lanes []exec.Buffer, dense products) {
	if !e.sparse {
		dense.expand()
		return
	}
	for _, buffer := range lanes {
		clear(buffer.Data)
	}
	e.eachUsed(w, lanes, func(feature float64, row, lane []float64) { kernel.Best().AddScaled(lane, lane, feature, row) })
}

// addToW and addToR add scale times the mean of Φ ⊗ z over the lanes.
func (e *expansion) addToW(scale float64) { e.addTo(e.w, e.ofW, scale/float64(e.lanes)) }
func (e *expansion) addToR(scale float64) { e.addTo(e.r, e.ofR, scale/float64(e.lanes)) }

func (e *expansion) addTo(w weights, dense products, scale float64) {
	if e.sparse {
		e.eachUsed(w, e.z, func(feature float64, row, lane []float64) { kernel.Best().AddScaled(row, row, scale*feature, lane) })
		return
	}
	for i, feature := range e.phi {
		e.scaled[i] = scale * feature
	}
	dense.add()
}

func (e *expansion) eachUsed(w weights, lanes []exec.Buffer, visit func(feature float64, row, lane []float64)) {
	for at, feature := range e.phi {
		for i := 0; i < len(lanes) && feature != 0; i++ {
			size := lanes[i].Stride
			visit(feature, slices.Clip(w[i][at%e.count*size:][:size]), lanes[i].Lane(at/e.count, size))
		}
	}
}
