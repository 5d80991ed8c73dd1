package main

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/csbo/csbo/examples/internal/clitest"
)

func ordersFrom(t *testing.T, saved, rows string) []string {
	t.Helper()
	code, stdout, stderr := clitest.Run(t, newProgram(), "-load", saved, "-data", rows)
	if code != 0 {
		t.Fatalf("exit code %d: %s", code, stderr)
	}
	return strings.Fields(stdout)
}

func TestSavedRunOrdersAsTheRunDid(t *testing.T) {
	args, _ := shop(t, nil)
	folder := t.TempDir()
	clitest.Solve(t, newProgram(), append(args, "-iterations", "30", "-out", folder)...)

	// The new rows have their columns in another order, and no demand.
	text := "Heat,kind\n"
	for _, line := range clitest.Lines(t, args[1])[1+shopDays-shopHeldOut:] {
		cells := strings.Split(line, ",")
		text += cells[2] + "," + cells[1] + "\n"
	}
	got, want := ordersFrom(t, folder, clitest.File(t, "new.csv", text)), clitest.Lines(t, filepath.Join(folder, "orders.csv"))
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	clitest.Refuses(t, newProgram(), 1, "kind", "-load", folder, "-data", clitest.File(t, "few.csv", "heat\n1\n"))
	clitest.Refuses(t, newProgram(), 0, "kind=feast", "-load", folder, "-data", clitest.File(t, "odd.csv", "heat,kind\n1,feast\n"))
}

// The file stays as it is: every later release must order the same from it.
const version1 = "testdata/policy-v1.json"

func TestVersion1Policy(t *testing.T) {
	got := ordersFrom(t, version1, clitest.File(t, "new.csv", "kind,heat\nwork,5\nrest,25\n"))
	for i, want := range []float64{66.10502805019897, 134.4535830066655} {
		if order, err := strconv.ParseFloat(got[1+i], 64); err != nil || math.Abs(order-want) > 1e-6 {
			t.Errorf("order %d is %s, want %v", i, got[1+i], want)
		}
	}
}

func TestBadPolicies(t *testing.T) {
	content, err := os.ReadFile(version1)
	if err != nil {
		t.Fatal(err)
	}
	good, rows := string(content), clitest.File(t, "new.csv", "kind,heat\nwork,5\n")
	for want, text := range map[string]string{
		"damaged":            good[:len(good)/2],
		"use a newer csbo":   strings.Replace(good, `"version":1`, `"version":2`, 1),
		"not a saved policy": "{}",
		`"w2" have 0`:        strings.Replace(good, `"w2"`, `"w9"`, 1),
		"lacks its encoder":  strings.Replace(good, `"encoder"`, `"other"`, 1),
	} {
		clitest.Refuses(t, newProgram(), 1, want, "-load", clitest.File(t, "policy.json", text), "-data", rows)
	}
	clitest.Refuses(t, newProgram(), 1, "-out folder", "-load", t.TempDir(), "-data", rows)
}
