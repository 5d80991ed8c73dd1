package main

import (
	"bytes"
	"fmt"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTollsShortenTheTownsTravel(t *testing.T) {
	var out strings.Builder
	o := defaults
	o.picture = filepath.Join(t.TempDir(), "flows.png")
	if err := run(&out, o); err != nil {
		t.Fatal(err)
	}
	var free, tolled float64
	if _, err := fmt.Sscanf(out.String(), "Time on the road, on new days: %f with no tolls and %f", &free, &tolled); err != nil || tolled > 0.93*free {
		t.Errorf("got %v in\n%s", err, &out)
	}
	picture, err := os.ReadFile(o.picture)
	if err == nil {
		_, err = png.Decode(bytes.NewReader(picture))
	}
	if err != nil {
		t.Error(err)
	}
}

const (
	// Two routes from 1 to 2 take 10 + v and 20 + v, so 30 vehicles split into 20 and 10. The quick one through zone 3 is closed.
	twoRoutes = "<FIRST THRU NODE> 4\n~ a comment\n1 2 10 0 10 1 1 ;\n1 4 20 0 20 1 1 ;\n4 2 1 0 0 0 1 ;\n1 3 9 0 1 0 1 ;\n3 2 9 0 1 0 1 ;\n"
	thirty    = "<NUMBER OF ZONES> 3\nOrigin 1\n 1 : 5.0; 2 : 30.0;\n"
)

func equilibrium(t *testing.T, net, trips string) (string, error) {
	t.Helper()
	o := options{net: filepath.Join(t.TempDir(), "net.tntp"), trips: filepath.Join(t.TempDir(), "trips.tntp")}
	for path, text := range map[string]string{o.net: net, o.trips: trips} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var out strings.Builder
	err := run(&out, o)
	return strings.Join(strings.Fields(out.String()), " "), err
}

func TestDriversSplitBetweenTwoRoutes(t *testing.T) {
	got, err := equilibrium(t, twoRoutes, thirty)
	if want := "From To Vehicles 1 2 20.00 1 4 10.00 4 2 10.00 1 3 0.00 3 2 0.00"; err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestBadFilesAreRefusedByLine(t *testing.T) {
	for _, c := range [][3]string{
		{"1 2 10\n", thirty, "line 1: a link needs"},
		{twoRoutes + "1 2 0 0 1 1 1\n", thirty, "line 8: the capacity is 0"},
		{twoRoutes + "1 2 5 0 NaN 1 1\n", thirty, `line 8: the time "NaN"`},
		{twoRoutes + "1 99999999999 5 0 1 1 1\n", thirty, "line 8: the node"},
		{twoRoutes, "2 : 3;\n", "line 1: \"2 : 3\" is not a pair"},
		{twoRoutes, thirty + "7 : 1;\n", `line 4: the node "7"`},
		{twoRoutes, thirty + "Origin 2\n1 : 1;\n", "from node 2 to node 1, but no route"},
		{twoRoutes, "", "has no trips"},
		{"<NUMBER OF LINKS> 6\n" + twoRoutes, thirty, "has 5 links, but its header says 6"},
	} {
		if _, err := equilibrium(t, c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("got the error %v, want one with %q", err, c[2])
		}
	}
}

func TestSiouxFallsHasItsPublishedFlows(t *testing.T) {
	if os.Getenv("CSBO_DATA") == "" {
		t.Skip("needs the roads in CSBO_DATA")
	}
	read := func(kind string) string {
		text, err := os.ReadFile(filepath.Join(os.Getenv("CSBO_DATA"), "roads", "SiouxFalls_"+kind+".tntp"))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	out, err := equilibrium(t, read("net"), read("trips"))
	got, want := strings.Fields(out), strings.Fields(read("flow"))
	if err != nil || len(got) != 3*77 {
		t.Fatalf("got %q, %v", out, err)
	}
	for link := 1; link <= 76; link++ {
		var ours, theirs float64
		if _, err := fmt.Sscan(got[3*link+2]+" "+want[4*link+2], &ours, &theirs); err != nil || math.Abs(ours-theirs) > 0.1 {
			t.Errorf("link %d has %v vehicles, want %v: %v", link, ours, theirs, err)
		}
	}
}
