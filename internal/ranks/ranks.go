// Package ranks is what solvers and comparisons know of a cluster. It needs no MPI itself.
package ranks

// Transport joins the processes of a job. Every call blocks until its buffer may
// be used again. One goroutine at a time passes vectors and gathers.
type Transport interface {
	Rank() int
	Size() int
	// Send and Receive pass a vector whose length both ranks know.
	Send(to int, data []float64) error
	Receive(from int, data []float64) error
	// Broadcast gives every rank the vector of rank 0.
	Broadcast(data []float64) error
	// Gather gives every rank the messages of all, in the order of their ranks.
	Gather(message []byte) ([][]byte, error)

	// Post sends a note, which is not empty, to a rank that does not expect it.
	// Any goroutine may call it.
	Post(to int, note []byte) error
	// Collect returns a note that has arrived, or nil. One goroutine calls it,
	// beside any other call. The notes of one goroutine arrive in order.
	Collect() ([]byte, error)

	// Running says whether the others now count on more than a Gather from this rank.
	Running(bool)
	// Abort prints the error and ends every rank. Any goroutine may call it.
	Abort(error)
}

// Cluster is the interface behind solvers.Cluster.
type Cluster interface {
	Transport() Transport
}

// Of returns a cluster's transport, or nil if there is no cluster or only one rank.
func Of(cluster Cluster) Transport {
	if cluster == nil {
		return nil
	}
	if t := cluster.Transport(); t != nil && t.Size() > 1 {
		return t
	}
	return nil
}

// Leads reports whether this is rank 0, or a lone process.
func Leads(t Transport) bool { return t == nil || t.Rank() == 0 }
