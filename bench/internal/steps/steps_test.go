package steps

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/csbo/csbo/bench/internal/race"
)

func TestEveryWorkloadRunsAndHasAPeer(t *testing.T) {
	for file, workloads := range map[string][]workload{"paper.py": paper, "others.py": others, "algorithm2.py": algorithm2} {
		for _, w := range workloads {
			peer, err := os.ReadFile("../../peers/" + file)
			if err != nil || !strings.Contains(string(peer), `"`+w.name+`"`) {
				t.Errorf("%s lacks %s: %v", file, w.name, err)
			}
			w.steps = 4
			trial, err := w.prepare(race.Job{})
			if err == nil {
				_, err = trial()
			}
			if err != nil {
				t.Errorf("%s: %v", w.name, err)
			}
		}
	}
}

// BenchmarkWorkload is for profiles. Its -cpu flag sets the workers.
func BenchmarkWorkload(b *testing.B) {
	for _, w := range slices.Concat(paper, others, algorithm2) {
		b.Run(w.name, func(b *testing.B) {
			trial, err := w.prepare(race.Job{})
			var times []float64
			for err == nil && b.Loop() {
				var seconds float64
				seconds, err = trial()
				times = append(times, seconds)
			}
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(1e9*race.Median(times), "ns/step")
		})
	}
}
