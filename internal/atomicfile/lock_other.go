//go:build !unix || aix

package atomicfile

import (
	"errors"
	"os"
)

// lockFile leaves age to show that a file is abandoned. Windows also refuses to
// remove one that its writer has open.
func lockFile(*os.File) error { return errors.ErrUnsupported }
