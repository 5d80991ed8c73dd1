// Package finding names what makes a problem hard, or its answer doubtful.
package finding

// Finding converts to solvers.Finding.
type Finding struct {
	Kind    Kind
	Message string
}

// Kind converts to solvers.FindingKind, which documents the values. Add new ones at the end.
type Kind int

// The kinds.
const (
	NotStronglyConvex Kind = iota + 1
	UnstableInnerStep
	LowerUnsolved
	NoEffect
	NoProgress
	Worse
	HeldByConstraint
	Degenerate
	CheckpointNotice
	Unmet
)
