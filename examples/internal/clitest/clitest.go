// Package clitest runs an example inside a test.
package clitest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/csbo/csbo/examples/internal/cli"
)

// Report is the object that -json prints.
type Report struct {
	Method         string
	Iterations     int
	InnerSteps     int64 `json:"inner_steps"`
	Seconds        float64
	XSHA256        string `json:"x_sha256"`
	Initial, Final map[string]float64
}

// Run returns a program's exit code and output.
func Run(t *testing.T, p cli.Program, args ...string) (code int, stdout, stderr string) {
	var out, errs strings.Builder
	code = p.Run(t.Context(), args, &out, &errs)
	return code, out.String(), errs.String()
}

// Solve runs a program with -json, and expects it to succeed.
func Solve(t *testing.T, p cli.Program, args ...string) Report {
	t.Helper()
	code, stdout, stderr := Run(t, p, slices.Concat(args, []string{"-json"})...)
	if code != 0 {
		t.Fatalf("%q exits with %d: %s", args, code, stderr)
	}
	return Parse(t, stdout)
}

// Parse expects stdout to be one report and nothing else.
func Parse(t *testing.T, stdout string) (report Report) {
	t.Helper()
	if err := json.Unmarshal([]byte(stdout), &report); err != nil {
		t.Fatalf("standard output is not one JSON object: %v\n%s", err, stdout)
	}
	return report
}

// Refuses expects an exit code, and an error that contains want.
func Refuses(t *testing.T, p cli.Program, wantCode int, want string, args ...string) {
	t.Helper()
	if code, _, stderr := Run(t, p, args...); code != wantCode || !strings.Contains(stderr, want) {
		t.Errorf("%q exits with %d and %q, want %d and %q", args, code, stderr, wantCode, want)
	}
}

// File writes text to a temporary file, and returns its path.
func File(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// Lines reads a text file.
func Lines(t *testing.T, path string) []string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

// RealData finds a file in the folder that CSBO_DATA names, or skips the test.
func RealData(t *testing.T, name string) string {
	t.Helper()
	folder := os.Getenv("CSBO_DATA")
	if folder == "" {
		t.Skipf("set CSBO_DATA to a folder that holds %s", name)
	}
	return filepath.Join(folder, name)
}

// FullRun skips a test of a whole default run where that would be slow.
func FullRun(t *testing.T) {
	t.Helper()
	if testing.Short() || raceDetector {
		t.Skip("a full run is too slow for -short and -race")
	}
}
