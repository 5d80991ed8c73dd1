package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/atomicfile"
	"github.com/csbo/csbo/model"
)

const (
	policyFile    = "policy.json"
	policyFormat  = "csbo wdro policy"
	policyVersion = 1
)

// savedPolicy is all that ordering for new rows needs. It is one file, so that
// the weights can never meet another run's preparation.
type savedPolicy struct {
	header
	// Target, Gamma, Holding and Shortage say what the policy was trained for.
	Target   string            `json:"target"`
	Gamma    float64           `json:"gamma"`
	Holding  float64           `json:"holding"`
	Shortage float64           `json:"shortage"`
	Units    units             `json:"units"`
	Encoder  *datasets.Encoder `json:"encoder"`
	// Weights holds each variable of the network, in row-major order.
	Weights map[string][]float64 `json:"weights"`
}

type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

func (p savedPolicy) save(folder string, weights model.Values) error {
	p.header, p.Weights = header{policyFormat, policyVersion}, map[string][]float64{}
	for _, t := range weights {
		p.Weights[t.Name] = t.Data
	}
	return atomicfile.Write(filepath.Join(folder, policyFile), func(w io.Writer) error { return json.NewEncoder(w).Encode(p) })
}

func parsePolicy(content []byte) (p savedPolicy, weights model.Values, err error) {
	// The header comes first, since the rest of a newer file may not parse.
	switch err := json.Unmarshal(content, &p.header); {
	case err != nil:
		return p, nil, fmt.Errorf("it is damaged, or not a saved policy: %w", err)
	case p.Format != policyFormat || p.Version < 1:
		return p, nil, errors.New("it is not a saved policy")
	case p.Version > policyVersion:
		return p, nil, fmt.Errorf("it has format version %d, and this program reads version %d: use a newer csbo", p.Version, policyVersion)
	}
	if err := json.Unmarshal(content, &p); err != nil {
		return p, nil, fmt.Errorf("it is damaged: %w", err)
	}
	if p.Encoder == nil || !(p.Units.Size > 0) {
		return p, nil, errors.New("it is damaged: it lacks its encoder or its units")
	}
	for _, v := range newPolicy(len(p.Encoder.Names())).Vars() {
		data := p.Weights[v.Name]
		if len(data) != v.Shape.TotalSize() {
			return p, nil, fmt.Errorf("it is damaged: the weights %q have %d numbers instead of %d", v.Name, len(data), v.Shape.TotalSize())
		}
		weights = append(weights, model.Tensor{Name: v.Name, Shape: v.Shape, Data: data})
	}
	return p, weights, nil
}

// loadPolicy reads a saved run: its folder, or the policy in it.
func loadPolicy(path string) (savedPolicy, model.Values, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, policyFile)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return savedPolicy{}, nil, fmt.Errorf("%w: give -load the -out folder of a run on a CSV file", err)
	}
	policy, weights, err := parsePolicy(content)
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return policy, weights, err
}
