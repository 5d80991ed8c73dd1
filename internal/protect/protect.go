// Package protect turns a panic in a user's code into an error.
package protect

import "fmt"

// Call runs a function, and returns its panic as an error.
func Call(call func() error) (err error) {
	defer Recover(&err)
	return call()
}

// Recover turns a panic into an error. It must be deferred.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case error:
		*err = cause
	default:
		*err = fmt.Errorf("panic: %v", cause)
	}
}
