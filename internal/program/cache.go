package program

import (
	"fmt"
	"sync"

	"github.com/csbo/csbo/model"
)

// Cache keeps what was compiled for each set of names and shapes. It is safe
// for concurrent use, and its zero value is empty.
type Cache[T any] struct {
	mutex   sync.Mutex
	entries map[string]func() (T, error)
}

// Get returns the entry for the fields, and calls compile if there is none yet.
func (c *Cache[T]) Get(compile func() (T, error), fields ...[]model.Field) (T, error) {
	const mostEntries = 1024 // bounds the memory of a server that sees ever new numbers of rows
	key := fmt.Sprintf("%#v", fields)
	c.mutex.Lock()
	entry := c.entries[key]
	if entry == nil {
		if len(c.entries)%mostEntries == 0 {
			c.entries = map[string]func() (T, error){}
		}
		entry = sync.OnceValues(compile)
		c.entries[key] = entry
	}
	c.mutex.Unlock()
	return entry()
}
