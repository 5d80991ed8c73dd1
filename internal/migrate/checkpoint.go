// Package migrate is all that knows the checkpoints and kept runs of formats 1 and 2.
// What it computes is fixed by the files that users hold.
package migrate

import (
	"maps"
	"slices"
	"strings"

	"github.com/csbo/csbo/internal/fingerprint"
)

// Checkpoint gives the arrays of a checkpoint today's names, and leaves out those that have no use.
func Checkpoint[Array any](old map[string]Array) map[string]Array {
	names, arrays := slices.Collect(maps.Keys(old)), map[string]Array{}
	has := func(prefix string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, prefix) })
	}
	rename := func(from, to string) {
		for name, array := range old {
			if rest, ok := strings.CutPrefix(name, from); ok {
				arrays[to+rest] = array
			}
		}
	}
	for _, kept := range []string{"x/", "iteration", "nanoseconds", "counts/", "history/", "monitor/", "identity/seed"} {
		rename(kept, kept)
	}
	// The examples put this mark in their histories.
	delete(arrays, "history/defaults")
	// Of these, the last that a file has is its method's answer.
	for _, answer := range []string{"iterate/", "auto/average/", "newton/best/"} {
		rename(answer, "monitor/latest/")
	}
	if has("auto/") || has("newton/") { // Auto learns its state again.
		return arrays
	}
	rename("guard/checked", "private/loop/1/checked")
	for _, part := range []string{"guard", "adam", "soba"} {
		rename(part+"/", "private/"+part+"/1/")
	}
	rename("momentum/", "private/momentum/1/direction/")
	rename("lower/", "private/stocbio/1/w/")
	return arrays
}

// HasSeed reports whether a checkpoint's array identity/seed is that of the seed.
func HasSeed(stored []float64, seed uint64) bool {
	d := fingerprint.New()
	d.Add("uint64", seed)
	return slices.Equal(stored, fingerprint.Text(d.Sum()))
}
