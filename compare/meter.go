package compare

import (
	"fmt"
	"sync"
)

// meter adds up the progress of the runs, and tells the user of it.
type meter struct {
	show func(fraction float64, status string)

	mutex       sync.Mutex
	done, total int
	// shares holds how far each run in progress has come.
	shares map[int]float64
	// stored runs took no time, so the fraction leaves them out.
	stored int
}

func newMeter(show func(float64, string), total, missing int) *meter {
	return &meter{show: show, total: total, done: total - missing, stored: total - missing, shares: map[int]float64{}}
}

func (m *meter) update(run int, share float64) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.shares[run] = share
	m.tell()
}

func (m *meter) finish(run int) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	delete(m.shares, run)
	m.done++
	m.tell()
}

func (m *meter) tell() {
	if m.show == nil {
		return
	}
	sum := float64(m.done - m.stored)
	for _, share := range m.shares {
		sum += share
	}
	m.show(sum/float64(m.total-m.stored), fmt.Sprintf("%d of %d runs", m.done, m.total))
}
