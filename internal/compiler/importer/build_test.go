package importer_test

import (
	"sync"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/importer"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/ops"
)

func TestAFunctionMayCallTheLibrary(t *testing.T) {
	for name, run := range map[string]func(call func()){
		"directly": func(call func()) { call() },
		"on a goroutine": func(call func()) {
			var group sync.WaitGroup
			group.Go(call)
			group.Wait()
		},
	} {
		root, err := imported(nil, func(a node) node {
			var square float64
			run(func() {
				if inner, err := imported(nil, ops.Square); err == nil {
					square = importer.Evaluate(inner, []float64{3})[0]
				}
			})
			return ops.Scale(square, a)
		})
		if err != nil {
			t.Fatal(err)
		}
		near(t, name, importer.Evaluate(root, []float64{2}), []float64{18}, 0)
	}
}

func TestAFunctionThatImportsItselfIsAnError(t *testing.T) {
	var f func(a node) node
	f = func(a node) node {
		if _, err := imported(nil, f); err != nil {
			panic(err)
		}
		return a
	}
	_, err := imported(nil, f)
	refused(t, err, "without end")
}

// The race detector checks gorgonia's globals here.
func TestBuildsThatOverlapDoNotDisturbEachOther(t *testing.T) {
	var started, done sync.WaitGroup
	started.Add(2)
	for range 2 {
		done.Go(func() {
			err := importer.Build(func() error {
				started.Done()
				started.Wait()
				return importer.HashSharedConstants()
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	done.Wait()
	a := gorgonia.NewScalar(gorgonia.NewGraph(), gorgonia.Float64)
	if raw(gorgonia.Neg(raw(gorgonia.Neg(a)))) != a {
		t.Error("gorgonia's stabilisation was left off")
	}
}

func TestTheSelfCheckNoticesAnOpThatChangedItsMeaning(t *testing.T) {
	importer.Elementwise["-"] = prim.Add
	defer func() { importer.Elementwise["-"] = prim.Sub }()
	refused(t, importer.Build(importer.SelfCheck), "was read as")
}
