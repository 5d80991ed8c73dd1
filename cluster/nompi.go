//go:build !mpi

package cluster

import "fmt"

func join(l launch) (job, error) {
	if l.copies <= 1 {
		return nil, nil
	}
	return nil, fmt.Errorf("%s says that %d copies of this program were started, but it was built without MPI, "+
		"so each would do all of the work: build it with -tags mpi, or unset %[1]s if each is meant to run alone", l.variable, l.copies)
}
