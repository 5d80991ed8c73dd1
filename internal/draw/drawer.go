package draw

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/model"
)

// Drawer draws one context and its samples from one stream, and checks every draw.
type Drawer struct {
	Stream
	source  model.Source
	sampler model.Sampler
	xi, eta target
	trusted bool
	table   table
}

// trusted is a sampler of the library's own, whose numbers were checked when it was made.
type trusted interface{ AlwaysFinite() }

// target is memory that a source fills.
type target struct {
	layout layout.Layout
	// lent is what the source sees, and own is where the numbers must end up.
	lent, own model.Values
}

// NewDrawer draws into xi and eta, which follow the signature.
func NewDrawer(source model.Source, s layout.Signature, xi, eta model.Values) *Drawer {
	return &Drawer{source: source, xi: newTarget(s.Xi, xi), eta: newTarget(s.Eta, eta)}
}

// newTarget lends values, which follow the layout, to sources.
func newTarget(l layout.Layout, values model.Values) target {
	return target{l, slices.Clone(values), values}
}

// DrawContext draws ξ from the stream's current place.
func (d *Drawer) DrawContext() error {
	err := protect.Call(func() (err error) {
		d.sampler, err = d.source.DrawContext(d.Rand, d.xi.lent)
		if err == nil && d.sampler == nil {
			err = errors.New("it returned a nil sampler")
		}
		return err
	})
	_, d.trusted = d.sampler.(trusted)
	d.table = tableOf(d.sampler, d.eta.layout)
	return d.xi.check(err)
}

// DrawSample draws the context's next η.
func (d *Drawer) DrawSample() error {
	if err := d.sample(d.eta.lent); err != nil || !d.trusted && !d.eta.plainlySound() {
		return d.eta.check(err)
	}
	return nil
}

func (d *Drawer) sample(eta model.Values) (err error) {
	defer protect.Recover(&err)
	return d.sampler.DrawSample(d.Rand, eta)
}

// Sampler is that of the context last drawn.
func (d *Drawer) Sampler() model.Sampler { return d.sampler }

// Xi is the context last drawn.
func (d *Drawer) Xi() model.Values { return d.xi.own }

// Probe draws a context and a sample over NaNs, to catch an element that the
// source never sets, which would silently keep the last draw's value.
func (d *Drawer) Probe() error {
	for _, t := range slices.Concat(d.xi.own, d.eta.own) {
		for i := range t.Data {
			t.Data[i] = unset
		}
	}
	if err := d.DrawContext(); err != nil {
		return err
	}
	return d.DrawSample()
}

// unset is a NaN that no arithmetic makes.
var unset = math.Float64frombits(0x7ff8_0000_dead_beef)

// plainlySound spares a sample of a few numbers the calls that check makes.
func (t *target) plainlySound() bool {
	const few = 32
	if t.layout.Size > few {
		return false
	}
	sum := 0.0
	for i := range t.own {
		data, lent := t.own[i].Data, t.lent[i].Data
		if len(lent) != len(data) || &lent[0] != &data[0] {
			return false
		}
		for _, v := range data {
			sum += v
		}
	}
	return math.Abs(sum) <= math.MaxFloat64
}

func (t *target) check(err error) error {
	if err != nil {
		return t.failed(err)
	}
	for i := range t.own {
		name, data, lent := t.own[i].Name, t.own[i].Data, t.lent[i].Data
		if len(lent) != len(data) || &lent[0] != &data[0] {
			t.lent[i].Data = data
			return t.replaced(name)
		}
		if err := t.checkFinite(name, data); err != nil {
			return err
		}
	}
	return nil
}

func (t *target) failed(err error) error {
	return fmt.Errorf("the source failed to draw %s (whose tensors are: %s): %w", t.layout.Role, t.layout.Names(), err)
}

func (t *target) replaced(name string) error {
	return fmt.Errorf("the source replaced the Data of %s %q: copy into it instead", t.layout.Role, name)
}

func (t *target) checkFinite(name string, data []float64) error {
	switch bad := kernel.Best().FirstNonFinite(data); {
	case bad < 0:
		return nil
	case math.Float64bits(data[bad]) == math.Float64bits(unset):
		return fmt.Errorf("the source did not set element %d of %s %q: a draw must set every element of %s", bad, t.layout.Role, name, t.layout.Names())
	default:
		return fmt.Errorf("the source drew %v as element %d of %s %q", data[bad], bad, t.layout.Role, name)
	}
}
