package atomicfile

import (
	"errors"

	"golang.org/x/sys/windows"
)

// createLock opens a file that nobody else may open, and that Windows removes when it is closed, even by a kill.
func createLock(path string) (unlock func(), _ error) {
	name, err := windows.UTF16PtrFromString(path)
	var file windows.Handle
	if err == nil {
		file, err = windows.CreateFile(name, windows.GENERIC_WRITE, 0, nil, windows.OPEN_ALWAYS, windows.FILE_FLAG_DELETE_ON_CLOSE, 0)
	}
	switch {
	case err == nil:
		return func() { _ = windows.CloseHandle(file) }, nil
	case errors.Is(err, windows.ERROR_SHARING_VIOLATION):
		return nil, ErrClaimed
	}
	return func() {}, nil
}
