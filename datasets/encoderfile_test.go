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
		"version 4":           `{"format": "csbo-encoder", "version": 4, "columns": "changed"}`,
		"not a saved encoder": `{"version": 1}`,
		"cut short":           saved[:len(saved)/2],
		"2 features, not 1":   strings.Replace(saved, `"rain", `, "", 1),
	} {
		_, err := LoadEncoder(tempFile(t, "encoder.json", []byte(text)))
		wantError(t, err, "encoder.json", want)
	}
}

func TestASavedEncoderReadsTheFileThatItWasFittedOn(t *testing.T) {
	text := "promo,heat\n" + strings.Repeat("Yes,1\nyes,2\nno,3\n", 5)
	merged := must(ReadCSV(strings.NewReader(text), CSVOptions{Merge: []string{"promo"}}))
	fitted := must(FitEncoder(merged, EncoderOptions{}))
	var loaded Encoder
	wantEqual(t, json.Unmarshal(must(json.Marshal(fitted)), &loaded), nil)
	wantEqual(t, must(loaded.Encode(frameOf(text), "f")), must(fitted.Encode(merged, "f")))
}

func TestASavedEncoderScalesItsTarget(t *testing.T) {
	frame := frameOf(shop)
	saved := string(must(json.Marshal(must(FitEncoder(frame, EncoderOptions{Rows: []int{0, 1}, Target: "Sold"})))))
	wantEqual(t, strings.Contains(saved, `"version":2`), true)
	var encoder Encoder
	wantEqual(t, json.Unmarshal([]byte(saved), &encoder), nil)
	wantEqual(t, must(encoder.Encode(frameOf("day,temp\nMon,1.5\n"), "f")), matrix("f", 3, 1, -1, 1))
	wantEqual(t, must(encoder.EncodeTarget(frame, "t")), vector("t", -1, 1, 3))
	wantEqual(t, must(encoder.DecodeTarget([]float64{-1, 0.5})), []float64{10, 17.5})
	wantError(t, json.Unmarshal([]byte(strings.Replace(saved, `"deviation":5`, `"deviation":0`, 1)), &encoder), "impossible scale")

	constant := must(FitEncoder(frame, EncoderOptions{Rows: []int{0}, Target: "sold"}))
	wantEqual(t, must(constant.DecodeTarget(must(constant.EncodeTarget(frame, "t")).Data)), []float64{10, 20, 30})

	plain := must(FitEncoder(frame, EncoderOptions{}))
	wantEqual(t, strings.Contains(string(must(json.Marshal(plain))), `"version":1`), true)
	_, err := plain.DecodeTarget(nil)
	wantError(t, err, "no target")
	for want, options := range map[string]EncoderOptions{
		`"Mon" is not a finite number`: {Target: "day"}, `no column "x"`: {Target: "x"}, "also Categorical": {Target: "sold", Categorical: []string{"sold"}},
	} {
		_, err := FitEncoder(frame, options)
		wantError(t, err, "EncoderOptions.Target", want)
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
