package kernel

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/prim"
)

func randomTensor(rng *rand.Rand, shape ...int) prim.Tensor {
	return prim.Tensor{Shape: shape, Data: normals(rng, prim.Shape(shape).Size())}
}

// agreesWithEval runs call twice, since what one run leaves must not affect the next.
func agreesWithEval(t *testing.T, call Call, op prim.Op, out prim.Tensor, args ...prim.Tensor) {
	t.Helper()
	want := prim.NewTensor(out.Shape)
	if err := op.Eval(want, args); err != nil {
		t.Fatal(err)
	}
	call()
	call()
	if !floats.Same(out.Data, want.Data) && !floats.EqualApprox(out.Data, want.Data, 1e-11) {
		t.Fatalf("%v of %v and %v is off by %v", op, args[0].Shape, args[1].Shape, floats.Distance(out.Data, want.Data, 2))
	}
}

func TestConvolutionsMatchTheirDefinition(t *testing.T) {
	eachISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		span := func() prim.Span {
			return prim.Span{Size: 1 + rng.IntN(4), Stride: 1 + rng.IntN(5)/2, Dilation: 1 + rng.IntN(3), Before: rng.IntN(4), After: rng.IntN(4)}
		}
		for trial := range 150 {
			w := &prim.Window{Rows: span(), Cols: span()}
			images, outs := randomTensor(rng, 1+rng.IntN(2), 1+rng.IntN(4), 1+rng.IntN(12), 1+rng.IntN(12)), 1+rng.IntN(10)
			if trial < 4 { // large enough for several bands
				images, outs = randomTensor(rng, 2, 2, 41, 900), 2
			}
			filters := randomTensor(rng, w.Rows.Size, images.Shape[1], w.Cols.Size, outs)
			shape, err := prim.Op{Kind: prim.Conv, Window: w}.Infer(images.Shape, filters.Shape)
			if err != nil {
				continue
			}
			result, c := randomTensor(rng, shape...), func() *Convolution { return isa.Convolution(w, images.Shape, shape) }
			agreesWithEval(t, c().Result(images.Data, filters.Data, result.Data), prim.Op{Kind: prim.Conv, Window: w}, result, images, filters)
			agreesWithEval(t, c().Images(images.Data, filters.Data, result.Data), prim.Op{Kind: prim.ConvImages, Window: w}, images, result, filters)
			agreesWithEval(t, c().Filters(images.Data, filters.Data, result.Data), prim.Op{Kind: prim.ConvFilters, Window: w}, filters, images, result)
		}
	})
}

func TestPoolingMatchesItsDefinitionOnTiesAndNaN(t *testing.T) {
	eachISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		if isa.pool == nil {
			t.Skip("it has no such kernel")
		}
		for range 100 {
			shape := prim.Shape{2, 1 + rng.IntN(2), 2 + rng.IntN(4), 8 + rng.IntN(14)}
			keys, whole, pooled := prim.NewTensor(shape), randomTensor(rng, shape...), randomTensor(rng, 2, shape[1], shape[2]/2, shape[3]/2)
			for i := range keys.Data {
				keys.Data[i] = []float64{0, 0, 1, 1, 2, -1, math.NaN(), math.Inf(-1)}[rng.IntN(8)]
			}
			op := prim.Op{Kind: prim.MaxPool, Window: &prim.Window{Rows: halving, Cols: halving}}
			agreesWithEval(t, isa.Pool(&op, shape, pooled.Data, whole.Data, keys.Data), op, pooled, whole, keys)
			op.Kind = prim.MaxUnpool
			agreesWithEval(t, isa.Pool(&op, shape, whole.Data, pooled.Data, keys.Data), op, whole, pooled, keys)
		}
	})
}
