// Package step has the two rules by which Auto moves x: a quasi-Newton one for an F that can be
// computed, and a stochastic one for noisy estimates. Neither knows where its gradients come from.
// docs/auto.md has the formulas.
package step
