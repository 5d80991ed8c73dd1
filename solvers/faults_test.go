package solvers_test

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/csbo/csbo/internal/testcases"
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
