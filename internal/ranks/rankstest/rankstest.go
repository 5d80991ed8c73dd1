// Package rankstest runs ranks as goroutines, so that tests need no MPI.
package rankstest

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/csbo/csbo/internal/ranks"
)

// Rank is a cluster and its transport. As under MPI, a send waits for its
// receiver, so a circle of them hangs.
type Rank struct {
	*job
	rank int

	// Sent counts vectors. Steps is the longest chain of them that had to follow each other.
	Sent, Steps int
	// Edit, if set, changes what this rank brings to a Gather.
	Edit func([]byte) []byte
}

type job struct {
	// links[from][to] has no buffer.
	links   [][]chan message
	notes   []chan []byte
	aborted chan struct{}
	abort   sync.Once
	reason  error
}

type message struct {
	kind  string
	data  []float64
	bytes []byte
	// steps passes the sender's count, and then the receiver's back.
	steps chan int
}

// ErrAborted is what every call returns after an Abort.
var ErrAborted = errors.New("the job was aborted")

// Run calls work on each rank, and returns the reason of any Abort. It fails the
// test if the ranks hang, or leave a note unread.
func Run(t testing.TB, size int, work func(*Rank)) error {
	t.Helper()
	j := &job{links: make([][]chan message, size), aborted: make(chan struct{})}
	for from := range size {
		j.notes = append(j.notes, make(chan []byte, 1<<10))
		for range size {
			j.links[from] = append(j.links[from], make(chan message))
		}
	}
	hang := time.AfterFunc(time.Minute, func() {
		t.Error("the ranks hang")
		j.Abort(ErrAborted)
	})
	defer hang.Stop()
	var group sync.WaitGroup
	for rank := range size {
		group.Go(func() { work(&Rank{job: j, rank: rank}) })
	}
	group.Wait()
	select {
	case <-j.aborted:
		return j.reason
	default:
	}
	if rank := slices.IndexFunc(j.notes, func(notes chan []byte) bool { return len(notes) > 0 }); rank >= 0 {
		t.Errorf("rank %d left a note unread", rank)
	}
	return nil
}

func (j *job) Abort(err error) {
	j.abort.Do(func() {
		j.reason = err
		close(j.aborted)
	})
}

func (j *job) Aborted() <-chan struct{} { return j.aborted }
func (j *job) Size() int                { return len(j.links) }
func (j *job) Running(bool)             {}

func (j *job) Post(to int, note []byte) error {
	j.notes[to] <- bytes.Clone(note)
	return nil
}

// Transport makes the rank a cluster.
func (r *Rank) Transport() ranks.Transport { return r }

// Rank is its number.
func (r *Rank) Rank() int { return r.rank }

// Collect is that of [ranks.Transport].
func (r *Rank) Collect() ([]byte, error) {
	select {
	case note := <-r.notes[r.rank]:
		return note, nil
	default:
		runtime.Gosched()
		return nil, nil
	}
}

func (r *Rank) send(to int, m message) error {
	select {
	case r.links[r.rank][to] <- m:
		return nil
	case <-r.aborted:
		return ErrAborted
	}
}

func (r *Rank) receive(from int, kind string, data []float64) (message, error) {
	select {
	case m := <-r.links[from][r.rank]:
		if m.kind != kind || len(m.data) != len(data) {
			r.Abort(fmt.Errorf("rank %d expected a %s of %d numbers, and rank %d sent a %s of %d", r.rank, kind, len(data), from, m.kind, len(m.data)))
			return m, ErrAborted
		}
		copy(data, m.data)
		return m, nil
	case <-r.aborted:
		return message{}, ErrAborted
	}
}

// Send is that of [ranks.Transport].
func (r *Rank) Send(to int, data []float64) error {
	m := message{kind: "Send", data: slices.Clone(data), steps: make(chan int)}
	if err := r.send(to, m); err != nil {
		return err
	}
	select {
	case m.steps <- r.Steps:
		r.Sent, r.Steps = r.Sent+1, <-m.steps
		return nil
	case <-r.aborted:
		return ErrAborted
	}
}

// Receive is that of [ranks.Transport].
func (r *Rank) Receive(from int, data []float64) error {
	m, err := r.receive(from, "Send", data)
	if err != nil {
		return err
	}
	select {
	case steps := <-m.steps:
		r.Steps = max(r.Steps, steps) + 1
		m.steps <- r.Steps
		return nil
	case <-r.aborted:
		return ErrAborted
	}
}

// Broadcast is that of [ranks.Transport].
func (r *Rank) Broadcast(data []float64) (err error) {
	if r.rank > 0 {
		_, err = r.receive(0, "Broadcast", data)
		return err
	}
	m := message{kind: "Broadcast", data: slices.Clone(data)}
	for to := 1; to < r.Size() && err == nil; to++ {
		err = r.send(to, m)
	}
	return err
}

// Gather is that of [ranks.Transport].
func (r *Rank) Gather(own []byte) ([][]byte, error) {
	if r.Edit != nil {
		own = r.Edit(own)
	}
	all := make([][]byte, r.Size())
	for from := range all {
		m, err := message{kind: "Gather", bytes: bytes.Clone(own)}, error(nil)
		if from != r.rank {
			m, err = r.receive(from, m.kind, nil)
		}
		for to := 0; to < r.Size() && from == r.rank && err == nil; to++ {
			if to != from {
				err = r.send(to, m)
			}
		}
		if all[from] = m.bytes; err != nil {
			return nil, err
		}
	}
	return all, nil
}
