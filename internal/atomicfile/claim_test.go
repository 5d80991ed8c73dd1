package atomicfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestAClaimIsOfTheFileHoweverItIsNamed(t *testing.T) {
	folder := t.TempDir()
	t.Chdir(folder)
	release, err := Claim("run.npz")
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	names := []string{"run.npz", filepath.Join(folder, "run.npz")}
	if os.Symlink("run.npz", "link") == nil {
		names = append(names, "link")
	}
	for _, name := range names {
		if _, err := Claim(name); !errors.Is(err, ErrClaimed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestWithNoLockFileAProcessStillSeesItsOwnClaims(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing", "run.npz")
	release, err := Claim(path)
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	if _, err := Claim(path); !errors.Is(err, ErrClaimed) {
		t.Errorf("got %v", err)
	}
}

func TestAClaimLastsUntilItsProcessIsKilled(t *testing.T) {
	if path := os.Getenv("CSBO_TEST_CLAIM"); path != "" {
		release, err := Claim(path)
		fmt.Println(err)
		_, _ = io.Copy(io.Discard, os.Stdin)
		release()
		return
	}
	path := filepath.Join(t.TempDir(), "run.npz")
	holder := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+t.Name())
	holder.Env = append(os.Environ(), "CSBO_TEST_CLAIM="+path)
	_, errIn := holder.StdinPipe()
	out, errOut := holder.StdoutPipe()
	if err := errors.Join(errIn, errOut, holder.Start()); err != nil {
		t.Fatal(err)
	}
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "<nil>\n" {
		t.Fatalf("the first claim gave %q", line)
	}
	if _, err := Claim(path); !errors.Is(err, ErrClaimed) {
		t.Errorf("beside a holder: got %v", err)
	}
	_, _ = holder.Process.Kill(), holder.Wait()
	release, err := Claim(path)
	if err != nil {
		t.Fatalf("after the kill: %v", err)
	}
	release()
	if left, _ := os.ReadDir(filepath.Dir(path)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
