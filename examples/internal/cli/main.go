package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/csbo/csbo/cluster"
	"github.com/csbo/csbo/solvers"
)

// Main runs the program on the process's arguments, alone or as one rank of a cluster, and exits.
func (p Program) Main() {
	world, err := cluster.Join()
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", p.Name, err)
		os.Exit(1)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	if world.Size() == 1 { // A launcher may repeat one signal.
		context.AfterFunc(ctx, stop) // A second Ctrl-C then ends the process at once.
	}
	c := &call{Program: p, cluster: world, leads: world.Rank() == 0, stdout: io.Discard, stderr: io.Discard}
	if c.leads {
		c.stdout, c.stderr = os.Stdout, os.Stderr
	}
	code := c.exitCode(ctx, os.Args[1:])
	if err := world.Close(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", p.Name, err)
		code = max(code, 1)
	}
	os.Exit(code)
}

// Run runs the program alone, and returns the exit code: 0, 1 for a run that
// failed, or 2 for a wrong call.
func (p Program) Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	return (&call{Program: p, leads: true, stdout: stdout, stderr: stderr}).exitCode(ctx, args)
}

// call is one process's part in a call of the program.
type call struct {
	Program
	options
	*Experiment
	// cluster is nil for a process alone. Only the one that leads scores and writes files.
	cluster solvers.Cluster
	leads   bool
	// readable is where text for people goes: stdout, unless JSON does.
	stdout, stderr, readable io.Writer
}

func (c *call) exitCode(ctx context.Context, args []string) int {
	err := c.run(ctx, args)
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return 0
	}
	fmt.Fprintf(c.stderr, "%s: %s\n", c.Name, inFlags.Replace(err.Error()))
	if errors.As(err, new(wrongCall)) {
		fmt.Fprintln(c.stderr, "Run with -h for the flags.")
		return 2
	}
	return 1
}

func (c *call) run(ctx context.Context, args []string) error {
	switch err := c.agree(c.prepare(ctx, args)); {
	case err != nil:
		return err
	case c.load != "" && c.leads:
		return c.Apply(c.load, c.input, c.stdout, c.stderr)
	case c.load != "":
		return nil
	}

	if c.readable = c.stdout; c.json {
		c.readable = c.stderr
	}
	fmt.Fprintln(c.readable, c.Title)
	WriteNotes(c.stderr, c.Notes)
	switch {
	case c.compare:
		return c.compareMethods(ctx)
	case c.search:
		return c.searchSteps(ctx)
	}
	return c.solveOnce(ctx)
}

func (c *call) prepare(ctx context.Context, args []string) (err error) {
	if c.options, err = c.parse(args, c.stderr); err != nil {
		return err
	}
	if c.load == "" {
		// Reading a large file cannot be cancelled, so an interrupt leaves it behind.
		var e *Experiment
		loaded := make(chan error, 1)
		go func() {
			var err error
			e, err = c.Prepare(c.input)
			loaded <- err
		}()
		select {
		case err = <-loaded:
			c.Experiment = e
		case <-ctx.Done():
			err = errors.New("interrupted while loading the data")
		}
	}
	if err != nil || !c.leads {
		return err
	}
	return makeFolder(c.out)
}

type wrongCall struct{ error }

// WrongCall formats an error in the flags, for which a program exits with 2.
func WrongCall(format string, args ...any) error {
	return wrongCall{fmt.Errorf(format, args...)}
}
