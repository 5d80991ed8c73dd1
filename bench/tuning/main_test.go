package main

import (
	"strings"
	"testing"

	"github.com/csbo/csbo/internal/testcases"
)

func TestEveryMethodReachesAnEasyTarget(t *testing.T) {
	easy := shrinkage("easy", testcases.PlainShrinkage)
	easy.left = 0.3
	var out strings.Builder
	if err := row(t.Context(), &out, easy, 1e6); err != nil || strings.Count(out.String(), " M, ") != 3 {
		t.Errorf("got %q, %v", out.String(), err)
	}
}
