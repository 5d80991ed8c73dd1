package checkpoint

import (
	"fmt"

	"github.com/csbo/csbo/internal/atomicfile"
)

// Claim keeps other runs from the file until [File.Release], or until the process ends.
func (f *File) Claim() (err error) {
	if f.release, err = atomicfile.Claim(f.Path); err != nil {
		return fmt.Errorf("the checkpoint %s is in use by another run: wait for that to end, or give another path", f.Path)
	}
	return nil
}

// Release ends the claim, if there is one.
func (f *File) Release() {
	if f.release != nil {
		f.release()
		f.release = nil
	}
}
