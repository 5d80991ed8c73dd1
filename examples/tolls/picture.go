package main

import (
	"cmp"
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// mostShown is as many links as a picture or a table has room for.
const mostShown = 20

// shown lists the links whose flows change most, in the network's order.
func shown(before, after []float64) []int {
	links := make([]int, len(before))
	for i := range links {
		links[i] = i
	}
	slices.SortStableFunc(links, func(a, b int) int { return cmp.Compare(math.Abs(after[b]-before[b]), math.Abs(after[a]-before[a])) })
	return slices.Sorted(slices.Values(links[:min(len(links), mostShown)]))
}

// savePicture draws a pair of bars for each of those links.
func savePicture(path string, n network, before, after []float64) error {
	const width = 3 * vg.Millimeter
	links, p := shown(before, after), plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = "Flows on a usual day", "Link", "Vehicles"
	if len(links) < len(n.links) {
		p.X.Label.Text = fmt.Sprintf("The %d of %d links that change most", len(links), len(n.links))
	}
	var names []string
	for _, i := range links {
		names = append(names, fmt.Sprintf("%d–%d", n.links[i].from, n.links[i].to))
	}
	for k, flows := range [][]float64{before, after} {
		var heights plotter.Values
		for _, i := range links {
			heights = append(heights, flows[i])
		}
		bars, err := plotter.NewBarChart(heights, width)
		if err != nil {
			return err
		}
		bars.Offset, bars.LineStyle.Width = width*vg.Length(2*k-1)/2, 0
		bars.Color = []color.Color{color.Gray{Y: 170}, color.RGBA{G: 114, B: 178, A: 255}}[k]
		p.Add(bars)
		p.Legend.Add([]string{"No tolls", "With tolls"}[k], bars)
	}
	p.NominalX(names...)
	p.X.Tick.Label.Rotation, p.X.Tick.Label.XAlign, p.X.Tick.Label.YAlign = math.Pi/2, draw.XRight, draw.YCenter
	p.Legend.Top, p.Y.Max = true, 1.2*p.Y.Max // room for the legend
	return p.Save(20*vg.Centimeter, 10*vg.Centimeter, path)
}
