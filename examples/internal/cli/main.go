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
)

// Main runs the program on the process's arguments, and exits.
func (p Program) Main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second Ctrl-C then ends the process at once.
	os.Exit(p.Run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// Run returns the exit code: 0, 1 for a run that failed, or 2 for a wrong call.
func (p Program) Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	err := p.run(ctx, args, stdout, stderr)
	switch {
	case err == nil, errors.Is(err, flag.ErrHelp):
		return 0
	case errors.As(err, new(wrongCall)):
		fmt.Fprintf(stderr, "%s: %v\nRun with -h for the flags.\n", p.Name, err)
		return 2
	}
	fmt.Fprintf(stderr, "%s: %v\n", p.Name, err)
	return 1
}

func (p Program) run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := p.parse(args, stderr)
	if err != nil {
		return err
	}
	experiment, err := p.Prepare(o.input)
	if err != nil {
		return err
	}
	settings, err := o.settings(experiment.Defaults)
	if err != nil {
		return err
	}
	if err := makeFolder(o.out); err != nil {
		return err
	}

	readable := stdout
	if o.json {
		readable = stderr
	}
	fmt.Fprintln(readable, experiment.Title)
	run, failure := solve(ctx, experiment, settings, o.out != "", stderr)
	if run == nil {
		return failure
	}

	saved := run.save(o.out, experiment)
	run.warn(stderr)
	if o.json {
		err = run.writeJSON(stdout, o.method)
	} else {
		err = run.writeSummary(stdout, o.method)
	}
	switch {
	case o.out != "" && saved == nil:
		fmt.Fprintf(readable, "\nThe results are in %s.\n", o.out)
	case o.out == "" && !o.json:
		fmt.Fprintln(readable, "\nAdd -out DIR to save x, the history and its curves.")
	}
	return errors.Join(failure, saved, err)
}

type wrongCall struct{ error }

// WrongCall formats an error in the flags, for which a program exits with 2.
func WrongCall(format string, args ...any) error {
	return wrongCall{fmt.Errorf(format, args...)}
}
