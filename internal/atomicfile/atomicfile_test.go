package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func text(s string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantAlone(t *testing.T, path, content string) {
	t.Helper()
	got, err := os.ReadFile(path)
	check(t, err)
	entries, err := os.ReadDir(filepath.Dir(path))
	check(t, err)
	if string(got) != content || len(entries) != 1 {
		t.Errorf("got %.20q among %v, want %q alone", got, entries, content)
	}
}

func TestFailureKeepsTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a")
	check(t, Write(path, text("first")))
	check(t, Write(path, text("old")))
	full := errors.New("disk full")
	err := Write(path, func(w io.Writer) error { return errors.Join(text(strings.Repeat("x", 1<<17))(w), full) })
	if !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
	wantAlone(t, path, "old")

	defer func() {
		if recover() == nil {
			t.Error("the panic was lost")
		}
		wantAlone(t, path, "old")
	}()
	check(t, Write(path, func(io.Writer) error { panic("bug") }))
}

func TestBadPaths(t *testing.T) {
	folder := t.TempDir()
	for path, want := range map[string]string{folder: "is a folder", filepath.Join(folder, "no", "a"): "must exist", "": "empty"} {
		if err := Write(path, text("x")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", path, err, want)
		}
	}
}

func TestLinksAndPermissionsStay(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs symbolic links and Unix permissions")
	}
	folder := t.TempDir()
	link, target := filepath.Join(folder, "link"), filepath.Join(folder, "real", "a")
	check(t, os.Mkdir(filepath.Dir(target), 0o700))
	check(t, os.Symlink("real/a", link))
	check(t, Write(link, text("one")))
	for _, mode := range []fs.FileMode{0o600, 0o666} {
		check(t, os.Chmod(target, mode))
		check(t, Write(link, text("two")))
		wantAlone(t, target, "two")
		info, err := os.Stat(target)
		check(t, err)
		if info.Mode() != mode {
			t.Errorf("mode %v became %v", mode, info.Mode())
		}
	}
}
