package importer_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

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

// The race detector checks gorgonia's globals here too.
func TestSlowBuildsKeepTheirTurn(t *testing.T) {
	var group sync.WaitGroup
	var running atomic.Int32
	for range 3 {
		group.Go(func() {
			err := importer.Build(func() error {
				defer running.Add(-1)
				if running.Add(1) > 1 {
					return errors.New("two builds overlap")
				}
				time.Sleep(50 * time.Millisecond)
				_, err := gorgonia.Rectify(gorgonia.NewScalar(gorgonia.NewGraph(), gorgonia.Float64))
				return err
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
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
