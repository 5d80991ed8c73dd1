package main

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/examples/internal/cli"
	"github.com/csbo/csbo/examples/internal/clitest"
)

func dayOf(i int) time.Time { return time.Date(2023, 12, 20+i, 0, 0, 0, 0, time.UTC) }

func reversed(rows []string) []string {
	rows = slices.Clone(rows)
	slices.Reverse(rows)
	return rows
}

func TestTheOrderOfAFileLeavesTheData(t *testing.T) {
	load := func(rows []string) *demandData {
		path := clitest.File(t, "days.csv", "date;heat;sold\n"+strings.Join(rows, "\n"))
		data, err := loadCSV(cli.Input{Path: path, Drop: []string{"date"}}, "sold", "")
		if err != nil {
			t.Fatal(rows[0], err)
		}
		return data
	}
	dates := map[string]func(int) string{
		"hours":     func(i int) string { return dayOf(0).Add(time.Duration(i) * time.Hour).Format("1/2/2006 3:04 PM") },
		"months":    func(i int) string { return dayOf(0).AddDate(0, i, 0).Format("2006-01") },
		"weeks":     func(i int) string { return fmt.Sprintf("%d-W%02d", 2023+i/52, 1+i%52) },
		"quarters":  func(i int) string { return fmt.Sprintf("%dQ%d", 2000+i/4, 1+i%4) },
		"Unix":      func(i int) string { return fmt.Sprint(dayOf(i).Unix()) },
		"two a day": func(i int) string { return dayOf(i / 2).Format(time.DateOnly) },
		"31.01.24":  func(i int) string { return dayOf(i).Format("02.01.06") },
		"a gap":     func(i int) string { return strings.TrimPrefix(dayOf(i).Format(time.DateOnly), "2024-01-05") },
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339, time.RFC1123, "02.01.2006", "1/2/2006", "20060102", "Monday, January 2, 2006", "02-Jan-2006", "2006年1月2日"} {
		dates[layout] = func(i int) string { return dayOf(i).Format(layout) }
	}
	for name, date := range dates {
		var rows []string
		for i := range 60 {
			rows = append(rows, fmt.Sprintf("%s;%d;%d", date(i), i%9, 50+i))
		}
		want, others := load(rows), [][]string{reversed(rows)}
		if len(want.notes) > 0 || len(want.test.demands) != 15 || want.test.demands[0] != 95 {
			t.Errorf("%s: %v are held out, with notes %q", name, want.test.demands, want.notes)
		}
		if !slices.Contains([]string{"two a day", "31.01.24", "a gap"}, name) {
			rand.New(rand.NewPCG(1, 2)).Shuffle(len(rows), reflect.Swapper(rows))
			others = append(others, rows)
		}
		for _, other := range others {
			got := load(other)
			if !strings.Contains(fmt.Sprint(got.notes), "order of time") {
				t.Errorf("%s: the notes are %q", name, got.notes)
			}
			if got.notes = nil; !reflect.DeepEqual(got, want) {
				t.Errorf("%s: %v are held out", name, got.test.demands)
			}
		}
	}
}

func TestAnOrderOfTimeIsNeverGuessed(t *testing.T) {
	for _, c := range []struct{ file, orderBy, want string }{
		{"a;n|01/03/2024;1|02/01/2024;2|01/02/2024;3|03/01/2024;4", "", "day or the month first"},
		{"a;b;n|2024-01-01;2024-03-02;1|2024-01-02;2024-03-01;2", "", `"a" and "b" disagree`},
		{"a;b;n|2024-01-01;2024-03-02;1|2024-01-02;2024-03-01;2", "b", "[1 0]"},
		{"a;b;n|2024-01-02;2024-03-01;1|2024-01-01;2024-03-01;2", "", "[1 0]"},
		{"a;n|2024-01-02;1|soon;2|2024-01-03;3|2024-01-01;4", "", `"soon" in column "a"`},
		{"a;n|2 février 2024;1|1 février 2024;2", "", "cannot be read as a date"},
		{"a;n|2 février 2024;1|1 février 2024;2", fileOrder, "[0 1]"},
		{"a;n|2024.5;7|2024.4;9|2024.3;8", "", "[0 1 2]"},
		{"a;n|2024.5;7|2024.4;9|2024.3;8", "n", "[0 2 1]"},
		{"a;n|x;1|y;2", "a", "cannot be read as a date"},
		{"a;n|x;1|y;2", "day", `no column "day"`},
	} {
		frame, err := datasets.ReadCSV(strings.NewReader(strings.ReplaceAll(c.file, "|", "\n")), datasets.CSVOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if rows, _, err := timeOrder(frame, c.orderBy); !strings.Contains(fmt.Sprint(rows, err), c.want) {
			t.Errorf("%+v: got %v and %v", c, rows, err)
		}
	}
}

func TestRecalibrationFollowsTheDates(t *testing.T) {
	var rows []string
	for i := range 30 {
		rows = append(rows, fmt.Sprintf("%s,work,5,%d", dayOf(i).Format(time.DateOnly), 100+i))
	}
	orders := func(rows []string) []string {
		path := clitest.File(t, "new.csv", "date,kind,heat,sold\n"+strings.Join(rows, "\n"))
		code, stdout, stderr := clitest.Run(t, newProgram(), "-load", version1, "-target", "sold", "-recalibrate", "-data", path)
		if code != 0 {
			t.Fatal(stderr)
		}
		return strings.Fields(stdout)[1:]
	}
	if got, want := reversed(orders(reversed(rows))), orders(rows); !slices.Equal(got, want) || want[0] == want[29] {
		t.Errorf("got %v, want %v", got, want)
	}
}

// Whatever is read as a date must keep its value when it is written as the errors ask.
func FuzzDates(f *testing.F) {
	for _, text := range []string{"2024-01-31T08:30:00.5+01:00", "Wed, 1st Jan 24 3:04 pm", "31.1.2024", "2024-W05", "Q1 2024"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, layout := range dateLayouts {
			date, ok := parseDate(layout, text)
			if again, _ := parseDate(dateLayouts[0], date.Format(time.RFC3339Nano)); ok && !again.Equal(date) {
				t.Errorf("%q is %v, and then %v", text, date, again)
			}
		}
	})
}
