package importer_test

import (
	"fmt"
	"testing"

	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/ops"
)

// BenchmarkDepth shows whether the time for each layer grows with the depth.
func BenchmarkDepth(b *testing.B) {
	for _, layers := range []struct {
		name  string
		layer func(h, a node) node
	}{
		{"dense", func(h, a node) node { return ops.Tanh(ops.Add(ops.MatMul(h, a), a)) }},
		{"rewritten", func(h, a node) node {
			weighted := ops.Mul(h, ops.Exp(a))
			return ops.Div(weighted, ops.Sum(weighted, 0))
		}},
	} {
		for _, depth := range []int{10, 100, 1000} {
			b.Run(fmt.Sprint(layers.name, "/", depth), func(b *testing.B) {
				for b.Loop() {
					if _, err := imported(prim.Shape{4, 4}, func(a node) node {
						h := a
						for range depth {
							h = layers.layer(h, a)
						}
						return h
					}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
