package losses_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

func TestKinkedLosses(t *testing.T) {
	square := data([]int{2, 2}, 3, 4, 0, 1)
	for name, c := range map[string]struct {
		loss               func(p, t node) node
		prediction, target model.Tensor
		value              float64
		gradient           []float64
	}{
		"hinge":           {with(losses.Hinge), list(2, 0.5, 0.5, -0.5), list(1, 1, 0, -1), 2.5 / 4, []float64{0, -0.25, 0.25, 0.25}},
		"pinball":         {func(p, t node) node { return losses.Pinball(p, t, 0.9) }, list(0, 3), list(2, 2), 1.9 / 2, []float64{-0.45, 0.05}},
		"groups":          {func(p, _ node) node { return losses.GroupL1(p, losses.Weights(ops.Constant([]float64{1, 2}))) }, square, list(0), 7, []float64{0.6, 0.8, 0, 2}},
		"total variation": {func(p, _ node) node { return losses.TotalVariation(p) }, square, list(0), 8, []float64{0, 2, -2, 0}},
	} {
		value, gradient, err := run(autodiff.Compiled, c.loss, c.prediction, c.target)
		if err != nil || math.Abs(value-c.value) > 1e-12 || !floats.EqualApprox(gradient, c.gradient, 1e-12) {
			t.Errorf("%s: got %v and %v, %v", name, value, gradient, err)
		}
	}
	for want, loss := range map[string]func(p, t node) node{
		"between 0 and 1":      func(p, t node) node { return losses.Pinball(p, t, 90) },
		"a row for each group": func(p, _ node) node { return losses.GroupL1(p) },
		"no two neighbours":    func(p, _ node) node { return losses.TotalVariation(p) },
	} {
		if _, _, err := run(autodiff.Compiled, loss, list(1), list(1)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
