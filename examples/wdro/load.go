package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/examples/internal/cli"
)

// orderFrom prints an order for every row of a file, from a saved run: its folder, or the policy in it.
func (o *options) orderFrom(saved string, in cli.Input, stdout, stderr io.Writer) error {
	if in.Path == "" {
		return cli.WrongCall("-load needs -data FILE, with the rows to order for")
	}
	policy, weights, err := loadPolicy(saved)
	if err != nil {
		return err
	}
	frame, err := in.LoadFrame()
	if err != nil {
		return err
	}
	contexts, err := policy.Encoder.Encode(frame, "context")
	if err != nil {
		return err
	}
	notes, err := cli.Notes(policy.Encoder, frame)
	if err != nil {
		return err
	}
	cli.WriteNotes(stderr, notes)
	orders, err := newOrderer(contexts.Shape[1], policy.Units).rule(weights)(contexts)
	if err == nil {
		orders, err = o.usePastDemands(policy, frame, orders, stderr)
	}
	if err != nil {
		return err
	}
	return writeOrders(stdout, orders)
}

// usePastDemands recalibrates the orders if that was asked for, and else offers to if the file allows it.
func (o *options) usePastDemands(policy savedPolicy, frame *datasets.Frame, orders []float64, stderr io.Writer) ([]float64, error) {
	target, c := cmp.Or(o.target, policy.Target), costs{policy.Holding, policy.Shortage}
	demands, err := frame.NumbersWithGaps(target)
	past := known(demands)
	var rows []int
	var notes []string
	switch {
	case err != nil:
	case len(past.demands) < fewestResiduals:
		err = fmt.Errorf("column %q has %d past demands: give at least %d", target, len(past.demands), fewestResiduals)
	case !(c.holding > 0 && c.shortage > 0):
		err = fmt.Errorf("the policy is damaged: its costs are %v and %v", c.holding, c.shortage)
	default:
		rows, notes, err = timeOrder(frame, o.orderBy)
	}
	if err != nil && o.recalibrate {
		return nil, fmt.Errorf("-recalibrate: %w", err)
	} else if err != nil {
		return orders, nil //nolint:nilerr // new rows need no demands
	}

	shifted := make([]float64, len(orders))
	for i, order := range c.recalibrate(pick(orders, rows), pick(demands, rows), policy.Units) {
		shifted[rows[i]] = order
	}
	cli.WriteNotes(stderr, notes)
	cli.WriteNotes(stderr, []string{fmt.Sprintf("the file has %d past demands, of which the aim is to meet %.1f%%. The saved orders %s. Recalibrated on the rows before each, they %s",
		len(past.demands), 100*c.serviceLevel(), c.describe(past, orders), c.describe(past, shifted))})
	if !o.recalibrate {
		fmt.Fprintln(stderr, "Add -recalibrate to print those instead.")
		return orders, nil
	}
	return shifted, nil
}
