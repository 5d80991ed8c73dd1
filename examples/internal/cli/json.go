package cli

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"io"
	"math"
	"slices"

	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
)

func (run *outcome) writeJSON(w io.Writer) error {
	return json.NewEncoder(w).Encode(struct {
		Method     string         `json:"method"`
		Iterations int            `json:"iterations"`
		InnerSteps int64          `json:"inner_steps"`
		Seconds    float64        `json:"seconds"`
		XSHA256    string         `json:"x_sha256"`
		Initial    map[string]any `json:"initial"`
		Final      map[string]any `json:"final"`
	}{
		run.method, run.Iterations, run.Counts.InnerSteps, run.Elapsed.Seconds(), fingerprint(run.X),
		byName(run.initial.Metrics), byName(slices.Concat(run.final.Metrics, run.conclusion.Metrics)),
	})
}

// byName gives null for NaN and infinities, which JSON lacks.
func byName(metrics []report.Metric) map[string]any {
	values := map[string]any{}
	for _, m := range metrics {
		values[m.Name] = nil
		if math.Abs(m.Value) <= math.MaxFloat64 {
			values[m.Name] = m.Value
		}
	}
	return values
}

// fingerprint is the SHA-256 of x's numbers as little-endian float64, in the order of x.npz.
func fingerprint(x model.Values) string {
	var data []byte
	for _, t := range x {
		for _, value := range t.Data {
			data = binary.LittleEndian.AppendUint64(data, math.Float64bits(value))
		}
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
