package datasets

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// labelled makes a column "a" of spellings, each followed by its number of rows.
func labelled(options CSVOptions, spellingsAndRows ...any) *Frame {
	text := "a,n\n"
	for i := 0; i < len(spellingsAndRows); i += 2 {
		text += strings.Repeat(fmt.Sprint(spellingsAndRows[i], ",1\n"), spellingsAndRows[i+1].(int))
	}
	return must(ReadCSV(strings.NewReader(text), options))
}

func TestSlipsAreMergedAndListed(t *testing.T) {
	frame := labelled(CSVOptions{}, "Fri", 2, "FRI", 30, "SAT", 30, "SAT.", 1)
	codes, names, err := frame.Categories("a")
	wantEqual(t, must(names, err), []string{"FRI", "SAT"})
	wantEqual(t, []int{codes[0], codes[2], codes[62]}, []int{0, 0, 1})
	want := []Merge{{"a", "Fri", "FRI", 2}, {"a", "SAT.", "SAT", 1}}
	wantEqual(t, must(frame.Merged("a")), want)
	wantEqual(t, want[0].String(), `a: "Fri" is read as "FRI" in 2 of its cells`)

	encoder := must(FitEncoder(frame, EncoderOptions{}))
	wantEqual(t, must(encoder.Merged(frame)), want)
	wantEqual(t, must(encoder.Merged(labelled(CSVOptions{}, "sat", 20))), []Merge{{"a", "sat", "SAT", 20}})
	for _, later := range []*Frame{labelled(CSVOptions{}, "sAT", 1), labelled(CSVOptions{}, "sat", 20, "SAT", 20), labelled(CSVOptions{}, "sat", 1, "SAT", 2)} {
		_, err = encoder.Encode(later, "f")
		wantError(t, err, `and "SAT" may be one category or two`)
	}
	wantEqual(t, len(must(labelled(CSVOptions{}, "1", 9, "1.0", 9, "+1", 9).GroupBy("a"))), 1)
	wantEqual(t, len(must(labelled(CSVOptions{}, "New York", 9, "Ｎew  York", 9).GroupBy("a"))), 1)
}

func TestDifferentLabelsNeverBecomeOneInSilence(t *testing.T) {
	identifiers := []any{"ab", 1, "AB", 1}
	for i := range 20 {
		identifiers = append(identifiers, fmt.Sprint("id", i), 1)
	}
	for _, column := range [][]any{
		{"hid", 10, "hId", 10}, {"MW", 99, "mW", 1}, {"AA", 81, "Aa", 18}, {"a", 1, "A", 1, "b", 1, "B", 1}, {"x2", 9, "x²", 9},
		{"Masse", 9, "Maße", 9}, {"no", 9, "no.", 9}, {"1.1", 9, "1.10", 9}, {"7", 9, "007", 9},
		{"A", 1, "a", 1, "b", 1}, {"m", 2, "M", 1}, {"m", 99, "M", 1}, {"CO", 99, "Co", 1}, {"1.1", 2, "1.10", 1}, {"1.1", 99, "1.10", 1},
		{"7", 99, "007", 1}, {"1000", 99, "1e3", 1}, {"Polish", 4, "polish", 1, "Czech", 20}, {"Mon", 5, "Mon.", 1}, {"Masse", 99, "Maße", 1},
		{"0.12345678901234567891", 1, "0.12345678901234567892", 1}, identifiers,
	} {
		t.Run(fmt.Sprint(column[2]), func(t *testing.T) {
			_, err := labelled(CSVOptions{}, column...).GroupBy("a")
			wantError(t, err, fmt.Sprintf("%q and %q", column[2], column[0]), "CSVOptions.Distinct", "CSVOptions.Merge")
			apart := must(labelled(CSVOptions{Distinct: []string{"a"}}, column...).GroupBy("a"))
			wantEqual(t, len(apart), len(column)/2)
			together := labelled(CSVOptions{Merge: []string{"a"}}, column...)
			wantEqual(t, len(must(together.GroupBy("a"))), len(GroupBy(must(together.Codes("a", namesOf(together))))))
			wantEqual(t, len(namesOf(together))+len(must(together.Merged("a"))), len(apart))
			wantEqual(t, len(namesOf(together)) < len(apart), true)
		})
	}
	_, err := ReadCSV(strings.NewReader(shop), CSVOptions{Distinct: []string{"day"}, Merge: []string{"Day"}})
	wantError(t, err, "list it in one")
}

func namesOf(frame *Frame) []string {
	_, names, err := frame.Categories("a")
	return must(names, err)
}

func TestNewRowsNeverRespellASymbolOrANumber(t *testing.T) {
	for known, later := range map[string]string{"m": "M", "1.1": "1.10", "7": "007"} {
		training, rows := labelled(CSVOptions{}, known, 20), labelled(CSVOptions{}, later, 1)
		_, errCodes := rows.Codes("a", namesOf(training))
		_, errEncode := must(FitEncoder(training, EncoderOptions{Categorical: []string{"a"}})).Encode(rows, "f")
		for _, err := range []error{errCodes, errEncode} {
			wantError(t, err, "CSVOptions.Distinct", "CSVOptions.Merge")
		}
		wantEqual(t, must(labelled(CSVOptions{Merge: []string{"a"}}, later, 1).Codes("a", namesOf(training))), []int{0})
	}
}

func TestDistinctLabelsStayApartInNewRows(t *testing.T) {
	training := labelled(CSVOptions{Distinct: []string{"a"}}, "hid", 2, "hId", 2)
	wantEqual(t, must(labelled(CSVOptions{}, "hid", 1, "hId", 1).Codes("a", namesOf(training))), []int{1, 0})

	saved := must(json.Marshal(must(FitEncoder(training, EncoderOptions{Rows: []int{0, 1}}))))
	wantEqual(t, strings.Contains(string(saved), `"version":2`), true)
	var encoder Encoder
	wantEqual(t, json.Unmarshal(saved, &encoder), nil)
	wantEqual(t, must(encoder.Unseen(labelled(CSVOptions{}, "hid", 1, "HID", 1))), []string{"a=HID"})
}

func TestLongIdentifiersNeverBecomeOne(t *testing.T) {
	const a, b = 95820843523155097, 95820843523155098
	const both = "95820843523155097 and 95820843523155098"
	frame := labelled(CSVOptions{}, a, 2, b, 1)
	wantEqual(t, must(frame.GroupBy("a")), GroupBy([]int{a, a, b}))
	_, err := frame.Numbers("a")
	wantError(t, err, "line 4", both)
	for _, line := range []string{"1 qid:%d 1:1\n", "%d 1:1\n"} {
		_, err = ReadLIBSVM(strings.NewReader(fmt.Sprintf(line+line, a, b)), LIBSVMOptions{})
		wantError(t, err, "line 2", both)
		must(ReadLIBSVM(strings.NewReader(fmt.Sprintf(line+line+line, a, a, a+1000)), LIBSVMOptions{}))
	}
	for _, dtype := range []string{"'>i8'", "'>u8'"} {
		_, err = ReadNPY(stream(npyOf(dtype, "False", "(3,)", []int64{b, 1, a})), NPYOptions{})
		wantError(t, err, both)
	}
	_, err = ReadNPY(stream(npyOf("'>i8'", "False", "(2,)", []int64{-a, -b})), NPYOptions{})
	wantError(t, err, "-95820843523155097")
	wantEqual(t, must(ReadNPY(stream(npyOf("'>i8'", "False", "(3,)", []int64{a, a, -a})), NPYOptions{})).Data, []float64{a, a, -a})
	wantEqual(t, must(labelled(CSVOptions{}, a, 2, "1e18", 1, int(1e18), 1).Numbers("a")), []float64{a, a, 1e18, 1e18})
}
