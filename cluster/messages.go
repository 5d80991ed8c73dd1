//go:build mpi

package cluster

// #include "binding.h"
import "C"

import (
	"fmt"
	"runtime"
	"slices"
	"time"
	"unsafe"
)

const (
	vectorTag = iota
	noteTag
)

// leaving is the length that a rank gives for its message once it is closing.
const leaving = -1

// perform starts an operation on memory that MPI keeps until it is done. A short
// wait spins, and a long one leaves the core to others.
func (m *mpi) perform(start func(*C.MPI_Request) C.int, memory ...unsafe.Pointer) error {
	const spin = 50 * time.Millisecond
	var pinner runtime.Pinner
	defer pinner.Unpin()
	for _, p := range memory {
		pinner.Pin(p)
	}
	var request C.MPI_Request
	var done C.int
	err := m.call(func() C.int { return start(&request) })
	for since := time.Now(); err == nil && done == 0; {
		if time.Since(since) > spin {
			C.csbo_nap()
		}
		err = m.call(func() C.int { return C.csbo_test(&request, &done) })
	}
	return err
}

func address[T any](data []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(data)) }

func bytesOf(data []float64) []byte { return unsafe.Slice((*byte)(address(data)), 8*len(data)) }

func (m *mpi) inPieces(data []byte, start func(unsafe.Pointer, C.int, *C.MPI_Request) C.int) error {
	for piece := range slices.Chunk(data, m.piece) {
		err := m.perform(func(r *C.MPI_Request) C.int { return start(address(piece), C.int(len(piece)), r) }, address(piece))
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *mpi) send(to int, tag C.int, data []byte) error {
	return m.inPieces(data, func(p unsafe.Pointer, n C.int, r *C.MPI_Request) C.int {
		return C.MPI_Isend(p, n, C.csbo_byte(), C.int(to), tag, m.comm, r)
	})
}

func (m *mpi) receive(from int, tag C.int, data []byte) error {
	return m.inPieces(data, func(p unsafe.Pointer, n C.int, r *C.MPI_Request) C.int {
		return C.MPI_Irecv(p, n, C.csbo_byte(), C.int(from), tag, m.comm, r)
	})
}

func (m *mpi) broadcast(from int, data []byte) error {
	return m.inPieces(data, func(p unsafe.Pointer, n C.int, r *C.MPI_Request) C.int {
		return C.MPI_Ibcast(p, n, C.csbo_byte(), C.int(from), m.comm, r)
	})
}

func (m *mpi) Send(to int, data []float64) error { return m.send(to, vectorTag, bytesOf(data)) }

func (m *mpi) Receive(from int, data []float64) error {
	return m.receive(from, vectorTag, bytesOf(data))
}

func (m *mpi) Broadcast(data []float64) error { return m.broadcast(0, bytesOf(data)) }

func (m *mpi) lengths(length int64) ([]int64, error) {
	own, all := []int64{length}, make([]int64, m.size)
	return all, m.perform(func(r *C.MPI_Request) C.int {
		return C.MPI_Iallgather(address(own), 8, C.csbo_byte(), address(all), 8, C.csbo_byte(), m.comm, r)
	}, address(own), address(all))
}

// Gather takes one broadcast for each rank: it is rare, and then has no limit on its size.
func (m *mpi) Gather(message []byte) ([][]byte, error) {
	lengths, err := m.lengths(int64(len(message)))
	if err != nil {
		return nil, err
	}
	if rank := slices.Index(lengths, leaving); rank >= 0 {
		return nil, fmt.Errorf("rank %d has closed its cluster.World: all ranks must make the same calls, so look for an error of its own", rank)
	}
	messages := make([][]byte, m.size)
	for rank, length := range lengths {
		if messages[rank] = make([]byte, length); rank == m.rank {
			copy(messages[rank], message)
		}
		if err := m.broadcast(rank, messages[rank]); err != nil {
			return nil, err
		}
	}
	return messages, nil
}

func (m *mpi) Post(to int, note []byte) error {
	if len(note) > m.piece {
		return fmt.Errorf("a message of %d bytes is longer than the %d that ranks can pass", len(note), m.piece)
	}
	return m.send(to, noteTag, note)
}

func (m *mpi) Collect() ([]byte, error) {
	var from, length C.int
	if err := m.call(func() C.int { return C.csbo_probe(m.comm, noteTag, &from, &length) }); err != nil || length == 0 {
		return nil, err
	}
	note := make([]byte, length)
	return note, m.receive(int(from), noteTag, note)
}
