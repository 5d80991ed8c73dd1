package importer_test

import (
	"math"
	"testing"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/internal/compiler/importer"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/ops"
)

func TestOurNodesAreNeverMerged(t *testing.T) {
	for name, c := range map[string]struct {
		f        func(a node) node
		at, want float64
	}{
		"sums whose hashes would collide": {func(a node) node {
			return ops.Sub(ops.Tanh(ops.Add(a, ops.Scalar(21912))), ops.Tanh(ops.Add(a, ops.Scalar(12477))))
		}, -12477, 1},
		"constants whose hashes collide": {func(a node) node {
			return ops.Sub(ops.Mul(a, ops.Scalar(21.935546875)), ops.Mul(a, ops.Scalar(18.7451171875)))
		}, 1, 3.1904296875},
		"constants with one name": {func(a node) node {
			return ops.Mul(ops.Mul(a, gorgonia.NewConstant(2.0, gorgonia.WithName("c"))), gorgonia.NewConstant(3.0, gorgonia.WithName("c")))
		}, 1, 6},
	} {
		root, err := imported(nil, c.f)
		if err != nil {
			t.Fatal(err)
		}
		near(t, name, importer.Evaluate(root, []float64{c.at}), []float64{c.want}, 0)
	}
}

// FNV-1a multiplies by a prime p after each byte, so two keys of three bytes
// collide only if d₀p² + d₁p + d₂ = 0 for differences d between −255 and 255.
func TestNodeNumbersHaveDifferentHashes(t *testing.T) {
	const p = 16777619
	for d0 := int32(-255); d0 <= 255; d0++ {
		for d1 := int32(-255); d1 <= 255; d1++ {
			if d2 := (d0*p + d1) * p; -255 <= d2 && d2 <= 255 && (d0 != 0 || d1 != 0) {
				t.Fatalf("differences %d, %d and %d collide", d0, d1, -d2)
			}
		}
	}
}

// collision finds two pairs of nodes whose sums, by gorgonia.Add, have one hash.
func collision(t *testing.T, nodes []node) (first, second [2]int) {
	add, seen := raw(gorgonia.Add(nodes[0], nodes[0])), map[uint32][2]int{}
	for i := range nodes {
		for j := range nodes {
			sum := new(gorgonia.Node)
			gorgonia.WithType(add.Type())(sum)
			gorgonia.WithOp(add.Op())(sum)
			gorgonia.WithChildren(gorgonia.Nodes{nodes[i], nodes[j]})(sum)
			if pair, ok := seen[sum.Hashcode()]; ok {
				return pair, [2]int{i, j}
			}
			seen[sum.Hashcode()] = [2]int{i, j}
		}
	}
	t.Fatal("no hashes collide")
	return first, second
}

func TestACollisionOfGorgoniasNodesIsUndone(t *testing.T) {
	var p, q [2]int
	builds, merged := 0, 0
	root, err := imported(nil, func(a node) node {
		roots := make([]node, 600)
		for i := range roots {
			roots[i] = ops.Scale(math.Sqrt(float64(i)), a)
		}
		if builds++; builds == 1 {
			p, q = collision(t, roots)
		}
		first, second := raw(gorgonia.Add(roots[p[0]], roots[p[1]])), raw(gorgonia.Add(roots[q[0]], roots[q[1]]))
		if first == second {
			merged++
		}
		return ops.Sub(first, second)
	})
	if err != nil || merged != 1 {
		t.Fatalf("%d builds merged the sums; error %v", merged, err)
	}
	sum := func(pair [2]int) float64 { return math.Sqrt(float64(pair[0])) + math.Sqrt(float64(pair[1])) }
	near(t, "the difference", importer.Evaluate(root, []float64{1}), []float64{sum(p) - sum(q)}, 0)
}

func convolve(image node, stride, dilation int) node {
	filter := ops.Add(ops.Constant([]float64{0, 0, 0, 1}, 1, 1, 2, 2), ops.Scale(0, ops.Sum(image)))
	return raw(gorgonia.Conv2d(image, filter, tensor.Shape{2, 2}, []int{0, 0}, []int{stride, stride}, []int{dilation, dilation}))
}

func TestMergesThatEveryBuildRepeatsAreRefused(t *testing.T) {
	for want, f := range map[string]func(a node) node{
		"two constants collide": func(a node) node {
			return ops.Sub(raw(gorgonia.Mul(a, ops.Scalar(21.935546875))), raw(gorgonia.Mul(a, ops.Scalar(18.7451171875))))
		},
		"second dilation": func(a node) node { return ops.Sub(convolve(a, 3, 2), convolve(a, 3, 1)) },
		"second axis":     func(a node) node { return ops.Sub(raw(gorgonia.Sparsemax(a, 2)), raw(gorgonia.Sparsemax(a, 3))) },
	} {
		_, err := imported(prim.Shape{1, 1, 6, 6}, f)
		refused(t, err, want)
	}
}

func TestHarmlessMergesAreAccepted(t *testing.T) {
	image := make([]float64, 36)
	for i := range image {
		image[i] = float64(i)
	}
	for name, c := range map[string]struct {
		f    func(a node) node
		want float64
	}{
		"one product twice": {func(a node) node {
			return ops.Add(raw(gorgonia.Mul(a, ops.Scalar(2))), raw(gorgonia.Mul(a, ops.Scalar(2))), raw(gorgonia.Mul(a, ops.Scalar(3))))
		}, 7 * 630},
		"two convolutions of one image": {func(a node) node { return ops.Sub(convolve(a, 1, 2), convolve(a, 1, 2)) }, 0},
		"two dilations, by the remedy":  {func(a node) node { return ops.Sub(convolve(a, 3, 2), convolve(ops.Scale(1, a), 3, 1)) }, 4 * 7},
	} {
		root, err := imported(prim.Shape{1, 1, 6, 6}, func(a node) node { return ops.Sum(c.f(a)) })
		if err != nil {
			t.Fatal(err)
		}
		near(t, name, importer.Evaluate(root, image), []float64{c.want}, 0)
	}
}
