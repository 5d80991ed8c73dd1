package importer

import (
	"reflect"

	"gorgonia.org/gorgonia"
)

// Tape compiles the graph for gorgonia's tape machine, and returns a function that runs it.
//
// The machine's RunAll starts a goroutine, on which an op's panic would end the process.
// Its Run stays on this one, but takes the instructions, which are a private field.
func (g *Graph) Tape() func() error {
	machine := gorgonia.NewTapeMachine(g.ExprGraph)
	field := reflect.ValueOf(machine.Prog()).Elem().FieldByName("instructions")
	run := bind(machine.Run, reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem().Interface())
	return func() (err error) {
		defer Recover(&err)
		machine.Reset()
		return run()
	}
}

// bind gives f an argument whose type has no name outside gorgonia.
func bind[T any](f func(T) error, argument any) func() error {
	typed := argument.(T)
	return func() error { return f(typed) }
}
