package importer

// The tests are outside this package, because they use package ops, which imports it.
var (
	Evaluate    = evaluate
	Elementwise = elementwise
	SelfCheck   = selfCheck
)
