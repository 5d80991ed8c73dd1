package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/csbo/csbo/solvers"
)

func TestItPrintsJSONAndSavesTheNetworkThatItScored(t *testing.T) {
	var printed bytes.Buffer
	out := filepath.Join(t.TempDir(), "new")
	check(t, run(t.Context(), options{time: 200 * time.Millisecond, out: out, json: true}, &printed))
	var s summary
	check(t, json.Unmarshal(printed.Bytes(), &s))
	x, err := solvers.LoadX(filepath.Join(out, "x.npz"))
	check(t, err)
	d, err := loadDigits()
	check(t, err)
	wrong, err := testError(t.Context(), newProblem(d.side, d.ways), x, d.runs)
	check(t, err)
	if wrong != s.Final.TestError || wrong > 0.7 { // A guess gets 0.8 wrong.
		t.Errorf("printed %s, and the saved network gets %v wrong", &printed, wrong)
	}
}

func TestTheEightVersionsOfAnImageDiffer(t *testing.T) {
	seen := map[string]bool{}
	for version := range 8 {
		seen[fmt.Sprint(appendTurned(nil, []float64{1, 2, 3, 4}, 2, version))] = true
	}
	if len(seen) != 8 || !seen["[2 4 1 3]"] || !seen["[2 1 4 3]"] {
		t.Errorf("the versions are %v", seen)
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for want, o := range map[string]options{"-time is 0s": {}, "all_runs.zip": {time: time.Second, data: t.TempDir()}} {
		if err := run(t.Context(), o, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func omniglot(t testing.TB) string {
	if os.Getenv("CSBO_DATA") == "" || testing.Short() {
		t.Skip("needs Omniglot in CSBO_DATA")
	}
	return filepath.Join(os.Getenv("CSBO_DATA"), "omniglot")
}

func TestOverlappingBackgroundSetsCountEachDrawingOnce(t *testing.T) {
	classes, err := readBackground(omniglot(t))
	check(t, err)
	for i, class := range classes {
		if len(class) != 20 {
			t.Fatalf("character %d of %d has %d drawings, want 20", i, len(classes), len(class))
		}
	}
}

func BenchmarkEpisode(b *testing.B) {
	d, err := loadOmniglot(omniglot(b))
	check(b, err)
	for b.Loop() {
		result, err := train(b.Context(), newProblem(d.side, d.ways), d.episodes, 4*time.Second, 0)
		check(b, err)
		b.ReportMetric(1e3*result.Elapsed.Seconds()/float64(result.Counts.Contexts), "ms/episode")
		b.ReportMetric(float64(result.Counts.GradYG)*2/float64(result.Counts.Contexts), "∇g/episode")
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
