package draw

import "github.com/csbo/csbo/model"

// Listing is the rows of a finite source, in memory that must not be modified.
type Listing struct {
	Weights []float64
	// Own is the index of the context that gave the listing.
	Own int
	// Parts numbers the part of each tensor of η. The tensors of a part have the same rows.
	Parts []int
	// Context returns ξ and the columns that hold η. The context's rows in part p
	// are those that rows[p] lists, or with a nil rows, all of them.
	Context func(i int, xi [][]float64) (columns [][]float64, rows [][]int)
}

// Lister is a sampler of the library's own, which can list the table that made it.
// The listing has only Parts if the source is not that table itself.
type Lister interface {
	List(source model.Source) Listing
}

// FixedSamples reports whether every sample of a context is the same, as for episodes.
func FixedSamples(source model.Source) bool {
	_, fixed := source.(interface{ FixedSamples() })
	return fixed
}
