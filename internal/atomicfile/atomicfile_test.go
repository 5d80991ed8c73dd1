package atomicfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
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

func TestAPassingFaultOfRenamingIsOutlasted(t *testing.T) {
	path, failures := filepath.Join(t.TempDir(), "a"), 3
	t.Cleanup(func() { rename, sleep = os.Rename, time.Sleep })
	sleep = func(time.Duration) {}
	rename = func(from, to string) error {
		if failures--; failures >= 0 {
			return fs.ErrPermission
		}
		return os.Rename(from, to)
	}
	check(t, Write(path, text("old")))
	failures = 1000
	if err := Write(path, text("new")); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
	wantAlone(t, path, "old")
}

func TestABusyFileIsReplacedAtALaterSave(t *testing.T) {
	path, open := filepath.Join(t.TempDir(), "a"), false
	t.Cleanup(func() { rename, sleep = os.Rename, time.Sleep })
	sleep, rename = func(time.Duration) {}, func(from, to string) error {
		if open && to == path {
			return fs.ErrPermission
		}
		return os.Rename(from, to)
	}
	for i, content := range []string{"first", "second", "third", "last"} {
		open = i == 1 || i == 2
		pending, err := Keep(path, func(path string) error { return Write(path, text(content)) })
		check(t, err)
		if got, _ := os.ReadFile(Newest(path)); string(got) != content || (pending != "") != open {
			t.Errorf("after saving %q, the newest is %q and %q waits", content, got, pending)
		}
	}
	wantAlone(t, path, "last")
}

func TestTheLockIsOnTheDescriptorThatWrites(t *testing.T) {
	file, locked, err := createTemporary(t.TempDir()+"/", nil)
	check(t, err)
	defer discard(file)
	// Only the descriptor that holds a lock can take it again.
	if err := lockFile(file); locked == errors.Is(err, errors.ErrUnsupported) || errors.Is(err, ErrClaimed) {
		t.Errorf("it is locked: %v, and locking again gives %v", locked, err)
	}
}

func wantFiles(t *testing.T, folder string, want int) {
	t.Helper()
	if entries, err := os.ReadDir(folder); len(entries) != want {
		t.Errorf("got %v and %v, want %d files", entries, err, want)
	}
}

func TestAKilledWritersFileIsRemoved(t *testing.T) {
	const variable = "ATOMICFILE_TEST_PATH"
	if path := os.Getenv(variable); path != "" {
		check(t, Write(path, func(w io.Writer) error {
			fmt.Println("writing")
			_, err := io.Copy(w, os.Stdin)
			return err
		}))
		return
	}
	if runtime.GOOS == "windows" {
		t.Skip("needs locks")
	}
	path := filepath.Join(t.TempDir(), "a")
	writer := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	writer.Env = append(os.Environ(), variable+"="+path)
	_, err := writer.StdinPipe()
	check(t, err)
	output, err := writer.StdoutPipe()
	check(t, err)
	check(t, writer.Start())
	_, err = bufio.NewReader(output).ReadString('\n')
	check(t, err)

	check(t, Write(path, text("one")))
	wantFiles(t, filepath.Dir(path), 2)
	check(t, writer.Process.Kill())
	_ = writer.Wait()
	check(t, Write(path, text("two")))
	wantAlone(t, path, "two")
}

func TestAnotherHostsFileIsRemovedOnlyWhenStale(t *testing.T) {
	folder := t.TempDir()
	names := []string{".tmp-00000000-" + strings.Repeat("A", 26), ".tmp-" + strings.Repeat("A", 26), ".tmp-notes"}
	for age, want := range []int{4, 2} {
		for _, name := range names {
			check(t, os.WriteFile(filepath.Join(folder, name), nil, 0o600))
			check(t, os.Chtimes(filepath.Join(folder, name), time.Time{}, time.Now().Add(-2*staleAfter*time.Duration(age))))
		}
		check(t, Write(filepath.Join(folder, "a"), text("a")))
		wantFiles(t, folder, want)
	}
}

func TestWritersShareAFolder(t *testing.T) {
	folder := t.TempDir()
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			for range 20 {
				if err := Write(filepath.Join(folder, fmt.Sprint(i)), text("a")); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	wantFiles(t, folder, 8)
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
