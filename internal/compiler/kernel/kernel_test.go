package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/prim"
)

func eachISA(t *testing.T, test func(t *testing.T, isa *ISA, rng *rand.Rand)) {
	for _, isa := range Available() {
		t.Run(isa.Name, func(t *testing.T) { test(t, isa, rand.New(rand.NewPCG(1, 2))) })
	}
}

func normals(rng *rand.Rand, n int) []float64 {
	data := make([]float64, n)
	for i := range data {
		data[i] = rng.NormFloat64()
	}
	return data
}

// padded has gaps between its rows, in which a stray write shows.
func padded(rng *rand.Rand, rows, cols int) Matrix {
	stride := cols + rng.IntN(3)
	return Dense(normals(rng, rows*stride+9), stride)
}

// repeating is a matrix that may repeat its rows, its columns or both.
func repeating(rng *rand.Rand, rows, cols int) Matrix {
	m := padded(rng, rows, cols)
	m.RowStride *= min(rng.IntN(3), 1)
	m.ColStride *= min(rng.IntN(3), 1)
	return m
}

func size(rng *rand.Rand) int { return 1 + rng.IntN([]int{3, 14, 70}[rng.IntN(3)]) }

// check runs call and compares all of out, gaps included, with the formula.
func check(t *testing.T, call Call, out Matrix, rows, cols int, formula func(i, j int) float64) {
	t.Helper()
	want := slices.Clone(out.Data)
	for i := range rows {
		for j := range cols {
			want[i*out.RowStride+j] = formula(i, j)
		}
	}
	call()
	for i, got := range out.Data {
		if !(math.Abs(got-want[i]) <= 1e-12*(1+math.Abs(want[i]))) && (!math.IsNaN(got) || !math.IsNaN(want[i])) {
			t.Fatalf("%d×%d: element %d is %v, want %v", rows, cols, i, got, want[i])
		}
	}
}

func TestGemmMatchesItsDefinition(t *testing.T) {
	eachISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		for range 600 {
			m, n := size(rng), size(rng)
			out := padded(rng, m, n)
			var products []Product
			for range 1 + rng.IntN(2) {
				depth := size(rng) + 270*(rng.IntN(10)/9)
				a := padded(rng, m, depth)
				if rng.IntN(2) == 0 {
					a = padded(rng, depth, m)
					a.RowStride, a.ColStride = 1, a.RowStride
				}
				products = append(products, Product{a, padded(rng, depth, n), depth})
			}
			scale, bias := rng.NormFloat64(), Matrix{normals(rng, n), 0, 1}
			addends := []Addend{{&scale, out}, {&one, bias}}[:rng.IntN(3)]
			check(t, isa.Gemm(out, m, n, products, addends), out, m, n, func(i, j int) (sum float64) {
				for _, p := range products {
					for k := range p.Depth {
						sum += p.A.at(i, k) * p.B.at(k, j)
					}
				}
				for _, a := range addends {
					sum += *a.Scale * a.M.at(i, j)
				}
				return sum
			})
		}
	})
}

func TestDotsMatchesItsDefinition(t *testing.T) {
	eachISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		for range 600 {
			m, n, depth := size(rng), size(rng), size(rng)
			out, a, b := padded(rng, m, n), padded(rng, m, depth), padded(rng, n, depth)
			check(t, isa.Dots(out, m, n, depth, a, b), out, m, n, func(i, j int) float64 {
				return floats.Dot(a.From(i, 0).Data[:depth], b.From(j, 0).Data[:depth])
			})
		}
	})
}

func TestARowsBitsDoNotDependOnItsNeighbours(t *testing.T) {
	eachISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		for range 100 {
			m, n, depth := size(rng), size(rng), 3*size(rng)
			a, b := padded(rng, m, depth), normals(rng, n*depth)
			for name, prepare := range map[string]func(out Matrix, m int, a Matrix) Call{
				"gemm": func(out Matrix, m int, a Matrix) Call {
					return isa.Gemm(out, m, n, []Product{{a, Dense(b, n), depth}}, nil)
				},
				"dots": func(out Matrix, m int, a Matrix) Call { return isa.Dots(out, m, n, depth, a, Dense(b, depth)) },
			} {
				all, alone, i := make([]float64, m*n), make([]float64, n), rng.IntN(m)
				prepare(Dense(all, n), m, a)()
				prepare(Dense(alone, n), 1, a.From(i, 0))()
				if !slices.Equal(alone, all[i*n:][:n]) {
					t.Fatalf("%s: row %d of %d×%d×%d differs when computed alone", name, i, m, n, depth)
				}
			}
		}
	})
}

func TestCombineMatchesItsDefinition(t *testing.T) {
	eachISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		for range 500 {
			rows, cols := size(rng), size(rng)
			out := padded(rng, rows, cols)
			terms := make([][]Matrix, 1+rng.IntN(4))
			for i := range terms {
				for range 1 + rng.IntN(MaxFactors) {
					terms[i] = append(terms[i], repeating(rng, rows, cols))
				}
			}
			terms[len(terms)-1][0] = out
			check(t, isa.Combine(out, rows, cols, terms), out, rows, cols, func(i, j int) (sum float64) {
				for _, factors := range terms {
					product := 1.0
					for _, factor := range factors {
						product *= factor.at(i, j)
					}
					sum += product
				}
				return sum
			})
		}
	})
}

func TestAnElementOfCombineHasTheSameBitsAlone(t *testing.T) {
	eachISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		for range 500 {
			rows, cols := size(rng), size(rng)
			i, j := rng.IntN(rows), rng.IntN(cols)
			terms, element := make([][]Matrix, 1+rng.IntN(3)), [][]Matrix{}
			for k := range terms {
				element = append(element, nil)
				for range 1 + rng.IntN(MaxFactors) {
					factor := repeating(rng, rows, cols)
					terms[k], element[k] = append(terms[k], factor), append(element[k], factor.From(i, j))
				}
			}
			all, alone := padded(rng, rows, cols), padded(rng, 1, 1)
			isa.Combine(all, rows, cols, terms)()
			isa.Combine(alone, 1, 1, element)()
			if all.at(i, j) != alone.at(0, 0) {
				t.Fatalf("element %d, %d of %d×%d is %v, but %v alone", i, j, rows, cols, all.at(i, j), alone.at(0, 0))
			}
		}
	})
}

func TestMapMatchesPlainGo(t *testing.T) {
	eachISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		for kind := prim.Neg; kind.Elementwise(); kind++ {
			for range 20 {
				rows, cols := size(rng), size(rng)
				out, a, b := padded(rng, rows, cols), repeating(rng, rows, cols), repeating(rng, rows, cols)
				a.Data[0] = b.Data[0]
				check(t, isa.Map(kind, out, rows, cols, a, b), out, rows, cols, func(i, j int) float64 {
					return kind.Func()(a.at(i, j), b.at(i, j))
				})
			}
		}
	})
}

func TestVectorFunctionsAreWithinFourUlps(t *testing.T) {
	eachISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		a := []float64{0, 1, -1, 800, -800, 709.4, -740, 5e-324, 1e-310, math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN()}
		for range 20_000 {
			a = append(a, rng.NormFloat64(), 1400*rng.Float64()-700, math.Exp(100*rng.NormFloat64()), 1+1e-3*rng.NormFloat64())
		}
		out := make([]float64, len(a))
		for _, kind := range []prim.Kind{prim.Exp, prim.Expm1, prim.Log, prim.Log1p, prim.Tanh, prim.Sigmoid, prim.Softplus, prim.ReLU, prim.Maximum, prim.Minimum} {
			isa.Map(kind, Dense(out, 0), 1, len(a), Dense(a, 0), Matrix{Data: []float64{1}})()
			for i, got := range out {
				want := kind.Func()(a[i], 1)
				ulp := math.Nextafter(math.Abs(want), math.Inf(1)) - math.Abs(want)
				if got != want && !(math.Abs(got-want) <= 4*ulp) && (!math.IsNaN(got) || !math.IsNaN(want)) {
					t.Fatalf("%v(%v) = %v, want %v", kind, a[i], got, want)
				}
			}
		}
	})
}

func TestSoftmaxSurvivesLargeLogits(t *testing.T) {
	eachISA(t, func(t *testing.T, isa *ISA, _ *rand.Rand) {
		out := make([]float64, 6)
		isa.Along(prim.Softmax, out, []float64{0, 0, 800, 0, -800, -800}, 2, 1)()
		if want := []float64{0.5, 0.5, 1, 0, 0.5, 0.5}; !slices.Equal(out, want) {
			t.Errorf("got %v, want %v", out, want)
		}
		isa.Along(prim.LogSoftmax, out, []float64{0, 0, 800, 0, 50, 0}, 2, 1)()
		for i, want := range []float64{-math.Ln2, -math.Ln2, 0, -800, -math.Exp(-50), -50} {
			if math.Abs(out[i]-want) > 1e-15*math.Abs(want) {
				t.Errorf("logarithm %d is %v, want %v", i, out[i], want)
			}
		}
	})
}

func TestCholeskyInPanels(t *testing.T) {
	eachISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		for n := 1; n < 40; n++ {
			rows, h, scale := normals(rng, 3*n*n), make([]float64, n*n), make([]float64, n)
			for i := range h {
				h[i] = floats.Dot(rows[i/n*3*n:][:3*n], rows[i%n*3*n:][:3*n])
			}
			want, out, l := normals(rng, n), padded(rng, 1, n), Panels(normals(rng, PanelsSize(n)))
			v := out.Data[:n]
			for i := range n {
				v[i], scale[i] = floats.Dot(h[i*n:][:n], want), h[i*n+i]
			}
			if l.SetSymmetric(h, n); !(isa.FactorPanels(l, scale, 0) > 0) {
				t.Fatalf("order %d has no factor", n)
			}
			check(t, func() { isa.SolvePanels(l, v, normals(rng, n+3)) }, out, 1, n, func(_, j int) float64 { return want[j] })

			h[n/2*(n+1)] = -1
			if l.SetSymmetric(h, n); !(isa.FactorPanels(l, scale, 0) < 0) {
				t.Errorf("order %d hides a negative pivot", n)
			}
		}
	})
}

func TestVectorKernels(t *testing.T) {
	eachISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		for n := 1; n < 140; n++ {
			a, b, out := normals(rng, n), normals(rng, n), padded(rng, 1, n)
			check(t, func() { isa.AddScaled(out.Data[:n], a, 3, b) }, out, 1, n, func(_, j int) float64 { return a[j] + 3*b[j] })
			check(t, func() { isa.Copy(out.Data, a, b) }, out, 1, n, func(_, j int) float64 { return a[j] })
			if got, want := isa.SumSquares(a), floats.Dot(a, a); math.Abs(got-want) > 1e-13*want {
				t.Fatalf("sum of %d squares is %v, want %v", n, got, want)
			}
			if got, want := isa.Dot(a, b), floats.Dot(a, b); math.Abs(got-want) > 1e-13 {
				t.Fatalf("sum of %d products is %v, want %v", n, got, want)
			}
			a[0] = 1e200
			if got := isa.FirstNonFinite(a); got != -1 {
				t.Fatalf("a large number counted as not finite, at %d", got)
			}
			bad := rng.IntN(n)
			b[bad] = math.NaN()
			if got := isa.FirstNonFinite(b); got != bad {
				t.Fatalf("found NaN at %d, want %d", got, bad)
			}

			rows, cols := size(rng), size(rng)
			matrix, flipped := normals(rng, rows*cols), Dense(normals(rng, rows*cols+5), rows)
			check(t, func() { isa.Transpose(flipped.Data, matrix, rows, cols) }, flipped, cols, rows,
				func(j, i int) float64 { return matrix[i*cols+j] })
		}
	})
}
