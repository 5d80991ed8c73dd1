package kernel

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// The references have 256 bits, because package math loses digits of large powers and near the zeros of the sine.
func exactly(v float64) *big.Float { return new(big.Float).SetPrec(256).SetFloat64(v) }

func ulps(got float64, exact *big.Float) float64 {
	want, _ := exact.Float64()
	if got == want {
		return 0
	}
	return math.Abs(got-want) / (math.Nextafter(math.Abs(want), math.Inf(1)) - math.Abs(want))
}

func mapOne(isa *ISA, kind prim.Kind, a, b float64) float64 {
	out := []float64{a}
	isa.Map(kind, Dense(out, 0), 1, 1, Dense(out, 0), Matrix{Data: []float64{b}})()
	return out[0]
}

func eachVectorISA(t *testing.T, test func(t *testing.T, isa *ISA, rng *rand.Rand)) {
	eachISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		if isa.width == 0 {
			t.Skip("plain Go calls package math")
		}
		test(t, isa, rng)
	})
}

func TestPowersAreAccurate(t *testing.T) {
	eachVectorISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		for range 5000 {
			eighths := 1 + rng.IntN([]int{8, 80, 16000}[rng.IntN(3)])
			b := float64(eighths) / 8
			a := math.Exp((rng.Float64()*2 - 1) * []float64{1, 700}[rng.IntN(2)] / max(b, 1))
			exact, factor := exactly(1), exactly(a)
			factor.Sqrt(factor.Sqrt(factor.Sqrt(factor)))
			for rest := eighths; rest > 0; rest /= 2 {
				if rest%2 == 1 {
					exact.Mul(exact, factor)
				}
				factor.Mul(factor, factor)
			}
			if rng.IntN(2) == 0 {
				b, exact = -b, exact.Quo(exactly(1), exact)
			}
			if got := mapOne(isa, prim.Pow, a, b); !(ulps(got, exact) <= 4+math.Abs(b)/64) {
				t.Fatalf("%v^%v = %v, want %.17g", a, b, got, exact)
			}
		}
	})
}

func TestPowersOfSpecialNumbers(t *testing.T) {
	sizes := []float64{0, 5e-324, 0.5, 1, 2, 2.5, 3, 1075, 1<<52 + 1, 1<<53 - 1, 1 << 53, 1e300, math.Inf(1), math.NaN()}
	eachVectorISA(t, func(t *testing.T, isa *ISA, _ *rand.Rand) {
		for i := range 4 * len(sizes) * len(sizes) {
			a, b := sizes[i/4%len(sizes)]*float64(1-i&1*2), sizes[i/4/len(sizes)]*float64(1-i&2)
			got, want := mapOne(isa, prim.Pow, a, b), math.Pow(a, b)
			near := math.Abs(got/want-1) < 1e-13 || got == want && math.Signbit(got) == math.Signbit(want)
			if !near && (!math.IsNaN(got) || !math.IsNaN(want)) {
				t.Errorf("%v^%v = %v, want %v", a, b, got, want)
			}
		}
	})
}

func TestSinesAreAccurate(t *testing.T) {
	twoPi, _, _ := big.ParseFloat("6.28318530717958647692528676655900576839433879875021164194988918461563281257", 10, 256, big.ToNearestEven)
	series := func(a float64, power int) *big.Float {
		r := exactly(a)
		r.Sub(r, new(big.Float).Mul(twoPi, exactly(math.Round(a/(2*math.Pi)))))
		sum, term := exactly(0), exactly(1)
		if power == 1 {
			term.Set(r)
		}
		for ; power < 60; power += 2 {
			sum.Add(sum, term)
			term.Quo(term.Mul(term.Mul(term, r), r), exactly(-float64((power+1)*(power+2))))
		}
		return sum
	}
	eachVectorISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		for power, kind := range []prim.Kind{prim.Cos, prim.Sin} {
			for range 500 {
				for _, a := range []float64{3 * rng.NormFloat64(), 2e9 * (rng.Float64() - 0.5), math.Pi / 2 * float64(rng.IntN(1<<rng.IntN(29)))} {
					if got, exact := mapOne(isa, kind, a, 0), series(a, power); !(ulps(got, exact) <= 4) {
						t.Fatalf("%v(%v) = %v, want %.17g", kind, a, got, exact)
					}
				}
			}
			row := normals(rng, 70)
			row[3], row[40], row[69] = 1<<30, -1e22, math.Inf(1)
			all := Dense(row, 0)
			check(t, isa.Map(kind, all, 1, len(row), all, all), all, 1, len(row), func(_, j int) float64 { return kind.Func()(row[j], 0) })
		}
	})
}

// Package math is within one unit, so three from it are four from the truth.
func TestErfIsAccurate(t *testing.T) {
	eachVectorISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		for range 5000 {
			for _, a := range []float64{rng.NormFloat64(), 7 * rng.Float64(), math.Exp(-700 * rng.Float64())} {
				if got, want := mapOne(isa, prim.Erf, a, 0), math.Erf(a); !(ulps(got, exactly(want)) <= 3) || math.Abs(got) > 1 {
					t.Fatalf("erf(%v) = %v, want %v", a, got, want)
				}
			}
		}
	})
}
