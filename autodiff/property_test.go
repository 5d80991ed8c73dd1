package autodiff_test

import (
	"fmt"
	"testing"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/internal/testcases"
)

func TestRandomGraphsAgreeWithFiniteDifferences(t *testing.T) {
	for seed := range uint64(300) {
		raw := seed%2 == 1
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			problem, source := testcases.Random(seed, raw)
			if _, err := autodiff.CheckGradients(problem, source, autodiff.CheckOptions{Seed: seed}); err != nil {
				t.Error(err)
			}
		})
	}
}
