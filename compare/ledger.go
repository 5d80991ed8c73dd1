package compare

import "sync"

// observer follows the runs, which it knows by their jobs' numbers, from several goroutines.
type observer interface {
	update(job int, share float64)
	end(job int, r record)
}

// ledger keeps the runs that have ended, and stores each at once.
type ledger struct {
	*meter
	store *store

	mutex   sync.Mutex
	records []record
	unsaved error
}

// newLedger starts with the stored runs, and also returns the jobs that are left.
func (c *comparison) newLedger() (*ledger, []int) {
	stored, missing := c.load()
	return &ledger{meter: newMeter(c.options.Progress, len(c.jobs), len(missing)), store: c.store, records: stored}, missing
}

func (l *ledger) end(job int, r record) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.records = append(l.records, r)
	// A failure may pass, as when a disk comes back, so it is tried again next time.
	if r.Status != Failed {
		if err := l.store.save(r); l.unsaved == nil {
			l.unsaved = err
		}
	}
	l.finish(job)
}
