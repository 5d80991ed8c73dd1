package main

import (
	"fmt"
	"path/filepath"

	"github.com/csbo/csbo/internal/atomicfile"
	"github.com/csbo/csbo/report"
)

// plotOrders draws each contender's orders over the demands, in a chart of its own, for the last held-out rows.
func plotOrders(folder string, test demandSet, all []contender) error {
	const mostRows, demandStyle, orderStyle = 100, 5, 1
	first := max(len(test.demands)-mostRows, 0)
	band := func(label string, style int, values []float64) report.Band {
		b := report.Band{Label: label, Style: style}
		for i, value := range values[first:] {
			b.Points = append(b.Points, report.Spread{Work: float64(first + i + 1), Mean: value})
		}
		return b
	}
	figure := report.Figure{WorkLabel: "held-out row", Caption: fmt.Sprintf("The last %d of %d held-out rows", len(test.demands)-first, len(test.demands))}
	for _, one := range all {
		orders, err := one.rule(test.contexts)
		if err != nil {
			return err
		}
		figure.Charts = append(figure.Charts, report.Chart{Title: one.title, Bands: []report.Band{band("demand", demandStyle, test.demands), band("order", orderStyle, orders)}})
	}
	return atomicfile.Write(filepath.Join(folder, "orders.png"), figure.WritePNG)
}
