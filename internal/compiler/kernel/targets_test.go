package kernel

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// Instruction sets differ most in how they compare, and in what they make of a NaN.
func TestMapMatchesPlainGoOnSpecialValues(t *testing.T) {
	special := []float64{0, math.Copysign(0, -1), 1, -1, 5e-324, -math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN()}
	n := len(special)
	eachISA(t, func(t *testing.T, isa *ISA, _ *rand.Rand) {
		for kind := range isa.maps {
			out := Dense(make([]float64, n*n), n)
			isa.Map(kind, out, n, n, Matrix{special, 0, 1}, Matrix{special, 1, 0})()
			for i, got := range out.Data {
				a, b := special[i%n], special[i/n]
				want := kind.Func()(a, b)
				near := !math.IsInf(want, 0) && math.Abs(got-want) <= 1e-15*math.Abs(want)
				if got != want && !near && (!math.IsNaN(got) || !math.IsNaN(want)) {
					t.Errorf("%v(%v, %v) = %v, want %v", kind, a, b, got, want)
				}
			}
		}
	})
}

// AVX2 and NEON do the same arithmetic on four lanes. The checksums are from an
// x86 processor, so they tie an emulated NEON to real hardware.
func TestAVX2AndNEONGiveTheSameBits(t *testing.T) {
	want := map[string]uint32{"gemm": 0x313fa3eb, "dots": 0xf9323e03, "combine": 0x83c78b92, "map": 0x2b8a309b, "vector": 0x3fac3023,
		"functions": 0xacc848df, "lines": 0x5a8c20bb}
	eachISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		if isa.width != 4 {
			t.Skip("its sums have another order")
		}
		uniform := func(rows, cols int) Matrix { // unlike normals, these take no rounding
			m := Dense(make([]float64, rows*cols), cols)
			for i := range m.Data {
				m.Data[i] = 8 * (rng.Float64() - 0.5)
			}
			return m
		}
		got := map[string]uint32{}
		for range 200 {
			m, n, depth := size(rng), size(rng), size(rng)
			out, a, b, c := uniform(m, n), uniform(m, depth), uniform(depth, n), uniform(m, n)
			record := func(name string, call Call) {
				call()
				var bytes []byte
				for _, v := range out.Data {
					if v != 0 && !math.IsNaN(v) { // the signs of these may differ
						bytes = binary.LittleEndian.AppendUint64(bytes, math.Float64bits(v))
					}
				}
				got[name] = crc32.Update(got[name], crc32.IEEETable, bytes)
			}
			record("gemm", isa.Gemm(out, m, n, []Product{{a, b, depth}}, []Addend{{&a.Data[0], c}}))
			record("dots", isa.Dots(out, m, n, depth, a, Dense(b.Data, depth)))
			record("combine", isa.Combine(out, m, n, [][]Matrix{{c, out, c}, {{Data: a.Data}, c}}))
			for _, kind := range []prim.Kind{prim.Exp, prim.Log, prim.Tanh, prim.Sigmoid, prim.Softplus} {
				record("map", isa.Map(kind, out, m, n, c, c))
			}
			whole := isa.whole(m * n) // Go does the rest, and fuses a·b + c on arm64
			record("vector", func() { isa.AddScaled(out.Data[:whole], c.Data, isa.SumSquares(c.Data[:whole]), out.Data) })
			for _, kind := range []prim.Kind{prim.Expm1, prim.Log1p, prim.Sin, prim.Cos, prim.Pow} {
				record("functions", isa.Map(kind, out, m, n, c, Matrix{Data: b.Data, ColStride: 1}))
			}
			for _, kind := range []prim.Kind{prim.Softmax, prim.LogSoftmax} {
				record("lines", isa.Along(kind, out.Data, c.Data, m, n))
			}
		}
		for name := range want {
			if got[name] != want[name] {
				t.Errorf("%s has the checksum %#x, want %#x", name, got[name], want[name])
			}
		}
	})
}
