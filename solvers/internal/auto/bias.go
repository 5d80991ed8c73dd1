package auto

import (
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// biasTest decides when the inner loop is too short, or a context has too few samples. Over a window of
// iterations it adds up the estimates u, and the changes d that stand for their bias.
type biasTest struct {
	// estimate is the present u.
	estimate []float64
	// large counts the iterations in which d was half as long as u.
	count, large int
	u, d         []float64
	uSquares     float64
	dSquares     float64
	// longest is the longest u of the whole run.
	longest float64
}

// growthDue reports whether a context's samples, or the steps of its loop, double after the k-th estimate whatever a test
// says, since none can see a sample that has yet to be drawn. They grow as k^¼, which
// has a jackknife's bias of 1/m² fall as the noise of 1/√k does. Short runs are left alone.
func growthDue(k int) bool {
	const first, factor = 1024, 16
	due := first
	for due < k {
		due *= factor
	}
	return k == due
}

func newBiasTest(size int) *biasTest {
	return &biasTest{estimate: kernel.Alloc(size), u: kernel.Alloc(size), d: kernel.Alloc(size)}
}

// matters reports whether Σ share·d stands out from its own noise, from that of Σu, and from Σu itself.
// Where the bias is only a share of d, it also matters if d makes up most of u.
func (b *biasTest) matters(k int, d []float64, share float64) bool {
	isa, u := kernel.Best(), b.estimate
	b.count++
	isa.AddScaled(b.u, b.u, 1, u)
	isa.AddScaled(b.d, b.d, share, d)
	b.uSquares += isa.SumSquares(u)
	b.dSquares += share * share * isa.SumSquares(d)
	if share < 1 && isa.SumSquares(d) > isa.SumSquares(u)/4 {
		b.large++
	}

	b.longest = max(b.longest, outer.Length(u))

	// significance is nearly three deviations, since the noise may have only one direction.
	const negligible, fewest, significance, allowedShare = 1e-5, 8, 8, 0.05
	matters := b.count >= fewest && outer.Length(b.d) > negligible*b.longest*float64(b.count) &&
		isa.SumSquares(b.d) > significance*b.dSquares+max(b.uSquares, allowedShare*isa.SumSquares(b.u))
	matters = matters || b.large >= fewest && 2*b.large > b.count
	// An old window would remember gradients from far away.
	if matters || b.count > 32+k/2 {
		clear(b.u)
		clear(b.d)
		*b = biasTest{estimate: b.estimate, u: b.u, d: b.d, longest: b.longest}
	}
	return matters
}

func (b *biasTest) persist(s *checkpoint.State) {
	checkpoint.Count(s, "bias/count", &b.count)
	s.LikeX("bias/u", b.u)
	s.LikeX("bias/d", b.d)
	s.Number("bias/u_squares", &b.uSquares)
	s.Number("bias/d_squares", &b.dSquares)
	s.Number("bias/longest", &b.longest)
	checkpoint.Count(s, "bias/large", &b.large)
}
