package kernel

import (
	"fmt"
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
			result, c := randomTensor(rng, shape...), isa.Convolution(w, images.Shape, shape)
			scratch := normals(rng, c.Scratch())
			agreesWithEval(t, c.Result(images.Data, filters.Data, result.Data, scratch), prim.Op{Kind: prim.Conv, Window: w}, result, images, filters)
			agreesWithEval(t, c.Images(images.Data, filters.Data, result.Data, scratch), prim.Op{Kind: prim.ConvImages, Window: w}, images, result, filters)
			agreesWithEval(t, c.Filters(images.Data, filters.Data, result.Data, scratch), prim.Op{Kind: prim.ConvFilters, Window: w}, filters, images, result)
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

func TestPoolingTakesAnyWindow(t *testing.T) {
	eachVectorISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		span := func() prim.Span {
			size := 1 + rng.IntN(3)
			return prim.Span{Size: size, Stride: 1 + rng.IntN(3), Dilation: 1 + rng.IntN(2), Before: rng.IntN(size), After: rng.IntN(size)}
		}
		for range 200 {
			shape, w := prim.Shape{2, 2 + rng.IntN(4), 5 + rng.IntN(4), 5 + rng.IntN(9)}, prim.Window{Rows: span(), Cols: span()}
			keys, whole := prim.NewTensor(shape), randomTensor(rng, shape...)
			pooled := randomTensor(rng, 2, shape[1], w.Rows.Positions(shape[2]), w.Cols.Positions(shape[3]))
			for i := range keys.Data {
				keys.Data[i] = []float64{0, 0, 1, 1, 2, -1, math.NaN(), math.Inf(-1)}[rng.IntN(8)]
			}
			op := prim.Op{Kind: prim.MaxPool, Window: &w}
			agreesWithEval(t, isa.Pool(&op, shape, pooled.Data, whole.Data, keys.Data), op, pooled, whole, keys)
			op.Kind = prim.MaxUnpool
			agreesWithEval(t, isa.Pool(&op, shape, whole.Data, pooled.Data, keys.Data), op, whole, pooled, keys)
		}
	})
}

func TestPermuteMatchesItsDefinition(t *testing.T) {
	eachISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		for range 300 {
			op := prim.Op{Kind: prim.Transpose, Dims: rng.Perm(2 + rng.IntN(4))}
			shape, permuted := make(prim.Shape, len(op.Dims)), make(prim.Shape, len(op.Dims))
			for i, axis := range op.Dims {
				permuted[i] = []int{1, 2, 3, 4, 9}[rng.IntN(5)]
				shape[axis] = permuted[i]
			}
			a, out := randomTensor(rng, shape...), randomTensor(rng, permuted...)
			agreesWithEval(t, isa.Permute(out.Data, a.Data, shape, op.Dims), op, out, a)
		}
	})
}

// BenchmarkConvolution runs 3×3 windows on one image, beside a product that fits in the first cache.
func BenchmarkConvolution(b *testing.B) {
	isa, rng := Best(), rand.New(rand.NewPCG(1, 2))
	run := func(name string, products int, call Call) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				call()
			}
			b.ReportMetric(2*float64(products*b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
		})
	}
	run("product", 24*32*64, isa.Gemm(Dense(Alloc(24*32), 32), 24, 32, []Product{{Dense(Alloc(24*64), 64), Dense(Alloc(64*32), 32), 64}}, nil))
	span := prim.Span{Size: 3, Stride: 1, Dilation: 1, Before: 1, After: 1}
	for _, shape := range []prim.Shape{{1, 1, 28, 28}, {1, 32, 14, 14}, {1, 32, 7, 7}} {
		c := isa.Convolution(&prim.Window{Rows: span, Cols: span}, shape, shape.With(1, 32))
		for kind, prepare := range []func(images, filters, results, scratch []float64) Call{c.Result, c.Images, c.Filters} {
			run(fmt.Sprint(prim.Conv+prim.Kind(kind), shape), 9*32*shape.Size(),
				prepare(normals(rng, shape.Size()), normals(rng, 9*32*shape[1]), normals(rng, shape.With(1, 32).Size()), Alloc(c.Scratch())))
		}
	}
}
