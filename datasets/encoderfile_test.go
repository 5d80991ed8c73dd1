package datasets

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestASavedEncoderTreatsNewRowsAlike(t *testing.T) {
	frame := frameOf(shop)
	fitted := must(FitEncoder(must(frame.Drop("sold")), EncoderOptions{}))
	path := filepath.Join(t.TempDir(), "encoder.json")
	wantEqual(t, fitted.Save(path), nil)
	var embedded struct{ Inputs Encoder }
	wantEqual(t, json.Unmarshal(must(json.Marshal(struct{ Inputs Encoder }{*fitted})), &embedded), nil)

	want := must(fitted.Encode(frame, "f")).Data
	later := frameOf("TEMP;Day\n1,5;mon\n-2;Sun\n")
	for _, encoder := range []*Encoder{must(LoadEncoder(path)), &embedded.Inputs} {
		wantEqual(t, must(encoder.Encode(later, "f")).Data, []float64{want[0], want[1], want[2], want[3], want[1], want[5]})
		wantEqual(t, must(encoder.Unseen(later)), []string{"day=Sun"})
	}
	wantEqual(t, must(frameOf("day\ntue\n").Codes("day", []string{"Mon", "Tue"})), []int{1})
	_, err := later.Codes("day", []string{"Mon", "Tue"})
	wantError(t, err, `line 3, column "Day"`)
}

func TestEncoderOfVersion1(t *testing.T) {
	encoder := must(LoadEncoder("testdata/encoder-v1.json"))
	got := must(encoder.Encode(frameOf("rain,17,007,1\n"+"rain,13,7,1\n"), "f"))
	wantEqual(t, got, matrix("f", 5, 2, -2, 2, 1, -1, 2, -2, 0, -1, 1))
	_, err := encoder.Encode(frameOf("rain,17,7\nrain,17,7\n"), "f")
	wantError(t, err, "3 columns and no header")

	saved := string(must(os.ReadFile("testdata/encoder-v1.json")))
	for want, text := range map[string]string{
		"version 2":           `{"format": "csbo-encoder", "version": 2, "columns": "changed"}`,
		"not a saved encoder": `{"version": 1}`,
		"cut short":           saved[:len(saved)/2],
		"2 features, not 1":   strings.Replace(saved, `"rain", `, "", 1),
	} {
		_, err := LoadEncoder(tempFile(t, "encoder.json", []byte(text)))
		wantError(t, err, "encoder.json", want)
	}
}

func TestNewFrameKeepsItsNumbers(t *testing.T) {
	numbers := []float64{1.234, -1e-300, math.Pi, 1e6, 0, -math.MaxFloat64}
	frame := must(NewFrame(vector("a", numbers...), matrix("x", 1, 1, 2, math.NaN(), 4, 5, 6)))
	wantEqual(t, must(frame.Numbers("a")), numbers)
	_, err := frame.Numbers("x1")
	wantError(t, err, `row 2, column "x1"`, "missing")
}

func FuzzEncoder(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/encoder-v1.json")))
	frame := frameOf("rain,17,007,1\nrain,13,7,1\n")
	f.Fuzz(func(t *testing.T, saved []byte) {
		var encoder Encoder
		if encoder.UnmarshalJSON(saved) != nil {
			return
		}
		if features, err := encoder.Encode(frame, "f"); err == nil && slices.ContainsFunc(features.Data, notFinite) {
			t.Errorf("features are not finite: %v", features)
		}
	})
}
