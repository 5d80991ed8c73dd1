package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
)

// mostUnknowns bounds the origins times the links or nodes. Such a lower level would take hours and tens of gigabytes.
const mostUnknowns = 1 << 22

// loadNetwork reads a network and its trips in the TNTP format of Transportation Networks for Research.
func loadNetwork(netPath, tripsPath string) (network, error) {
	n := network{firstThrough: 1}
	if err := eachLine(netPath, n.readNetLine); err != nil {
		return n, err
	}
	origin := 0
	if err := eachLine(tripsPath, func(line string) error { return n.readTripsLine(line, &origin) }); err != nil {
		return n, err
	}
	switch origins := len(n.origins()); {
	case len(n.links) == 0:
		return n, fmt.Errorf("%s has no links", netPath)
	case n.declaredLinks > 0 && n.declaredLinks != len(n.links):
		return n, fmt.Errorf("%s has %d links, but its header says %d: it may be cut short", netPath, len(n.links), n.declaredLinks)
	case origins == 0:
		return n, fmt.Errorf("%s has no trips", tripsPath)
	case origins*max(len(n.links), n.nodes) > mostUnknowns:
		return n, fmt.Errorf("%d origins on %d links and %d nodes make more than %d flows or balances", origins, len(n.links), n.nodes, mostUnknowns)
	}
	return n, n.checkRoutes()
}

// eachLine skips blank lines and comments, and names the line of an error.
func eachLine(path string, read func(line string) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 1<<24)
	for number := 1; lines.Scan(); number++ {
		line, _, _ := strings.Cut(strings.TrimPrefix(lines.Text(), "\ufeff"), "~")
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		if err := read(line); err != nil {
			return fmt.Errorf("%s, line %d: %w", path, number, err)
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// readNetLine takes metadata, or a link's tail, head, capacity, length, time, b and power.
func (n *network) readNetLine(line string) (err error) {
	if value, found := strings.CutPrefix(line, "<FIRST THRU NODE>"); found {
		n.firstThrough, err = parseNode(value, mostUnknowns)
	}
	if value, found := strings.CutPrefix(line, "<NUMBER OF LINKS>"); found {
		n.declaredLinks, err = strconv.Atoi(strings.TrimSpace(value))
	}
	if strings.HasPrefix(line, "<") {
		return err
	}
	fields := strings.Fields(strings.TrimSuffix(line, ";"))
	if len(fields) < 7 {
		return fmt.Errorf("a link needs its tail, head, capacity, length, time, b and power, and this line has %d fields", len(fields))
	}
	var l link
	var errs [6]error
	l.from, errs[0] = parseNode(fields[0], mostUnknowns)
	l.to, errs[1] = parseNode(fields[1], mostUnknowns)
	l.capacity, errs[2] = parseAmount("capacity", fields[2])
	l.time, errs[3] = parseAmount("time", fields[4])
	l.b, errs[4] = parseAmount("b", fields[5])
	l.power, errs[5] = parseAmount("power", fields[6])
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	if l.capacity == 0 {
		return errors.New("the capacity is 0: leave the link out")
	}
	n.links, n.nodes = append(n.links, l), max(n.nodes, l.from, l.to)
	return nil
}

// readTripsLine takes metadata, "Origin 3", or pairs such as "4 : 250.0;".
func (n *network) readTripsLine(line string, origin *int) (err error) {
	if value, found := strings.CutPrefix(line, "Origin"); found {
		*origin, err = parseNode(value, n.nodes)
		return err
	}
	if strings.HasPrefix(line, "<") {
		return nil
	}
	for pair := range strings.SplitSeq(strings.TrimSuffix(line, ";"), ";") {
		destination, amount, found := strings.Cut(pair, ":")
		if !found || *origin == 0 {
			return fmt.Errorf("%.40q is not a pair such as \"4 : 250.0\" under a line such as \"Origin 3\"", pair)
		}
		t := trip{from: *origin}
		if t.to, err = parseNode(destination, n.nodes); err != nil {
			return err
		}
		if t.vehicles, err = parseAmount("number of trips", amount); err != nil {
			return err
		}
		if t.vehicles > 0 && t.to != t.from {
			n.trips = append(n.trips, t)
		}
	}
	return nil
}

func parseNode(text string, most int) (int, error) {
	node, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || node < 1 || node > most {
		return 0, fmt.Errorf("the node %.40q is not a whole number from 1 to %d", strings.TrimSpace(text), most)
	}
	return node, nil
}

func parseAmount(name, text string) (float64, error) {
	amount, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !(amount >= 0) || math.IsInf(amount, 1) {
		return 0, fmt.Errorf("the %s %.40q is not a number of at least 0", name, strings.TrimSpace(text))
	}
	return amount, nil
}
