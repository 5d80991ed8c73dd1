package examples_test

import (
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
	"testing"
)

// A user can copy an example only if it imports nothing internal. The two that
// share a command line each have a short Example that can be copied instead.
func TestExamplesImportOnlyPublicPackages(t *testing.T) {
	mains, err := filepath.Glob("*/main.go")
	if len(mains) == 0 {
		t.Fatalf("found no examples: %v", err)
	}
	for _, main := range mains {
		folder := filepath.Dir(main)
		files, _ := filepath.Glob(filepath.Join(folder, "*.go"))
		if folder == "metalearning" || folder == "wdro" {
			files = []string{filepath.Join(folder, "example_test.go")}
		}
		for _, name := range files {
			if strings.HasSuffix(name, "_test.go") && filepath.Base(name) != "example_test.go" {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
			if err != nil {
				t.Fatal(err)
			}
			for _, imported := range file.Imports {
				if strings.Contains(imported.Path.Value, "/internal/") {
					t.Errorf("%s imports %s", name, imported.Path.Value)
				}
			}
		}
	}
}
