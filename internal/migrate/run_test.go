package migrate_test

import (
	"testing"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/migrate"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

// The digests in this file were computed by the first release, and users' files
// hold their like. If one changes, mend the code: never the digest.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestFormat1OfSettings(t *testing.T) {
	for _, c := range []struct {
		digest string
		value  any
	}{
		{"2fad7930262fff9edc09a9a05a816fae", nil},
		{"2d196497430891732d0385e4395d3559", 8},
		{"eb257e838ee08fc930a517780b3d4ece", solvers.Auto{}},
		{"7a48d2f7bae6d8ba395ebed0f64a10ef", solvers.Auto{Lambda: 2, Steps: 8, Symmetric: true, OneSided: true, LastIterate: true}},
		{"65b98071f12fb4efc187cd44d6cc499c", solvers.Penalty{}},
		{"65b98071f12fb4efc187cd44d6cc499c", &solvers.Penalty{}},
		{"ddd83ec4cab3528665160cc484fddddd", solvers.Penalty{Lambda0: 2, Symmetric: true}},
		{"201f3fd335a9bb429d3bb9f9755dd732", solvers.RTMLMC{}},
		{"4b58a61cb76cc4541a2924f20e88c1d1", solvers.RTMLMC{Lambda0: 2, Symmetric: true, MaxLevel: 5, Threshold: 3, Damping: 0.5}},
		{"452ac69514492119f23c42e1929c493d", solvers.Hessian{}},
		{"c8a66a251452703079df043804a50202", solvers.Hessian{Epochs: 5, DoubleLoop: true, Terms: 3, HessianStep: 0.2}},
		{"bcabb59a29c6619b7bcf0bf5158fe6ad", solvers.StocBiO{}},
		{"84b6571612aa3bd14ec4a78141bc53df", solvers.StocBiO{Steps: 5, Terms: 3, HessianStep: 0.2}},
		{"b1974be40f5014bdf62de6cae88e307a", solvers.Reduction{Basis: solvers.Chebyshev{Degree: 3, Low: -2, High: 2}, Steps: 5, Terms: 3, HessianStep: 0.2}},
		{"3670ce1c4a29193f38c4e50bbb68d308", solvers.Reduction{Basis: solvers.Monomial{Degree: 3, Low: -2, High: 2}}},
		{"58a1ec559d4464a2652b781085292fec", solvers.Reduction{Basis: solvers.Fourier{Degree: 3, Low: -2, High: 2}}},
		{"9ab7416a8b2be4c1ed6cbc1ebba61596", solvers.Reduction{Basis: solvers.OneHot{Name: "id", Count: 7}}},
		{"1b9ed7865c998a1cce1acb08d4fa62a5", solvers.Constant(0.1)},
		{"83d3ab0d871dd338576d18dded82c9fe", solvers.Harmonic(2, 10)},
		{"428f6f17d8fc265328bc780bbed5884c", solvers.InverseSqrt(0.5)},
		{"43b363db1ac8c04caae4f53d0d8d576f", solvers.Polynomial(0.5, 2, 0.75)},
		{"5803e6afe1b992f812e2306c675af36f", solvers.Cosine(0.5, 0.01, 100)},
		{"a59f6a7308a08f52c520b1c56edc654f", solvers.Halving(0.5)},
		{"078e9188b2e7bc69e73ff8b9d60af78a", solvers.Settings{}},
		{"bf0b38a08103f307b93430a61e547361", solvers.Settings{Method: solvers.Penalty{}, Iterations: 9, InnerSteps: 99, Time: 1e9, OuterStep: solvers.Constant(0.1),
			InnerStep: solvers.Constant(0.2), Optimiser: solvers.Adam{}, Clip: 2, Contexts: 4, Workers: 1, Seed: 3, Engine: autodiff.Tape}},
	} {
		if got := migrate.Settings(c.value); got != c.digest {
			t.Errorf("%T%+[1]v has the digest %s, want %s", c.value, got, c.digest)
		}
	}
}

func TestFormat1OfProblems(t *testing.T) {
	columns := model.Values{{Name: "features", Shape: []int{3, 2}, Data: []float64{1, 2, 0.5, -1, 0, 3}}, datasets.Vector("labels", []int{0, 1, 1})}
	table := must(datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{{Columns: columns, Batch: 2}, {Columns: columns, Prefix: "val_"}}}))
	boxed := testcases.Shrinkage()
	boxed.X[0].Within, boxed.Y[0].Within = model.Box(-1, 1), model.Box(0, 2)
	for name, c := range map[string]struct {
		problem model.Problem
		source  model.Source
		want    [2]string
	}{
		"a simulator, with sets": {boxed, testcases.PlainShrinkage.Source(),
			[2]string{"897ae13c5ec76d46abba496fd023daf9", "b1f809c712a3110a759fcf8408ab085f"}},
		"a table": {testcases.Meta(2, 2), table,
			[2]string{"f6fdd1fdf3bd0e1403b1547e664e9d4c", "6de5b028e3b5005d67c6c08ccfc733c7"}},
	} {
		m := must(program.NewModel(c.problem, c.source.Schema(), program.Options{}))
		if data, formulas := migrate.Problem(m, c.source); [2]string{data, formulas} != c.want {
			t.Errorf("%s: its data and model have the digests %s and %s, want %v", name, data, formulas, c.want)
		}
	}
}
