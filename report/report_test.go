package report

import (
	"bytes"
	"image/color"
	"image/png"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/plot"
)

func historyOf(values ...float64) History {
	var h History
	for i, v := range values {
		h = append(h, Point{Iteration: i, InnerSteps: int64(10 * i), Seconds: float64(i) / 4, Metrics: []Metric{{"loss", v}}})
	}
	return h
}

func TestCSVKeepsOrderAndPrecision(t *testing.T) {
	h := historyOf(1.0/3, math.NaN())
	h[1].Metrics = append([]Metric{{"error", 1e-9}}, h[1].Metrics...)
	path := filepath.Join(t.TempDir(), "history.csv")
	if err := h.SaveCSV(path); err != nil {
		t.Fatal(err)
	}
	got, _ := os.ReadFile(path)
	if want := "iteration,inner_steps,seconds,loss,error\n0,0,0,0.3333333333333333,\n1,10,0.25,NaN,1e-09\n"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBadInputIsNamed(t *testing.T) {
	draw := func(options PlotOptions) error { return historyOf(1).WritePNG(io.Discard, options) }
	for want, err := range map[string]error{
		`no metric "los": it has ["loss"]`: draw(PlotOptions{Panels: []Panel{{Metrics: []string{"los"}}}}),
		"panel 0 has no Metrics":           draw(PlotOptions{Panels: []Panel{{}}}),
		"Against is 9":                     draw(PlotOptions{Against: 9}),
		`is named "seconds"`:               History{{Metrics: []Metric{{"seconds", 1}}}}.WriteCSV(io.Discard),
		`are named "a"`:                    History{{Metrics: []Metric{{"a", 1}, {"a", 2}}}}.WriteCSV(io.Discard),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}

// drawn reports the width of the picture, and which of the colours it shows.
func drawn(t *testing.T, h History, options PlotOptions) (int, map[color.RGBA]bool) {
	t.Helper()
	var buffer bytes.Buffer
	if err := h.WritePNG(&buffer, options); err != nil {
		t.Fatal(err)
	}
	picture, err := png.Decode(&buffer)
	if err != nil {
		t.Fatal(err)
	}
	colours := map[color.RGBA]bool{}
	size := picture.Bounds().Size()
	for i := range size.X * size.Y {
		if c := color.RGBAModel.Convert(picture.At(i%size.X, i/size.X)).(color.RGBA); c.R != c.B {
			colours[c] = true
		}
	}
	return size.X, colours
}

func TestAwkwardCurvesAreDrawn(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for name, c := range map[string]struct {
		values  []float64
		visible bool
	}{
		"no points":       {nil, false},
		"only NaN":        {[]float64{nan, inf}, false},
		"one point":       {[]float64{0.5}, true},
		"constant":        {[]float64{0.5, 0.5}, true},
		"almost constant": {[]float64{1, math.Nextafter(1, 2)}, true},
		"zeros":           {[]float64{0, 0}, true},
		"gaps":            {[]float64{1, 0, 0.1, nan, -1, -inf}, true},
		"vast":            {[]float64{1e-299, 1e299, math.MaxFloat64, -1e299}, true},
		"tiny":            {[]float64{5e-324, 1e-320}, true},
	} {
		t.Run(name, func(t *testing.T) {
			for _, log := range []bool{false, true} {
				_, colours := drawn(t, historyOf(c.values...), PlotOptions{Panels: []Panel{{Metrics: []string{"loss"}, Log: log}}})
				if colours[palette[0]] != c.visible {
					t.Errorf("with Log %v, visible is %v", log, !c.visible)
				}
			}
		})
	}
	drawn(t, nil, PlotOptions{})
}

func TestPanelsGroupMetrics(t *testing.T) {
	h := historyOf(3, 2, 1)
	h[1].Metrics = append(h[1].Metrics, Metric{"error", 1})
	apart, colours := drawn(t, h, PlotOptions{})
	if colours[palette[1]] {
		t.Error("a lone curve has the second colour")
	}
	together, colours := drawn(t, h, PlotOptions{Panels: []Panel{{Metrics: []string{"loss", "error"}}}, Against: Seconds})
	if apart != 2*together || !colours[palette[0]] || !colours[palette[1]] {
		t.Errorf("widths are %d apart and %d together, or a colour is absent", apart, together)
	}
	for axis, want := range map[Axis]float64{Iterations: 2, InnerSteps: 20, Seconds: 0.5} {
		if got := h.curve("loss", axis).points[2].X; got != want {
			t.Errorf("%s ends at %v, want %v", axisLabels[axis], got, want)
		}
	}
}

func TestTickLabels(t *testing.T) {
	for want, ticks := range map[string][]plot.Tick{
		"0 0.1 0.2 0.3 0.4":       linearTicks(-0.01, 0.45),
		"0 1000 2000 3000 4000":   linearTicks(0, 4000),
		"1.6 1.8 2 2.2":           logTicks(1.55, 2.25),
		"0.05 0.1 0.2 0.5":        logTicks(0.03, 0.6),
		"1e-08 1e-06 0.0001 0.01": logTicks(2e-10, 0.5),
	} {
		var labels []string
		for _, tick := range ticks {
			if !tick.IsMinor() {
				labels = append(labels, tick.Label)
			}
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestProgressIsSilentOffATerminal(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var buffer bytes.Buffer
	for _, p := range []*Progress{NewProgress(file), NewProgress(&buffer), NewProgress(nil), nil} {
		p.Update(0.5, "working")
		p.Close()
	}
	if written, _ := os.ReadFile(file.Name()); len(written)+buffer.Len() > 0 {
		t.Errorf("wrote %q and %q", written, buffer.String())
	}
}

func TestProgressRedrawsRarely(t *testing.T) {
	var screen bytes.Buffer
	clock := time.Unix(1, 0)
	p := newProgress(&screen, 60, func() time.Time { return clock })
	show := func(fraction float64, status string) string {
		screen.Reset()
		clock = clock.Add(redrawInterval)
		p.Update(fraction, status)
		return screen.String()[strings.LastIndexByte(screen.String(), '\r')+1:]
	}
	show(math.NaN(), "starting")
	if line := show(0.5, "loss 1.25"); !strings.Contains(line, "50%") || !strings.Contains(line, "loss 1.25") {
		t.Errorf("the bar is %q", line)
	}
	screen.Reset()
	if allocations := testing.AllocsPerRun(1000, func() { p.Update(0.6, "soon after") }); allocations > 0 || screen.Len() > 0 {
		t.Errorf("an early update made %v allocations and wrote %q", allocations, screen.String())
	}
	if line := show(7, strings.Repeat("long\n", 50)); !strings.Contains(line, "long long") || len([]rune(line)) >= 60 {
		t.Errorf("a long status gives %q", line)
	}
	p.Close()
	if !strings.HasSuffix(screen.String(), "\r") || show(0.9, "closed") != "" {
		t.Error("the bar outlived Close")
	}
}
