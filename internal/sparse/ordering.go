package sparse

import (
	"cmp"
	"math"
	"slices"
)

// none marks the end of a list, and a root's parent.
const none = -1

// A node is dense if it has more neighbours than denseFactor·√n. Such nodes go last, since they
// would make the ordering's time quadratic (Amestoy, Davis and Duff, 2004).
const denseFactor = 10

// vertex is a node of the quotient graph. It starts as a variable, and becomes an element, the
// clique of its neighbours, when it is eliminated.
type vertex struct {
	// A variable lists its elements, and then its variables. An element lists its variables.
	list     []int32
	elements int32
	// weight counts the variables with the same neighbours that this one stands for, and is 0 if another stands for it.
	weight int32
	// degree bounds the weight of a variable's neighbours, and is that of an element's variables.
	degree int32
	// next and previous link the variables of one degree, and twin those that one stands for.
	next, previous, twin, lastTwin int32
	// inPivot is the last pivot whose clique held a variable.
	inPivot int32
	// outside is the weight of an element's variables outside the clique of the pivot countedAt.
	outside, countedAt int32
	hash               uint32
	absorbed           bool
}

// quotientGraph is the state of the approximate minimum degree ordering (Amestoy, Davis and Duff, 1996).
type quotientGraph struct {
	vertices []vertex
	// byDegree heads the list of each degree, and none below least has a variable.
	byDegree []int32
	least    int32
	// left is the weight of the variables not yet eliminated.
	left   int32
	order  []int32
	clique []int32
	// seen holds a new stamp for each comparison of two lists.
	seen  []int
	stamp int
}

// minimumDegree orders the nodes of a graph so that eliminating them makes little fill. It overwrites the lists.
func minimumDegree(neighbours [][]int32, halted func() error) ([]int32, error) {
	n := len(neighbours)
	g := &quotientGraph{vertices: make([]vertex, n), byDegree: slices.Repeat([]int32{none}, n+1), order: make([]int32, 0, n), seen: make([]int, n)}
	var dense []int32
	for i, list := range neighbours {
		g.vertices[i] = vertex{list: list, weight: 1, twin: none, lastTwin: int32(i), inPivot: none, countedAt: none}
		if float64(len(list)) > denseFactor*math.Sqrt(float64(n)) {
			g.vertices[i].weight, dense = 0, append(dense, int32(i))
		}
	}
	for i := range g.vertices {
		if v := &g.vertices[i]; v.weight > 0 {
			for _, j := range v.list {
				v.degree += g.vertices[j].weight
			}
			g.left++
			g.link(int32(i))
		}
	}
	for g.left > 0 {
		if err := halted(); err != nil {
			return nil, err
		}
		for g.byDegree[g.least] == none {
			g.least++
		}
		g.eliminate(g.byDegree[g.least])
	}
	slices.SortStableFunc(dense, func(a, b int32) int { return len(neighbours[a]) - len(neighbours[b]) })
	return append(g.order, dense...), nil
}

func (g *quotientGraph) link(i int32) {
	v := &g.vertices[i]
	v.previous, v.next = none, g.byDegree[v.degree]
	if v.next != none {
		g.vertices[v.next].previous = i
	}
	g.byDegree[v.degree], g.least = i, min(g.least, v.degree)
}

func (g *quotientGraph) unlink(i int32) {
	v := &g.vertices[i]
	if v.next != none {
		g.vertices[v.next].previous = v.previous
	}
	if v.previous != none {
		g.vertices[v.previous].next = v.next
	} else {
		g.byDegree[v.degree] = v.next
	}
}

// emit puts a variable, and those that it stands for, next in the order.
func (g *quotientGraph) emit(i int32) {
	g.left -= g.vertices[i].weight
	g.vertices[i].weight = 0
	for ; i != none; i = g.vertices[i].twin {
		g.order = append(g.order, i)
	}
}

func (g *quotientGraph) eliminate(pivot int32) {
	p := &g.vertices[pivot]
	g.unlink(pivot)
	g.emit(pivot)
	g.clique = g.clique[:0]
	for _, e := range p.list[:p.elements] {
		if element := &g.vertices[e]; !element.absorbed {
			g.gather(pivot, element.list)
			element.absorbed, element.list = true, nil
		}
	}
	g.gather(pivot, p.list[p.elements:])
	g.countOutside(pivot)
	for _, i := range g.clique {
		g.prune(pivot, i)
	}
	g.mergeTwins()

	p.list, p.degree = p.list[:0], 0
	for _, i := range g.clique {
		if weight := g.vertices[i].weight; weight > 0 {
			p.list, p.degree = append(p.list, i), p.degree+weight
		}
	}
	for _, i := range p.list {
		v := &g.vertices[i]
		v.degree = min(v.degree+p.degree, g.left) - v.weight
		g.link(i)
	}
}

// gather adds variables to the pivot's clique.
func (g *quotientGraph) gather(pivot int32, variables []int32) {
	for _, i := range variables {
		if v := &g.vertices[i]; v.weight > 0 && v.inPivot != pivot {
			v.inPivot, g.clique = pivot, append(g.clique, i)
			g.unlink(i)
		}
	}
}

// countOutside finds how much of each element that touches the clique lies outside it.
func (g *quotientGraph) countOutside(pivot int32) {
	for _, i := range g.clique {
		v := &g.vertices[i]
		for _, e := range v.list[:v.elements] {
			element := &g.vertices[e]
			if element.countedAt != pivot {
				element.countedAt, element.outside = pivot, element.degree
			}
			element.outside -= v.weight
		}
	}
}

// prune drops from a variable's list what the pivot's clique covers, adds the pivot, and bounds the degree outside the clique.
func (g *quotientGraph) prune(pivot, i int32) {
	v := &g.vertices[i]
	kept, degree, hash := v.list[:0], 0, uint32(0)
	for _, e := range v.list[:v.elements] {
		element := &g.vertices[e]
		element.absorbed = element.absorbed || element.outside == 0
		if !element.absorbed {
			kept, degree, hash = append(kept, e), degree+int(element.outside), hash+uint32(e)
		}
	}
	elements := len(kept)
	for _, j := range v.list[v.elements:] {
		if other := &g.vertices[j]; other.weight > 0 && other.inPivot != pivot {
			kept, degree, hash = append(kept, j), degree+int(other.weight), hash+uint32(j)
		}
	}
	if len(kept) == 0 { // Its neighbours are the pivot's, so it makes no more fill.
		g.emit(i)
		return
	}
	kept = append(kept, pivot)
	kept[elements], kept[len(kept)-1] = pivot, kept[elements]
	v.list, v.elements, v.degree, v.hash = kept, int32(elements+1), int32(min(int(v.degree), degree)), hash
}

// mergeTwins lets one variable stand for all of the clique that have the same list.
func (g *quotientGraph) mergeTwins() {
	slices.SortFunc(g.clique, func(a, b int32) int { return cmp.Compare(g.vertices[a].hash, g.vertices[b].hash) })
	for k, i := range g.clique {
		v := &g.vertices[i]
		for _, j := range g.clique[k+1:] {
			other := &g.vertices[j]
			if v.weight == 0 || other.hash != v.hash {
				break
			}
			if other.weight > 0 && g.sameSet(v.list, other.list) {
				v.weight, other.weight = v.weight+other.weight, 0
				g.vertices[v.lastTwin].twin, v.lastTwin = j, other.lastTwin
			}
		}
	}
}

func (g *quotientGraph) sameSet(a, b []int32) bool {
	if len(a) != len(b) {
		return false
	}
	g.stamp++
	for _, i := range a {
		g.seen[i] = g.stamp
	}
	return !slices.ContainsFunc(b, func(i int32) bool { return g.seen[i] != g.stamp })
}
