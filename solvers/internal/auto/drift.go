package auto

import (
	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// drift tells whether x is still on its way, beneath its noise. It takes the mean
// of x over each block of iterations, and compares one move of that mean with the next.
type drift struct {
	sum, mean, move []float64
	count, blocks   int
	// boost, at least 1, multiplies the outer step.
	boost float64
}

func newDrift(x layout.Layout) drift {
	return drift{sum: x.New(), mean: x.New(), move: x.New(), boost: 1}
}

// observe takes iterate k. The cosine between moves is near 1 on a slope, ¼ for
// a random walk and −½ at a minimum. The boost does not rise unless it may.
func (d *drift) observe(x []float64, k int, mayRise bool) {
	const shortestBlock, slope, walk, factor = 12, 0.5, 0.25, 1.5
	kernel.Best().AddScaled(d.sum, d.sum, 1, x)
	if d.count++; d.count < max(shortestBlock, k/10) {
		return
	}
	floats.Scale(1/float64(d.count), d.sum)
	move := floats.SubTo(d.mean, d.sum, d.mean)
	if d.blocks++; d.blocks > 2 {
		switch cosine := floats.Dot(move, d.move) / (outer.Length(move) * outer.Length(d.move)); {
		case cosine > slope && mayRise:
			d.boost *= factor
		case cosine < walk:
			d.boost = max(d.boost/factor, 1)
		}
	}
	copy(d.move, move)
	copy(d.mean, d.sum)
	clear(d.sum)
	d.count = 0
}

func (d *drift) persist(s *checkpoint.State) {
	s.LikeX("drift/sum", d.sum)
	s.LikeX("drift/mean", d.mean)
	s.LikeX("drift/move", d.move)
	checkpoint.Count(s, "drift/count", &d.count)
	checkpoint.Count(s, "drift/blocks", &d.blocks)
	s.Number("drift/boost", &d.boost)
}
