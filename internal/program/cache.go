package program

import (
	"encoding/binary"
	"math/rand/v2"
	"sync"

	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/model"
)

// A cache holds at most this many entries, and this share of the memory limit.
const mostEntries, cacheShare = 4096, 1.0 / 8

// Cache keeps what was compiled for each set of names and shapes. When it is
// full it drops entries at random: a yardstick visits its contexts in a cycle,
// on which dropping the least recently used would miss every time. It is safe
// for concurrent use, and its zero value is empty.
type Cache[T any] struct {
	mutex   sync.Mutex
	entries map[string]func() (T, error)
	// kept lists the entries that have been compiled, and bytes adds them up.
	kept  []keptEntry
	bytes float64
}

type keptEntry struct {
	key   string
	bytes float64
}

// Get returns the entry for the fields, and calls compile if there is none yet.
// An error is not kept, since a lack of memory may pass.
func (c *Cache[T]) Get(compile func() (T, error), fields ...[]model.Field) (T, error) {
	key := appendKey(make([]byte, 0, 256), fields)
	c.mutex.Lock()
	entry := c.entries[string(key)]
	if entry == nil {
		entry = c.add(string(key), compile)
	}
	c.mutex.Unlock()
	return entry()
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
		}
	}
	return key
}

func (c *Cache[T]) add(key string, compile func() (T, error)) func() (T, error) {
	if c.entries == nil {
		c.entries = map[string]func() (T, error){}
	}
	c.entries[key] = sync.OnceValues(func() (T, error) {
		value, err := compile()
		c.mutex.Lock()
		defer c.mutex.Unlock()
		if err != nil {
			delete(c.entries, key)
		} else {
			c.keep(keptEntry{key, keptBytes(value)})
		}
		return value, err
	})
	return c.entries[key]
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
