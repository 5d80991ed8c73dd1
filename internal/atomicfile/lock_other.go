//go:build !unix || aix

package atomicfile

import "errors"

// lock leaves age to show that a file is abandoned. Windows also refuses to
// remove one that its writer has open.
func lock(string) (unlock func(), err error) { return func() {}, errors.ErrUnsupported }
