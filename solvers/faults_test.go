package solvers_test

import (
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

func TestASecondRunOnACheckpointIsRefused(t *testing.T) {
	second := newJob(filepath.Join(t.TempDir(), "run.npz"))
	first := second
	first.Callback = func(solvers.Progress) error {
		if _, err := second.run(t.Context()); err == nil || !strings.Contains(err.Error(), "in use by another run") {
			t.Errorf("beside the first run: got %v", err)
		}
		return nil
	}
	if want, got := must(first.run(t.Context())), must(second.run(t.Context())); !reflect.DeepEqual(got.X, want.X) {
		t.Error("once the first run has ended, the second does not go on from it")
	}
}

func TestDiagnoseTakesAPointerToAMethodAsTheMethod(t *testing.T) {
	diagnose := func(method solvers.Method) []solvers.Finding {
		settings := solvers.Settings{Method: method, Iterations: 3, InnerStep: solvers.Constant(1e-4)}
		return must(solvers.Diagnose(t.Context(), testcases.Shrinkage(), testcases.PlainShrinkage.Source(), settings)).Findings
	}
	want := diagnose(solvers.Penalty{})
	if got := diagnose(&solvers.Penalty{}); len(want) != 1 || want[0].Kind != solvers.LowerUnsolved || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v for the pointer, and %v for the value", got, want)
	}
}

// BenchmarkCancelDuringSetUp reports the longest that a cancel waits, when it comes at times from 0 to 2 s into a run with a million elements in y.
func BenchmarkCancelDuringSetUp(b *testing.B) {
	for _, method := range []solvers.Method{solvers.Auto{}, sampled, solvers.Penalty{}, solvers.Hessian{}} {
		b.Run(fmt.Sprintf("%T%v", method, method == sampled), func(b *testing.B) {
			problem := scalars(1, halfSquareOfY, func(x, y node) node { return ops.Add(losses.Proximal(y, x), ops.Sum(ops.Tanh(y))) }, 1_000_000)
			var longest time.Duration
			for b.Loop() {
				for after := time.Millisecond; after < 2*time.Second; after *= 2 {
					ctx, cancel := context.WithTimeout(b.Context(), after)
					deadline, _ := ctx.Deadline()
					_, _ = solvers.Minimize(ctx, problem, nil, solvers.Settings{Method: method, Iterations: 1000})
					longest = max(longest, time.Since(deadline))
					cancel()
				}
			}
			b.ReportMetric(longest.Seconds(), "s-late")
		})
	}
}
