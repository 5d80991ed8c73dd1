package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"runtime"

	"github.com/csbo/csbo/bench/internal/race"
	"github.com/csbo/csbo/bench/peers"
)

// times has each case's nanoseconds, and lacks those that missed their target.
type times map[string]float64

func (o options) report(out io.Writer, chosen []race.Suite) error {
	all := times{}
	for _, s := range chosen {
		theirs, ours, err := o.measure(s)
		if err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
		if !o.asJSON {
			writeTable(out, s, theirs, ours)
		}
		for name, ns := range ours[0] {
			all[name] = math.Round(10*ns) / 10
		}
	}
	if !o.asJSON {
		return nil
	}
	return json.NewEncoder(out).Encode(all)
}

// measure alternates the two sides, so that both meet the same noise.
func (o options) measure(s race.Suite) (theirs, ours []times, err error) {
	if o.python == "" {
		own, err := o.alone(s)
		return nil, []times{own}, err
	}
	for range o.runs {
		peer, err := o.runPeer(s)
		if err != nil {
			return nil, nil, err
		}
		own, err := o.inNewProcesses(s)
		if err != nil {
			return nil, nil, err
		}
		theirs, ours, o.Seed = append(theirs, peer), append(ours, own), o.Seed+1
	}
	return theirs, ours, nil
}

func (o options) job(s race.Suite, c race.Case) race.Job {
	o.Name = s.Name + "-" + c.Name
	return o.Job
}

func (o options) alone(s race.Suite) (times, error) {
	if s.OneCore {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	}
	own := times{}
	for _, c := range s.Cases {
		seconds, err := c.Time(o.job(s, c))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.Name, err)
		}
		if !math.IsInf(seconds, 1) {
			own[c.Name] = 1e9 * seconds
		}
	}
	return own, nil
}

// inNewProcesses gives each case one in which nothing is compiled yet.
func (o options) inNewProcesses(s race.Suite) (times, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	own := times{}
	for _, c := range s.Cases {
		command := exec.Command(self, "-json", "-cache", o.Folder, "-seconds", fmt.Sprint(o.Seconds), "-seed", fmt.Sprint(o.Seed),
			"-workers", fmt.Sprint(o.Workers), "-engine", fmt.Sprint(o.Engine), s.Name+"/"+c.Name)
		command.Stderr = os.Stderr
		output, err := command.Output()
		if err == nil {
			err = json.Unmarshal(output, &own)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.Name, err)
		}
	}
	return own, nil
}

func (o options) runPeer(s race.Suite) (peer times, err error) {
	if err := os.MkdirAll(o.Folder, 0o777); err != nil {
		return nil, err
	}
	args := []string{"--cache", o.Folder, "--data", o.data, "--seconds", fmt.Sprint(o.Seconds), s.Name}
	for _, c := range s.Cases {
		if args = append(args, c.Name); c.Prepare == nil {
			continue
		}
		if err := c.Prepare(o.job(s, c)); err != nil {
			return nil, err
		}
	}
	var output bytes.Buffer
	if err := (peers.Python{Path: o.python, OneCore: s.OneCore}).Run(&output, "harness.py", args...); err != nil {
		return nil, err
	}
	err = json.Unmarshal(output.Bytes(), &peer)
	return peer, err
}
