package main

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/stat"
)

//go:embed *.py
var peers embed.FS

// compare alternates the two sides on each workload, so that both meet the same noise.
func compare(out io.Writer, python string, chosen []workload, o options, runs int) error {
	fmt.Fprintf(out, "%-24s %10s %10s %7s  %s\n", "ns for each inner step", "JAX", "csbo", "ratio", "range")
	byPeer := map[string][]float64{}
	for _, w := range chosen {
		var theirs, ours, ratios []float64
		for range runs {
			peer, err := w.runPeer(python, o)
			if err != nil {
				return fmt.Errorf("%s in %s: %w", w.name, w.peer, err)
			}
			own, err := w.measure(o)
			if err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
			theirs, ours, ratios = append(theirs, peer), append(ours, own), append(ratios, peer/own)
		}
		fmt.Fprintf(out, "%-24s %10.0f %10.0f %7.2f  %.2f–%.2f\n",
			w.name, median(theirs), median(ours), median(ratios), slices.Min(ratios), slices.Max(ratios))
		if w.name != "shrinkage" {
			byPeer[w.peer] = append(byPeer[w.peer], median(ratios))
		}
	}
	for _, group := range [][2]string{{mainPeer, "meta and wdro inner loops"}, {othersPeer, "other models"}} {
		if ratios := byPeer[group[0]]; len(ratios) > 1 {
			fmt.Fprintf(out, "geometric mean of the %d %s: %.2f\n", len(ratios), group[1], stat.GeometricMean(ratios, nil))
		}
	}
	return nil
}

func (w workload) runPeer(python string, o options) (float64, error) {
	folder, err := os.MkdirTemp("", "csbo-peers")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(folder)
	if err := os.CopyFS(folder, peers); err != nil {
		return 0, err
	}
	peer := exec.Command(python, filepath.Join(folder, w.peer), "--seconds", fmt.Sprint(o.seconds), w.name)
	peer.Stderr = os.Stderr
	if w.steps == 0 {
		drawn, err := levels()
		if err != nil {
			return 0, err
		}
		text, _ := json.Marshal(drawn) // integers always encode
		peer.Stdin = bytes.NewReader(text)
	}
	output, err := peer.Output()
	if err != nil {
		return 0, err
	}
	var times map[string]float64
	err = json.Unmarshal(output, &times)
	return times[w.name], err
}
