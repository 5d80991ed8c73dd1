package compare

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/csbo/csbo/internal/migrate"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
)

const formatVersion = 3

// record is a run that has ended, in a form that can be stored or sent as JSON.
type record struct {
	Key string `json:"key"`
	// Entry is for people who read the file: a run outlives a change of name.
	Entry  string  `json:"entry"`
	Seed   uint64  `json:"seed"`
	Status Status  `json:"status"`
	Reason string  `json:"reason,omitempty"`
	Points []point `json:"points"`
	// Fingerprint is that of the problem, and MigratedFrom the key that the run had in an older format.
	Fingerprint  map[string][]number `json:"fingerprint,omitempty"`
	MigratedFrom string              `json:"migrated_from,omitempty"`

	// file and format say where it was read from.
	file   string
	format int
}

func storedFingerprint(values model.Values) map[string][]number {
	stored := map[string][]number{}
	for _, t := range values {
		for _, v := range t.Data {
			stored[t.Name] = append(stored[t.Name], number(v))
		}
	}
	return stored
}

func (r record) fingerprint() (values model.Values) {
	for name, numbers := range r.Fingerprint {
		t := model.Tensor{Name: name}
		for _, v := range numbers {
			t.Data = append(t.Data, float64(v))
		}
		values = append(values, t)
	}
	return values
}

type point struct {
	Iteration  int      `json:"iteration"`
	InnerSteps int64    `json:"inner_steps"`
	Seconds    float64  `json:"seconds"`
	Metrics    []metric `json:"metrics"`
}

type metric struct {
	Name  string `json:"name"`
	Value number `json:"value"`
}

// number is written as text, because JSON lacks NaN and the infinities.
type number float64

func (n number) MarshalText() ([]byte, error) { return []byte(exact(float64(n))), nil }

func (n *number) UnmarshalText(text []byte) error {
	v, err := strconv.ParseFloat(string(text), 64)
	*n = number(v)
	return err
}

func exact(v float64) string { return strconv.FormatFloat(v, 'g', -1, 64) }

func newRecord(key, entry string, t Trial) record {
	r := record{Key: key, Entry: entry, Seed: t.Seed, Status: t.Status, Reason: t.Reason}
	for _, p := range t.History {
		r.Points = append(r.Points, point{p.Iteration, p.InnerSteps, p.Seconds, storedMetrics(p.Metrics)})
	}
	return r
}

func (r record) trial() Trial {
	t := Trial{Seed: r.Seed, Status: r.Status, Reason: r.Reason}
	for _, p := range r.Points {
		t.History = append(t.History, report.Point{Iteration: p.Iteration, InnerSteps: p.InnerSteps, Seconds: p.Seconds, Metrics: reportedMetrics(p.Metrics)})
	}
	return t
}

func storedMetrics(metrics []report.Metric) (stored []metric) {
	for _, m := range metrics {
		stored = append(stored, metric{m.Name, number(m.Value)})
	}
	return stored
}

func reportedMetrics(stored []metric) (metrics []report.Metric) {
	for _, m := range stored {
		metrics = append(metrics, report.Metric{Name: m.Name, Value: float64(m.Value)})
	}
	return metrics
}

// envelope is the whole of a file. Its checksum is that of Run's bytes.
type envelope struct {
	Version int             `json:"csbo_run_version"`
	SHA256  string          `json:"sha256"`
	Run     json.RawMessage `json:"run"`
}

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (r record) encode() ([]byte, error) {
	run, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(envelope{formatVersion, checksum(run), run})
	return append(data, '\n'), err
}

func decode(data []byte) (r record, err error) {
	var e envelope
	switch err := json.Unmarshal(data, &e); {
	case err != nil:
		return r, fmt.Errorf("it is damaged: %w", err)
	case e.Version != formatVersion && e.Version != 1:
		return r, fmt.Errorf("its format has version %d, and this csbo reads up to version %d", e.Version, formatVersion)
	case e.SHA256 != checksum(e.Run):
		return r, errors.New("it is damaged: its checksum is wrong")
	}
	if err := json.Unmarshal(e.Run, &r); err != nil {
		return r, fmt.Errorf("it is damaged: %w", err)
	}
	if r.format = migrate.RunFormat(e.Version, e.Run); len(r.Points) == 0 {
		return r, errors.New("it is damaged: it has no points")
	}
	return r, nil
}
