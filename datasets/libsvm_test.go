package datasets

import (
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/csbo/csbo/model"
)

const svmText = "+1 1:0.5 3:-2\n-1\n2.5 2:1e2\n"

func TestLIBSVM(t *testing.T) {
	read := func(text string, options LIBSVMOptions) (model.Values, error) {
		return ReadLIBSVM(strings.NewReader(text), options)
	}
	want := model.Values{matrix("features", 3, 0.5, 0, -2, 0, 0, 0, 0, 100, 0), vector("labels", 1, -1, 2.5)}
	for _, text := range []string{
		svmText, string(gzipped([]byte(svmText))), "\uFEFF# made by hand\r\n1\t3:-2  1:.5 # note\r\r-1 \r2.5 2:100",
	} {
		wantEqual(t, must(read(text, LIBSVMOptions{})), want)
	}
	wantEqual(t, must(read("1 qid:7 0:4\n", LIBSVMOptions{ZeroBased: true, Features: 2})),
		model.Values{matrix("features", 2, 4, 0), vector("labels", 1), vector("qid", 7)})

	for text, want := range map[string]string{
		"1 1:1\n1,2 1:1": "line 2, column 1", "1 1:1 2:x": "line 1, column 3", "1 1:nan": "finite", "1 -1:1": "index",
		"1 0:1": "ZeroBased", "1 1:1 1:2": "twice", "1 4:1": "past the 3 features", "1 1:1\n1 qid:1": "qid", "\n": "no features",
	} {
		_, err := read(text, LIBSVMOptions{Features: 3})
		wantError(t, err, want)
	}
}

func TestLIBSVMReadsHeartScale(t *testing.T) {
	heart := must(LoadLIBSVM(dataPath(t, "formats/libsvm/heart_scale"), LIBSVMOptions{}))
	wantEqual(t, heart[0].Shape, tensor.Shape{270, 13})
	wantEqual(t, heart[0].Data[9:13], []float64{-0.225806, 0, 1, -1})
	classes := GroupBy(heart.Get("labels"))
	wantEqual(t, []int{len(classes), len(classes[0].Rows), len(classes[1].Rows)}, []int{2, 150, 120})
}

func FuzzLIBSVM(f *testing.F) {
	f.Add(svmText)
	f.Add("1 qid:2 7:1 # note\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		values, _ := ReadLIBSVM(strings.NewReader(text), LIBSVMOptions{MaxBytes: 1 << 16})
		wantEqual(t, checkColumns(values), nil)
	})
}
