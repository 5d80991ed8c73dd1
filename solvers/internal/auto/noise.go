package auto

import "github.com/csbo/csbo/solvers/internal/checkpoint"

// cheapContext is the most numbers in the samples of a context that grows for its noise. It bounds what that adds to an iteration.
const cheapContext = 4096

// noiseTest tells when the gradients u of simulated contexts are mostly the noise of their own samples, and neither ∇F nor the
// differences between contexts. More samples then cut the noise about as cheaply as more contexts do, and unlike those cut the bias too
// (the norm test of Byrd, Chin, Nocedal and Wu, 2012). That finds rare large samples, whose bias a jackknife cannot measure.
type noiseTest struct {
	count           int
	within, squares float64
}

// matters takes the means over a minibatch of ¼‖u₁ − u₂‖² and ¼‖u₁ + u₂‖², where u₁ and u₂ come from the halves of
// a context's samples. The first estimates the variance of u within a context, and the second all of ‖u‖².
func (n *noiseTest) matters(within, squares float64) bool {
	const window, mostly = 8, 0.75
	n.count, n.within, n.squares = n.count+1, n.within+within, n.squares+squares
	if n.count < window {
		return false
	}
	noisy := n.within > mostly*n.squares
	*n = noiseTest{}
	return noisy
}

func (n *noiseTest) persist(s *checkpoint.State) {
	checkpoint.Count(s, "noise/count", &n.count)
	s.Number("noise/within", &n.within)
	s.Number("noise/squares", &n.squares)
}
