package main

import (
	"os"
	"strings"
	"testing"
)

func TestEveryWorkloadRunsAndHasAPeer(t *testing.T) {
	for _, w := range workloads {
		peer, err := os.ReadFile(w.peer)
		if err != nil || !strings.Contains(string(peer), `"`+w.name+`"`) {
			t.Errorf("%s lacks %s: %v", w.peer, w.name, err)
		}
		w.steps = 4
		run, err := w.prepare(options{})
		if err == nil {
			_, err = run()
		}
		if err != nil {
			t.Errorf("%s: %v", w.name, err)
		}
	}
	if _, err := choose([]string{"wdro", "wdor"}); err == nil || !strings.Contains(err.Error(), "wdor") {
		t.Errorf("a misspelt workload gave %v", err)
	}
}

// BenchmarkWorkload is for profiles. Its -cpu flag sets the workers.
func BenchmarkWorkload(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			run, err := w.prepare(options{})
			var times []float64
			for err == nil && b.Loop() {
				var ns float64
				ns, err = run()
				times = append(times, ns)
			}
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(median(times), "ns/step")
		})
	}
}
