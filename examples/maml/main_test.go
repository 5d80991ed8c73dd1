package main

import "testing"

func TestTheLearntStartAdaptsBetter(t *testing.T) {
	before, after, err := learn(t.Context(), 400)
	if err != nil || !(after < 0.7*before) {
		t.Errorf("the error went from %v to %v: %v", before, after, err)
	}
}
