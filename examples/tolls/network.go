package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// network numbers its nodes from 1. Those before firstThrough are zones that no route may pass through.
type network struct {
	nodes, firstThrough int
	links               []link
	trips               []trip
	// declaredLinks is the count in a file's header, or 0.
	declaredLinks int
}

type link struct {
	from, to                 int
	capacity, time, b, power float64
}

type trip struct {
	from, to int
	vehicles float64
}

// town has two suburbs, 1 and 2, whose drivers go to 7 and 8. The streets through its centre, from 3 and 4 to 5 and 6, are short and narrow.
func town() network {
	road := func(from, to int, capacity, minutes float64) link { return link{from, to, capacity, minutes, 0.15, 4} }
	return network{nodes: 8, firstThrough: 1,
		links: []link{
			road(1, 3, 2000, 4), road(2, 4, 2000, 4), road(4, 3, 800, 2), road(3, 5, 700, 4), road(4, 6, 700, 5), road(3, 6, 500, 6),
			road(6, 5, 800, 2), road(5, 7, 2000, 4), road(6, 8, 2000, 4), road(1, 7, 900, 20), road(2, 8, 900, 20),
		},
		trips: []trip{{1, 7, 1500}, {1, 8, 400}, {2, 7, 400}, {2, 8, 1300}},
	}
}

// each is a constant with a number for each link.
func (n network) each(number func(link) float64) *gorgonia.Node {
	var numbers []float64
	for _, l := range n.links {
		numbers = append(numbers, number(l))
	}
	return ops.Constant(numbers)
}

// highestToll is the time of the longest link.
func (n network) highestToll() (toll float64) {
	for _, l := range n.links {
		toll = max(toll, l.time)
	}
	return toll
}

// origins lists the nodes at which trips begin.
func (n network) origins() (nodes []int) {
	for _, t := range n.trips {
		nodes = append(nodes, t.from)
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

func (n network) mayLeave(origin, node int) bool { return node == origin || node >= n.firstThrough }

// reached marks the nodes to which an origin's drivers have a route.
func (n network) reached(origin int) []bool {
	heads := make([][]int, n.nodes+1)
	for _, l := range n.links {
		heads[l.from] = append(heads[l.from], l.to)
	}
	reached := make([]bool, n.nodes+1)
	reached[origin] = true
	for queue := []int{origin}; len(queue) > 0; queue = queue[1:] {
		for _, head := range heads[queue[0]] {
			if !reached[head] && n.mayLeave(origin, queue[0]) {
				reached[head], queue = true, append(queue, head)
			}
		}
	}
	return reached
}

// checkRoutes finds a trip that has none.
func (n network) checkRoutes() error {
	reached := map[int][]bool{}
	for _, origin := range n.origins() {
		reached[origin] = n.reached(origin)
	}
	for _, t := range n.trips {
		if !reached[t.from][t.to] {
			return fmt.Errorf("there are trips from node %d to node %d, but no route", t.from, t.to)
		}
	}
	return nil
}

// matrix is a list of entries.
type matrix struct {
	height, width int
	rows, columns []int
	values        []float64
}

// add puts an entry in the last column.
func (m *matrix) add(row int, value float64) {
	m.rows, m.columns, m.values = append(m.rows, row), append(m.columns, m.width-1), append(m.values, value)
}

func (m *matrix) node() *gorgonia.Node {
	return ops.Sparse(m.rows, m.columns, m.values, m.height, m.width)
}

// matrices have a column for each origin and each link that its drivers may take. totals adds
// those up for each link, and balance gives what each origin's drivers leave at each node.
func (n network) matrices() (totals, balance *matrix) {
	origins := n.origins()
	totals, balance = &matrix{height: len(n.links)}, &matrix{height: len(origins) * n.nodes}
	for o, origin := range origins {
		reached := n.reached(origin)
		for i, l := range n.links {
			if !reached[l.from] || !n.mayLeave(origin, l.from) {
				continue
			}
			totals.width++
			balance.width++
			totals.add(i, 1)
			balance.add(o*n.nodes+l.to-1, 1)
			balance.add(o*n.nodes+l.from-1, -1)
		}
	}
	return totals, balance
}

// linkFlows adds up the origins' flows.
func (n network) linkFlows(y model.Values) []float64 {
	totals, _ := n.matrices()
	flows := make([]float64, len(n.links))
	for column, vehicles := range y.Get("flow") {
		flows[totals.rows[column]] += vehicles
	}
	return flows
}

// arrivals is one day's ξ, in the order of the balance's rows. Each trip's vehicles are multiplied by a factor.
func (n network) arrivals(factor func() float64) []float64 {
	origins := n.origins()
	arrivals := make([]float64, len(origins)*n.nodes)
	for _, t := range n.trips {
		o, _ := slices.BinarySearch(origins, t.from)
		vehicles := factor() * t.vehicles
		arrivals[o*n.nodes+t.to-1] += vehicles
		arrivals[o*n.nodes+t.from-1] -= vehicles
	}
	return arrivals
}

// usualDay has the trips as they were given.
func (n network) usualDay() model.Values {
	return model.Values{datasets.Vector("arrivals", n.arrivals(func() float64 { return 1 }))}
}

// days draws a table of them. Demand varies by about a tenth from day to day, and by as much again from trip to trip.
func (n network) days(count int, rng *rand.Rand) (model.Source, error) {
	const spread, mostNumbers = 0.1, 1 << 27
	width := len(n.origins()) * n.nodes
	if float64(count)*float64(width) > mostNumbers {
		return nil, fmt.Errorf("%d days of %d origins and %d nodes have more than %d numbers: use fewer -days", count, len(n.origins()), n.nodes, mostNumbers)
	}
	var data []float64
	for range count {
		day := rng.NormFloat64()
		data = append(data, n.arrivals(func() float64 { return math.Exp(spread * (day + rng.NormFloat64())) })...)
	}
	return datasets.NewTable(datasets.TableSpec{Xi: model.Values{{Name: "arrivals", Shape: []int{count, width}, Data: data}}})
}
