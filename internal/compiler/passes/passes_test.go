package passes

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

func input(slot string, shape ...int) *ir.Node { return ir.NewInput(slot, shape, ir.Inner, false) }

func programOf(nodes ...*ir.Node) ir.Program {
	var entry ir.Entry
	for _, n := range nodes {
		entry.Outputs = append(entry.Outputs, ir.Output{Slot: "out", Node: n})
	}
	return ir.Program{entry}
}

// wantListing compares the lines of the program's one entry, joined by semicolons.
func wantListing(t *testing.T, p ir.Program, want string) {
	t.Helper()
	if err := p.Verify(); err != nil {
		t.Error(err)
	}
	_, listing, _ := strings.Cut(p.String(), "\n:\n  ")
	if got := strings.ReplaceAll(strings.TrimSpace(listing), "\n  ", "; "); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func count(p ir.Program, kind prim.Kind) int {
	return len(slices.DeleteFunc(ir.Sort(p.Roots()...), func(n *ir.Node) bool { return !n.Is(kind) }))
}

var halving = prim.Span{Size: 2, Stride: 2, Dilation: 1}

func TestSimplify(t *testing.T) {
	a, row, images := input("a", 2, 3), input("row", 3), input("images", 1, 1, 2, 2)
	for want, n := range map[string]*ir.Node{
		"out ← 6":                        build.Scale(2, build.Scalar(3)),
		"out ← a":                        build.Do(prim.Neg, build.Scale(1, build.Do(prim.Neg, build.Transpose(build.Transpose(a, 1, 0), 1, 0)))),
		"t0 (2,3) = square(a); out ← t0": build.Do(prim.Pow, a, build.Scalar(2)),

		"t0 (3) = exp(row); t1 (2,3) = broadcast[dims (2,3)](t0); out ← t1": build.Do(prim.Exp, build.Broadcast(row, a.Shape)),
		"t0 (3,2,4) = broadcast[dims (3,2,4)](row); out ← t0":               build.Reshape(build.Broadcast(build.Reshape(row, prim.Shape{3, 1}), prim.Shape{3, 8}), prim.Shape{3, 2, 4}),
		"t0 (2,3) = broadcast[dims (2,3)](row); out ← t0":                   build.Reshape(build.Broadcast(row, a.Shape), prim.Shape{3, 2}),
		"t0 (3,3) = matmul[transa true, transb false](a, a); out ← t0":      build.Product(build.Transpose(a, 1, 0), false, a, false),
	} {
		wantListing(t, simplify(programOf(n)), want)
	}
	pooled := build.MaxPool(build.Do(prim.ReLU, images), prim.Window{Rows: halving, Cols: halving})
	if n := simplify(programOf(pooled)).Roots()[0]; !n.Is(prim.ReLU) || n.Args[0].Args[0] != images {
		t.Errorf("ReLU does not follow the pooling in\n%v", programOf(n))
	}
}

func TestConstantPowersBecomeProducts(t *testing.T) {
	a, at := input("a", 8), []float64{0, math.Copysign(0, -1), 0.3, -1.7, 5e3, 1e200, math.Inf(1), math.NaN()}
	for exponent := -17.0; exponent <= 17; exponent += 0.25 {
		p := expand(programOf(build.Do(prim.Pow, a, build.Scalar(exponent))))
		if left, want := count(p, prim.Pow) > 0, math.Abs(exponent) == 17 || math.Mod(exponent, 0.5) != 0; left != want {
			t.Errorf("the power %v is computed as\n%v", exponent, p)
		}
		got, err := ir.Evaluate(p.Roots()[0], func(*ir.Node) []float64 { return at })
		if err != nil {
			t.Fatal(err)
		}
		for i, base := range at {
			want := math.Pow(base, exponent)
			if got[i] != want && !(math.Abs(got[i]/want-1) < 1e-13) && (!math.IsNaN(got[i]) || !math.IsNaN(want)) { // math.Pow loses two digits of 1e200^1.5
				t.Errorf("%v^%v = %v, want %v", base, exponent, got[i], want)
			}
		}
	}
}

func TestShareCommonMergesOnlyEquals(t *testing.T) {
	a := input("a", 2, 2)
	custom := func() *ir.Node { return build.Apply(prim.Op{Kind: prim.Custom, Function: prim.NewFunction("f")}, a) }
	for _, c := range []struct {
		first, second *ir.Node
		same          bool
	}{
		{build.Scale(2, a), build.Scale(2, a), true},
		{build.Scale(2, a), build.Scale(3, a), false},
		{build.Scale(2, a), build.Scale(2, input("a", 2, 2)), false},
		{build.Along(prim.Softmax, 0, a), build.Along(prim.Softmax, 1, a), false},
		{custom(), custom(), false},
	} {
		p := shareCommon(programOf(c.first, c.second))
		if roots := p.Roots(); (roots[0] == roots[1]) != c.same {
			t.Errorf("merged is %t in\n%v", !c.same, p)
		}
	}
}

func TestLayoutPutsTheLongAxisLast(t *testing.T) {
	for _, matrices := range []int{1, 2 * mostTrials} {
		for shape, want := range map[[2]int]bool{{512, 3}: true, {3, 512}: false} {
			step := ir.Entry{Update: true}
			for i := range matrices {
				w, rows := input(string(rune('a'+i)), shape[:]...), input("rows", 1, shape[0])
				w.Group = w.Slot
				gradient := build.Product(rows, true, build.Product(rows, false, w, false), false)
				step.Outputs = append(step.Outputs, ir.Output{Slot: w.Slot, Group: w.Group, Node: build.Do(prim.Sub, w, gradient)})
			}
			for _, n := range ir.Sort(chooseLayouts(ir.Program{step}).Roots()...) {
				if n.Group != "" && n.Transposed != want {
					t.Errorf("one of %d matrices of shape %v has Transposed %t", matrices, shape, n.Transposed)
				}
			}
		}
	}
}

func TestOrient(t *testing.T) {
	a, b, weights := input("a", 6, 64), input("b", 6, 64), ir.NewInput("w", prim.Shape{32, 64}, ir.Fixed, false)
	packed := orientProducts(programOf(build.Product(a, false, weights, true))).Roots()[0]
	if packed.Op.TransB || !packed.Args[1].Is(prim.Transpose) || packed.Args[1].Stage != ir.Fixed {
		t.Errorf("the weights are not packed once in\n%v", programOf(packed))
	}
	wantListing(t, orientProducts(programOf(build.Along(prim.Sum, 0, a))), "t0 (1,64) = matmul[transa false, transb false](constant, a); out ← t0")
	wantListing(t, orientProducts(programOf(build.Along(prim.Sum, 1, build.Do(prim.Mul, a, b)))), "t0 (6,1,1) = matmul[transa false, transb true](a, b); out ← t0")
}

func TestFuse(t *testing.T) {
	a, b, c := input("a", 4, 4), input("b", 4, 4), input("c", 4, 4)
	difference := build.Scale(3, build.Do(prim.Sub, a, b))
	for want, n := range map[string]*ir.Node{
		"t0 (4,4) = c + a·b; out ← t0":                   build.Do(prim.Add, build.Do(prim.Mul, a, b), c),
		"t0 (4,4) = a @ b + 2·c; out ← t0":               build.Do(prim.Add, build.Product(a, false, b, false), build.Scale(2, c)),
		"t0 (4,4) = -1·b + a; t1 (4,4) = 3·t0; out ← t1": difference, // multiplied out, a small difference would be lost
	} {
		wantListing(t, fuse(programOf(n)), want)
	}
	update := programOf(difference)
	update[0].Update = true
	wantListing(t, fuse(update), "t0 (4,4) = -3·b + 3·a; out ← t0")
}

func TestSparseUpdatesTouchOnlyTheirRows(t *testing.T) {
	rows, i, j := input("rows", 2, 4), input("i", 2), input("j", 2)
	scatter := func(length int, indices *ir.Node) *ir.Node {
		return build.Apply(prim.Op{Kind: prim.Scatter, Length: length}, rows, indices)
	}
	y, large := input("y", 200, 4), scatter(200, i)
	for want, n := range map[string]*ir.Node{
		"t0 (2,4) = mul(rows, -1); t1 (200,4) = scatteradd[axis 0](y, t0, i); out ← t1":   build.Do(prim.Sub, y, large),
		"t0 (200,4) = scatteradd[axis 0](0, rows, i, rows, j); out ← t0":                  build.Do(prim.Add, large, scatter(200, j)),
		"t0 (2,4) = add(rows, rows); t1 (200,4) = scatteradd[axis 0](0, t0, i); out ← t1": build.Do(prim.Add, large, large),
		"t0 (200,4) = scatteradd[axis 0](0, rows, i); t1 (200,4) = div(y, t0); out ← t1":  build.Do(prim.Div, y, large),
		"t0 (4,4) = scatter[axis 0, length 4](rows, i); t1 (4,4) = neg(t0); out ← t1":     build.Do(prim.Neg, scatter(4, i)),

		"t0 (2,4) = gather[axis 0](y, i); t1 (2,4) = mul(rows, t0); t2 (200,4) = scatteradd[axis 0](0, t1, i); out ← t2": build.Do(prim.Mul, y, large),
	} {
		wantListing(t, keepSparse(programOf(n)), want)
	}
}

func TestOnlyElementwiseOpsViewALongSlice(t *testing.T) {
	a := input("a", 3, 20)
	for want, n := range map[string]*ir.Node{
		"t0 (3,8) = view slice[axis 1, start 2, step 1, length 8](a); t1 (3,8) = exp(t0); out ← t1":    build.Do(prim.Exp, build.Slice(a, 1, 2, 8)),
		"t0 (3,2) = slice[axis 1, start 2, step 1, length 2](a); t1 (3,2) = exp(t0); out ← t1":         build.Do(prim.Exp, build.Slice(a, 1, 2, 2)),
		"t0 (3,8) = slice[axis 1, start 2, step 1, length 8](a); t1 (3,1) = max[axis 1](t0); out ← t1": build.Along(prim.Max, 1, build.Slice(a, 1, 2, 8)),
	} {
		wantListing(t, viewSlices(programOf(n)), want)
	}
}

func TestStackReadsSharedWeightsOnce(t *testing.T) {
	for size, want := range map[int]int{64: 1, 2: 2} { // small weights do not repay the copying
		w := input("w", size, size)
		layer := func(slot string) *ir.Node {
			return build.Do(prim.Tanh, build.Product(input(slot, 1, size), false, w, false))
		}
		if p := stack(programOf(layer("y"), layer("z"))); count(p, prim.MatMul) != want || count(p, prim.Tanh) != want || p.Verify() != nil {
			t.Errorf("want %d of each op in\n%v", want, p)
		}
	}
}

func TestSplitFollowsTheImagesOfALargeBatch(t *testing.T) {
	for images, parts := range map[int]int{2: 1, 12: 6, 11: 11} {
		filters := input("filters", 16, 1, 2, 2)
		features := build.Do(prim.Tanh, build.Convolve(input("images", images, 1, 64, 64), filters, prim.Window{Rows: halving, Cols: halving}))
		centred := build.Do(prim.Sub, features, build.Along(prim.Sum, 0, build.Along(prim.Sum, 3, features)))
		p := split(programOf(build.Do(prim.Exp, build.Slice(centred, 0, 0, 1))))
		if count(p, prim.Conv) != parts || count(p, prim.Sub) != parts || count(p, prim.Sum) != parts+1 || count(p, prim.Exp) != 1 || p.Verify() != nil {
			t.Errorf("want %d parts in\n%v", parts, p)
		}
	}
}

func TestSeparateSlicesShareOneConcat(t *testing.T) {
	at := func(start int, part *ir.Node) *ir.Node {
		return build.Apply(prim.Op{Kind: prim.Unslice, Axis: 1, Start: start, Step: 1, Length: 6}, part)
	}
	a, b, sum := input("a", 2, 2), input("b", 2, 1), input("whole", 2, 6)
	for _, term := range []*ir.Node{at(4, b), at(0, a), at(1, a), at(2, b)} {
		sum = build.Do(prim.Add, term, sum)
	}
	joined := concatSlices(programOf(sum))
	if count(joined, prim.Concat) != 1 || count(joined, prim.Unslice) != 1 {
		t.Errorf("only the overlapping part should be padded in\n%v", joined)
	}
	numbers := func(n *ir.Node) []float64 { return []float64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}[:n.Size()] }
	want, _ := ir.Evaluate(sum, numbers)
	if got, err := ir.Evaluate(joined.Roots()[0], numbers); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
}
