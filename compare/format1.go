package compare

import (
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/csbo/csbo/report"
)

// A run's key covers its start's score to ten digits, and the first release's lower solver
// gave other digits. So that release's runs are found by the scores that they hold themselves.

// lowerSolver marks the runs that need no such search.
const lowerSolver = 2

// firstRelease reads the runs that have no mark. Damaged files are left to [store.load].
func (s *store) firstRelease() (runs []record) {
	names, _ := fs.Glob(os.DirFS(s.folder), "*.json")
	for _, name := range names {
		key, _, _ := strings.Cut(name, ".")
		if r, err := readRecord(filepath.Join(s.folder, name), key); err == nil && r.LowerSolver == 0 {
			runs = append(runs, r)
		}
	}
	return runs
}

// findIn returns the run that is the job's but for the last digits of its scores.
func (c *comparison) findIn(runs []record, j job) (record, bool) {
	for _, r := range runs {
		then := j
		then.start.metrics = reportedMetrics(r.Points[0].Metrics)
		if r.Seed == j.seed && slices.EqualFunc(then.start.metrics, j.start.metrics, alike) && c.identity.key(then, c.options) == r.Key {
			r.Key = j.key
			return r, true
		}
	}
	return record{}, false
}

// alike allows for solves that stall on a kink, which move a score by up to a few percent, and which a whole number may count.
func alike(a, b report.Metric) bool {
	const share, least = 0.05, 1e-6
	whole := a.Value == math.Round(a.Value) && b.Value == math.Round(b.Value)
	return a.Name == b.Name && (whole || !finite(a.Value) && !finite(b.Value) || math.Abs(a.Value-b.Value) <= share*math.Abs(a.Value)+least)
}
