package gop

import (
	"reflect"

	"gorgonia.org/gorgonia"
)

// positionsField is a graph's private cache of each node's position, by its ID.
var positionsField, _ = reflect.TypeFor[gorgonia.ExprGraph]().FieldByName("byID")

// add puts a new node on g, and enters it in that cache. gorgonia would otherwise
// search the whole graph once for each node, which is quadratic in their number.
func add(g *gorgonia.ExprGraph, node *gorgonia.Node) *gorgonia.Node {
	node = g.AddNode(node)
	if all := g.AllNodes(); all[len(all)-1] == node && positionsField.Type == reflect.TypeFor[map[int64]int]() {
		field := reflect.ValueOf(g).Elem().FieldByIndex(positionsField.Index)
		(*(*map[int64]int)(field.Addr().UnsafePointer()))[node.ID()] = len(all) - 1
	}
	return node
}
