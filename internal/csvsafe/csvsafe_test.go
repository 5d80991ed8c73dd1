package csvsafe

import "testing"

func TestCell(t *testing.T) {
	for _, text := range []string{"", "steak", "a=b", "-1.5", "+2", "-.5e-07", "-Inf", "a; b", "2024-01-31"} {
		if got := Cell(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "-1+2": "'-1+2", "+A1": "'+A1", "@SUM(A1)": "'@SUM(A1)", "＝1": "'＝1",
		" =1": "' =1", "\t=1": "\t'=1", "\uFEFF=1": "'\uFEFF=1", "a;=1": "a;'=1", "-1\n=2": "'-1\n'=2",
	} {
		if got := Cell(text); got != want || Cell(got) != got {
			t.Errorf("%q became %q and then %q, want %q", text, got, Cell(got), want)
		}
	}
}
