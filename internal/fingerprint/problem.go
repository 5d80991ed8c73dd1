package fingerprint

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/model"
)

// Problem knows a model and its data by numbers that they give, however they are written.
type Problem struct {
	// fixed holds the traits that do not depend on a run's answer.
	fixed  model.Values
	e      *program.Evaluator
	drawer *draw.Drawer
}

// traits are compared in this order. A tolerance is relative, and leaves room for another processor's rounding.
var traits = []struct {
	name, words string
	tolerance   float64
}{
	{"shapes", "other variables or another shape of data", 0},
	{"rows", "other data", 0},
	{"draws", "other data", 1e-10},
	{"sets", "another model", 1e-8},
	{"model/small", "another model", 1e-8},
	{"model/large", "another model", 1e-4}, // Large arguments magnify rounding.
	{"model/answer", "another model", 1e-8},
}

// NewProblem draws from the source, and evaluates the model at points of many sizes.
func NewProblem(ctx context.Context, m *program.Model, source model.Source) (*Problem, error) {
	const copies = 5 // The point, its gradient, what the queries hold, and a stored answer.
	err := memory.Check(copies*memory.Number*float64(m.X.Size+m.Y.Size), func() (string, string) {
		return "the model's fingerprint", "use smaller shapes"
	})
	if err != nil {
		return nil, err
	}
	e := m.OnCompiled().NewEvaluator()
	p := &Problem{e: e, drawer: draw.NewDrawer(source, m.Signature, m.Xi.View(e.Xi), m.Eta.View(e.Eta))}
	rows := New()
	draws, err := p.draws(ctx)
	if err = cmp.Or(err, rows.Rows(source)); err != nil {
		return nil, err
	}
	p.fixed = model.Values{vector("shapes", Text(shapes(m))), vector("rows", Text(rows.Sum())), table("draws", draws), table("sets", p.sets()),
		table("model/small", p.scaled(0.1)), table("model/large", p.scaled(1, 10, 100, 1000))}
	return p, nil
}

// At returns the whole fingerprint, for a run whose answer is x. y is from [Problem.Respond], or nil for y's start.
func (p *Problem) At(x model.Values, y []float64) model.Values {
	return append(slices.Clip(p.fixed), table("model/answer", p.around(x, y)))
}

// Differs says in words how a stored fingerprint differs from today's, or returns "".
func Differs(stored, now model.Values) string {
	for _, trait := range traits {
		t := now[slices.IndexFunc(now, func(t model.Tensor) bool { return t.Name == trait.name })]
		if !rowsAgree(stored.Get(t.Name), t.Data, t.Shape[len(t.Shape)-1], trait.tolerance) {
			return trait.words
		}
	}
	return ""
}

// Digests gives a digest and words for each trait, for processes that run one build.
func (p *Problem) Digests(each func(words, digest string)) {
	for i, t := range p.fixed {
		each(traits[i].words, Of(model.Values{t}))
	}
}

// rowsAgree passes over numbers that are not finite, since a later compiler may avoid an overflow.
func rowsAgree(a, b []float64, width int, tolerance float64) bool {
	const noise = 1e-4 // A number that should be 0 is rounded on the scale of the largest in its row.
	finite := func(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
	for first := 0; first < len(b) && len(a) == len(b); first += width {
		row, largest := b[first:first+width], 0.0
		for _, v := range row {
			if finite(v) {
				largest = max(largest, math.Abs(v))
			}
		}
		for i, v := range row {
			if was := a[first+i]; finite(v) && finite(was) && math.Abs(v-was) > tolerance*(math.Abs(v)+noise*largest) {
				return false
			}
		}
	}
	return len(a) == len(b)
}

func shapes(m *program.Model) string {
	d := New()
	for _, l := range []layout.Layout{m.X, m.Y, m.Eta, m.Xi} {
		d.Add(l.Role)
		for _, field := range l.Fields {
			d.Add(field.Name, []int(field.Shape))
		}
	}
	for _, c := range m.Constraints {
		d.Add(c.Equality, c.Shape.Size())
	}
	for _, r := range m.Requirements {
		d.Add(r.Name, r.OnAverage, r.Shape.Size())
	}
	return d.Sum()
}

// draws has a row for each tensor of ξ and η. In 16,384 draws, an event of chance 1/1000 is missed once in 10⁷.
// Large samples get fewer draws, for as many numbers.
func (p *Problem) draws(ctx context.Context) ([][]float64, error) {
	const fewest, most, numbers = 32, 1 << 14, 1 << 21
	m := p.e.Model
	values := slices.Concat(m.Xi.View(p.e.Xi), m.Eta.View(p.e.Eta))
	sums := make([]float64, len(values))
	for i := range min(max(numbers/max(m.Xi.Size+m.Eta.Size, 1), fewest), most) {
		if err := cmp.Or(ctx.Err(), p.draw(i)); err != nil {
			return nil, err
		}
		for j, t := range values {
			sums[j] += weight(i) * Summary(t.Data)
		}
	}
	return slices.Collect(slices.Chunk(sums, 1)), nil
}

func (p *Problem) draw(i int) error {
	p.drawer.Seek(0, draw.ForFingerprint, 0, i)
	return p.drawer.Probe()
}

// Rows adds every row of a source that is finite.
func (d Digest) Rows(source model.Source) error {
	finite, ok := source.(model.Finite)
	if !ok {
		return nil
	}
	err := protect.Call(func() error {
		weights := finite.Weights()
		d.numbers(weights, looseBits)
		for i := range weights {
			xi, eta, err := finite.Context(i)
			if err != nil {
				return err
			}
			d.Loosely(slices.Concat(xi, eta))
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("the source failed: %w", err)
	}
	return nil
}

// Summary is a weighted sum that depends on each number's size, sign and place. Its terms are all positive, so none cancel.
func Summary(data []float64) (sum float64) {
	const tilt = 0.25
	for i, v := range data {
		sum += weight(i) * (math.Abs(v) + tilt*v)
	}
	return sum
}

// weight spreads the indices over 1 to 2, by the golden ratio.
func weight(i int) float64 { return 1 + float64(uint32(i)*0x9e3779b9)/(1<<32) }

func vector(name string, data []float64) model.Tensor {
	return model.Tensor{Name: name, Shape: []int{len(data)}, Data: data}
}

func table(name string, rows [][]float64) model.Tensor {
	data := slices.Concat(rows...)
	return model.Tensor{Name: name, Shape: []int{len(rows), len(data) / max(len(rows), 1)}, Data: data}
}
