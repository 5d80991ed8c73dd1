package prim

import (
	"fmt"

	"github.com/csbo/csbo/internal/memory"
)

// Reserve panics with an error unless copies of a value that is computed while compiling fit in memory.
func Reserve[Name any](copies float64, name Name, shape Shape) {
	err := memory.Check(copies*memory.Number*float64(shape.Size()), func() (string, string) {
		return fmt.Sprintf("%v of shape %v", name, shape), "use smaller shapes, and leave broadcasting to the op that needs it"
	})
	if err != nil {
		panic(err)
	}
}
