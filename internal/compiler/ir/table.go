package ir

import (
	"math/bits"
	"sync"
	"unsafe"
)

// table maps nodes to nodes, by open addressing on their addresses. Walks of small graphs are most of
// the time that compiling takes, and it is several times as fast there as a map. Its zero value is empty.
type table struct {
	entries []tableEntry
	count   int
}

type tableEntry struct{ key, value *Node }

var idleTables = sync.Pool{New: func() any { return new(table) }}

// release lets another walk use the memory, unless clearing it would slow the walks of small graphs.
func (t *table) release() {
	const most = 1024
	if len(t.entries) <= most {
		clear(t.entries)
		t.count = 0
		idleTables.Put(t)
	}
}

// find returns the key's entry, or the empty one where it belongs.
func (t *table) find(key *Node) *tableEntry {
	const golden = 0x9e3779b97f4a7c15
	mask := uint64(len(t.entries) - 1)
	for i := uint64(uintptr(unsafe.Pointer(key))) * golden >> bits.LeadingZeros64(mask); ; i++ {
		if e := &t.entries[i&mask]; e.key == key || e.key == nil {
			return e
		}
	}
}

func (t *table) get(key *Node) (value *Node, found bool) {
	if t.count == 0 {
		return nil, false
	}
	e := t.find(key)
	return e.value, e.key != nil
}

// add takes a key that is not there yet.
func (t *table) add(key, value *Node) {
	const fewest, growth = 64, 4
	if t.count++; 4*t.count > 3*len(t.entries) {
		old := t.entries
		t.entries = make([]tableEntry, max(growth*len(old), fewest))
		for _, e := range old {
			if e.key != nil {
				*t.find(e.key) = e
			}
		}
	}
	*t.find(key) = tableEntry{key, value}
}
