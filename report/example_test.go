package report_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/csbo/csbo/report"
)

func Example() {
	const iterations = 3
	var history report.History
	bar := report.NewProgress(os.Stderr)
	for k := 1; k <= iterations; k++ {
		loss := 1 / float64(k*k+1)
		history = append(history, report.Point{
			Iteration: k, InnerSteps: int64(8 * k), Seconds: 0.5 * float64(k),
			Metrics: []report.Metric{{Name: "loss", Value: loss}},
		})
		bar.Update(float64(k)/iterations, fmt.Sprintf("loss %.3g", loss))
	}
	bar.Close()

	if err := history.WriteCSV(os.Stdout); err != nil {
		log.Fatal(err)
	}
	folder, err := os.MkdirTemp("", "report")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	options := report.PlotOptions{Panels: []report.Panel{{Metrics: []string{"loss"}, Log: true}}}
	if err := history.SavePNG(filepath.Join(folder, "curves.png"), options); err != nil {
		fmt.Println(err)
	}
	// Output:
	// iteration,inner_steps,seconds,loss
	// 1,8,0.5,0.5
	// 2,16,1,0.2
	// 3,24,1.5,0.1
}
