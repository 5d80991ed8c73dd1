package report

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"io"
	"math"
	"strings"
	"testing"
)

// chartOf draws one band of style 3 without its legend.
func chartOf(t *testing.T, f Figure, log bool, points ...Spread) image.Image {
	t.Helper()
	f.Charts = []Chart{{Log: log, Bands: []Band{{Label: "a", Style: 3, Points: points}}}}
	var buffer bytes.Buffer
	if err := f.WritePNG(&buffer); err != nil {
		t.Fatal(err)
	}
	picture, err := png.Decode(&buffer)
	if err != nil {
		t.Fatal(err)
	}
	height := (figureSize * chartHeight).Dots(dotsPerInch)
	return picture.(*image.RGBA).SubImage(image.Rect(0, 0, picture.Bounds().Dx(), int(height)))
}

// extent bounds the pixels of the line, or those that have any colour, in some columns.
func extent(picture image.Image, left, right int, lineOnly bool) (box image.Rectangle) {
	for x := left; x < right; x++ {
		for y := range picture.Bounds().Dy() {
			if c := picture.At(x, y).(color.RGBA); c == palette[3] || !lineOnly && c.R != c.G {
				box = box.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	return box
}

func TestCurvesAgainstTimeAreSteps(t *testing.T) {
	for against, flat := range map[Axis]bool{Seconds: true, Iterations: false} {
		picture := chartOf(t, Figure{Against: against}, false, Spread{1, 1, 0}, Spread{2, 0, 0})
		if box := extent(picture, 200, 600, true); box.Empty() || (box.Dy() < 5) != flat {
			t.Errorf("against %s the line covers %v", axisLabels[against], box)
		}
	}
}

func TestShadeBelowZeroReachesTheFootOfALogChart(t *testing.T) {
	picture := chartOf(t, Figure{}, true, Spread{1, 100, 500}, Spread{2, 100, 500}, Spread{3, 1, 0})
	line, shade := extent(picture, 0, picture.Bounds().Dx(), true), extent(picture, 200, 210, false)
	if shade.Max.Y <= line.Max.Y || shade.Min.Y >= line.Min.Y || line.Dy() < picture.Bounds().Dy()/3 {
		t.Errorf("the shade covers %v and the line %v", shade, line)
	}
}

func TestZoomLetsAHighStartRunOffTheChart(t *testing.T) {
	points := []Spread{{0, 1000, 500}}
	for work := 1.0; work < 20; work++ {
		points = append(points, Spread{work, 20 - work, 0})
	}
	whole, zoomed := chartOf(t, Figure{}, false, points...), chartOf(t, Figure{Zoom: true}, false, points...)
	squeezed, spread := extent(whole, 200, 600, true), extent(zoomed, 200, 600, true)
	if spread.Dy() < 10*squeezed.Dy() {
		t.Errorf("the later points cover %v with Zoom, and %v without", spread, squeezed)
	}
	if top, frame := extent(zoomed, 0, 200, false).Min.Y, extent(whole, 0, 200, false).Min.Y; top < frame-zoomed.Bounds().Dy()/20 || top == 0 {
		t.Errorf("the start is drawn up to %d, and the chart ends near %d", top, frame)
	}
}

func TestZoomKeepsAShortCurveOnTheChart(t *testing.T) {
	short := Band{Points: []Spread{{0, 1000, 0}, {5, 9, 0}, {10, 3, 0}}}
	long := Band{Points: []Spread{{0, 1000, 0}, {500, 2, 0}, {1000, 1, 0}}}
	if y := (Figure{Zoom: true}).plot(Chart{Bands: []Band{short, long}}, "").Y; y.Max < 9 || y.Max > 20 {
		t.Errorf("the chart ends at %v, want a little above 9", y.Max)
	}
}

func TestAwkwardBandsAreDrawn(t *testing.T) {
	nan := math.NaN()
	for name, c := range map[string]struct {
		points  []Spread
		visible bool
	}{
		"no points": {nil, false},
		"only NaN":  {[]Spread{{1, nan, nan}, {nan, 1, 1}}, false},
		"one seed":  {[]Spread{{0, 2, nan}, {1, 1, nan}}, true},
		"negative":  {[]Spread{{1, -1, 1}, {2, 0, 0}}, true},
		"vast":      {[]Spread{{1e-299, 1e-299, 1e300}, {1e299, 1e300, 1e300}, {1e300, math.Inf(1), 0}}, true},
	} {
		for _, log := range []bool{false, true} {
			picture := chartOf(t, Figure{LogWork: log}, log, c.points...)
			if extent(picture, 0, picture.Bounds().Dx(), true).Empty() == c.visible {
				t.Errorf("%s: with log axes %v, visible is %v", name, log, !c.visible)
			}
		}
	}
}

func TestBadFiguresAreNamed(t *testing.T) {
	for want, f := range map[string]Figure{
		"no Charts":    {},
		"Against is 9": {Against: 9},
		`"a" is -1`:    {Charts: []Chart{{Bands: []Band{{Label: "a", Style: -1}}}}},
	} {
		if err := f.WritePNG(io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}

func TestMetricNamesAreNoFormulas(t *testing.T) {
	var got strings.Builder
	if err := (History{{Metrics: []Metric{{"=1+1", -2}}}}).WriteCSV(&got); err != nil || !strings.HasSuffix(got.String(), ",'=1+1\n0,0,0,-2\n") {
		t.Errorf("got %q and %v", &got, err)
	}
}
