package program

import (
	"encoding/binary"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"

	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/model"
)

// A cache holds at most this many entries, and this share of the memory limit.
const mostEntries, cacheShare = 4096, 1.0 / 8

// Cache keeps what was compiled for each set of names, shapes and sparse matrices. When it is
// full it drops entries at random: a yardstick visits its contexts in a cycle,
// on which dropping the least recently used would miss every time. It is safe
// for concurrent use, and its zero value is empty.
type Cache[T any] struct {
	mutex   sync.Mutex
	entries map[string]T
	// kept lists the entries, and bytes adds them up.
	kept  []keptEntry
	bytes float64
}

type keptEntry struct {
	key   string
	bytes float64
}

// Get returns the entry for the fields, and calls compile if there is none yet. Nobody waits for another's
// compile, since that calls the user's code, which may come back here. An error is not kept: a lack of memory may pass.
func (c *Cache[T]) Get(compile func() (T, error), fields ...[]model.Field) (T, error) {
	key := appendKey(make([]byte, 0, 256), fields)
	c.mutex.Lock()
	value, found := c.entries[string(key)]
	c.mutex.Unlock()
	if found {
		return value, nil
	}
	value, err := compile()
	if err != nil {
		return value, err
	}
	return c.add(keptEntry{string(key), keptBytes(value) + sparseBytes(fields)}, value), nil
}

// appendKey puts its length before each list, so that no two run together.
func appendKey(key []byte, fields [][]model.Field) []byte {
	for _, list := range fields {
		key = binary.AppendVarint(key, int64(len(list)))
		for _, field := range list {
			key = append(binary.AppendVarint(key, int64(len(field.Name))), field.Name...)
			key = binary.AppendVarint(key, int64(len(field.Shape)))
			for _, n := range field.Shape {
				key = binary.AppendVarint(key, int64(n))
			}
			// The entry holds the matrix, so no other can take its address.
			key = binary.AppendUvarint(key, uint64(reflect.ValueOf(field.Sparse).Pointer()))
		}
	}
	return key
}

// add returns the value that was there first.
func (c *Cache[T]) add(entry keptEntry, value T) T {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if first, found := c.entries[entry.key]; found {
		return first
	}
	if c.entries == nil {
		c.entries = map[string]T{}
	}
	c.entries[entry.key] = value
	c.keep(entry)
	return value
}

func (c *Cache[T]) keep(entry keptEntry) {
	c.bytes += entry.bytes
	for len(c.kept) >= mostEntries || len(c.kept) > 0 && c.bytes > memory.Small && c.bytes > cacheShare*memory.Limit() {
		i, last := rand.IntN(len(c.kept)), len(c.kept)-1
		delete(c.entries, c.kept[i].key)
		c.bytes -= c.kept[i].bytes
		c.kept[i], c.kept = c.kept[last], c.kept[:last]
	}
	c.kept = append(c.kept, entry)
}

func sparseBytes(fields [][]model.Field) (bytes float64) {
	for _, field := range slices.Concat(fields...) {
		if field.Sparse != nil {
			bytes += layout.Matrix(field.Sparse).Bytes()
		}
	}
	return bytes
}

// keptBytes is about what a value holds once its rules are compiled. Another type is only counted.
func keptBytes(value any) (bytes float64) {
	switch v := value.(type) {
	case *Expression:
		return v.function.keptBytes()
	case *Model:
		for _, f := range v.functions() {
			bytes += f.keptBytes()
		}
	}
	return bytes
}
