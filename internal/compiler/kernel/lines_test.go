package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/prim"
)

var lineKinds = []prim.Kind{prim.Sum, prim.Max, prim.LogSumExp, prim.Softmax, prim.LogSoftmax}

// along returns the op's own result, and the kernel's if there is one.
func along(isa *ISA, kind prim.Kind, a prim.Tensor) (want, got []float64) {
	op := prim.Op{Kind: kind, Axis: 1}
	shape, _ := op.Infer(a.Shape)
	out := prim.NewTensor(shape)
	_ = op.Eval(out, []prim.Tensor{a})
	got = slices.Repeat([]float64{7}, len(out.Data))
	if call := isa.Along(kind, got, a.Data, a.Shape[1], a.Shape[2]); call != nil {
		call()
		return out.Data, got
	}
	return out.Data, out.Data
}

// randomLines has ties, and sometimes numbers that are not finite.
func randomLines(rng *rand.Rand, inner int) prim.Tensor {
	shape := prim.Shape{size(rng), size(rng) * (1 + rng.IntN(4)), inner}
	a := normals(rng, shape.Size())
	for range rng.IntN(8) {
		a[rng.IntN(len(a))] = []float64{5, 5, 800, math.Inf(-1), math.Inf(1), math.NaN()}[rng.IntN(6)]
	}
	copy(a[min(1, len(a)-1):], a[:1])
	return prim.Tensor{Shape: shape, Data: a}
}

func TestAlongMatchesPlainGo(t *testing.T) {
	eachISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		for range 200 {
			a := randomLines(rng, max(1, size(rng)*rng.IntN(2)/2))
			for _, kind := range lineKinds {
				want, got := along(isa, kind, a)
				for i := range want {
					// With +∞ in a line, all of its softmax is NaN. Plain Go may have 0 for the other elements.
					undefined := math.IsNaN(got[i]) && (math.IsNaN(want[i]) || len(want) == len(a.Data) && slices.Contains(a.Data, math.Inf(1)))
					if got[i] != want[i] && !undefined && !(math.Abs(got[i]-want[i]) <= 1e-13*(1e-3+math.Abs(want[i]))) {
						t.Fatalf("%v of shape %v: element %d is %v, want %v", kind, a.Shape, i, got[i], want[i])
					}
				}
			}
		}
	})
}

func TestALinesBitsDoNotDependOnItsNeighbours(t *testing.T) {
	eachISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		for range 300 {
			a := randomLines(rng, 1)
			i, length := rng.IntN(a.Shape[0]), a.Shape[1]
			for _, kind := range lineKinds {
				_, all := along(isa, kind, a)
				_, alone := along(isa, kind, prim.Tensor{Shape: prim.Shape{1, length, 1}, Data: a.Data[i*length:][:length]})
				if !floats.Same(alone, all[i*len(alone):][:len(alone)]) {
					t.Fatalf("%v: line %d of shape %v differs when computed alone", kind, i, a.Shape)
				}
			}
		}
	})
}

func TestSharingTheExponentialsChangesNoBit(t *testing.T) {
	eachVectorISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		shared := 0
		for range 100 {
			a := randomLines(rng, max(1, size(rng)*rng.IntN(2)/2))
			_, softmax := along(isa, prim.Softmax, a)
			for _, kind := range []prim.Kind{prim.LogSumExp, prim.LogSoftmax} {
				_, logs := along(isa, kind, a)
				gotLogs, gotSoftmax := make([]float64, len(logs)), make([]float64, len(softmax))
				call := isa.AlongWithSoftmax(kind, gotLogs, gotSoftmax, a.Data, a.Shape[1], a.Shape[2])
				if call == nil {
					continue
				}
				shared++
				if call(); !floats.Same(gotLogs, logs) || !floats.Same(gotSoftmax, softmax) {
					t.Fatalf("%v and softmax of shape %v differ when computed together", kind, a.Shape)
				}
			}
		}
		if shared == 0 {
			t.Error("no shape shared its exponentials")
		}
	})
}

func TestMoveTakesAnyStrides(t *testing.T) {
	eachISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		for range 300 {
			rows, cols := size(rng), size(rng)
			spaced := func() Matrix {
				step := 1 + rng.IntN(4)/2*rng.IntN(3)
				m := padded(rng, rows, cols*step)
				m.ColStride = step
				return m
			}
			out, a := spaced(), spaced()
			want := slices.Clone(out.Data)
			for i := range rows * cols {
				want[i/cols*out.RowStride+i%cols*out.ColStride] = a.at(i/cols, i%cols)
			}
			if isa.Move(out, a, rows, cols)(); !slices.Equal(out.Data, want) {
				t.Fatalf("a move of %d×%d with steps %d and %d is wrong", rows, cols, out.ColStride, a.ColStride)
			}
		}
	})
}
