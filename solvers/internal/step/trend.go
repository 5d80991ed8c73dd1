package step

import (
	"fmt"
	"math"

	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/finding"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// trend compares the estimates of F in the first iterations, whose steps are short, with the recent ones.
type trend struct {
	count       int
	early, late moments
}

const (
	// earlyIterations is about as many as leave x within a tenth of its size from its start.
	earlyIterations = 4
	// negligibleRise is the share of F that the rounding of a long sum may make up.
	negligibleRise = 1e-14
)

// moments are a moving mean and variance.
type moments struct{ mean, variance float64 }

func (m *moments) add(value, weight float64) {
	off := value - m.mean
	m.mean, m.variance = m.mean+weight*off, (1-weight)*(m.variance+weight*off*off)
}

func (t *trend) observe(value float64) {
	t.count++
	if t.count <= earlyIterations {
		t.early.add(value, 1/float64(t.count))
	}
	t.late.add(value, outer.RecentWeight(float64(t.count)))
}

// worse reports whether F has risen by three standard errors. A few early estimates
// may all have missed a rare cost, so they are taken to be at least half as noisy as the late ones.
func (t *trend) worse() bool {
	const deviations = 3
	if t.count < 2*earlyIterations {
		return false
	}
	variance := max(t.early.variance, t.late.variance/float64(t.count/earlyIterations)) + t.late.variance/earlyIterations
	return t.late.mean-t.early.mean > deviations*math.Sqrt(variance/earlyIterations)+negligibleRise*math.Abs(t.early.mean)
}

func (t *trend) findings(returnsStart bool) []finding.Finding {
	if !t.worse() {
		return nil
	}
	outcome := ""
	if returnsStart {
		outcome = ", so x is its start"
	}
	return []finding.Finding{{Kind: finding.Worse, Message: fmt.Sprintf("the run ended worse than it began%s: f's mean rose from about %.4g to %.4g; "+
		"the estimates may be biased or the steps too long, so remove any overrides, check the other findings, or use a Monitor", outcome, t.early.mean, t.late.mean)}}
}

func (t *trend) persist(s *checkpoint.State) {
	checkpoint.Count(s, "trend/count", &t.count)
	s.Number("trend/early_mean", &t.early.mean)
	s.Number("trend/early_variance", &t.early.variance)
	s.Number("trend/late_mean", &t.late.mean)
	s.Number("trend/late_variance", &t.late.variance)
}
