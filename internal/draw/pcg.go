package draw

import "math/bits"

// pcg gives the numbers of math/rand/v2's PCG (O'Neill's PCG-DXSM). Unlike that one, a loop can keep it in registers.
type pcg struct{ high, low uint64 }

// next multiplies and adds modulo 2¹²⁸.
func (p pcg) next() pcg {
	const timesHigh, timesLow = 2549297995355413924, 4865540595714422341
	const plusHigh, plusLow = 6364136223846793005, 1442695040888963407
	high, low := bits.Mul64(p.low, timesLow)
	low, carry := bits.Add64(low, plusLow, 0)
	return pcg{high + p.high*timesLow + p.low*timesHigh + plusHigh + carry, low}
}

// output is the double xorshift multiply.
func (p pcg) output() uint64 {
	mixed := (p.high ^ p.high>>32) * 0xda942042e4dd58b5
	return (mixed ^ mixed>>48) * (p.low | 1)
}

// Uint64 implements [rand.Source].
func (p *pcg) Uint64() uint64 {
	*p = p.next()
	return p.output()
}

// below maps a random number as rand.IntN does: by a mask for a power of two, or else by Lemire's method, which may reject it.
func below(n, random uint64) (i int, accepted bool) {
	if n&(n-1) == 0 {
		return int(random & (n - 1)), true
	}
	high, low := bits.Mul64(random, n)
	return int(high), low >= n || low >= -n%n
}
