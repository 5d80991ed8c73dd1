package cli

import (
	"errors"
	"flag"
	"math"
	"strconv"
	"strings"
	"time"
)

// Positive is a flag that takes a finite number above 0.
func Positive(value *float64) flag.Value { return positive{value} }

type positive struct{ value *float64 }

func (p positive) Set(text string) error {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || !(value > 0) || math.IsInf(value, 0) {
		return errors.New("give a finite number above 0")
	}
	*p.value = value
	return nil
}

func (p positive) String() string {
	if p.value == nil || *p.value == 0 {
		return ""
	}
	return strconv.FormatFloat(*p.value, 'g', -1, 64)
}

type count struct{ value *int }

func (c count) Set(text string) error {
	value, err := strconv.Atoi(text)
	if err != nil || value < 1 {
		return errors.New("give a whole number of at least 1")
	}
	*c.value = value
	return nil
}

func (count) String() string { return "" }

type duration struct{ value *time.Duration }

func (d duration) Set(text string) error {
	value, err := time.ParseDuration(text)
	if err != nil || value <= 0 {
		return errors.New("give a positive duration with its unit, such as 500ms, 10s or 2m")
	}
	*d.value = value
	return nil
}

func (duration) String() string { return "" }

// names is a list separated by commas. A repeated flag adds to it.
type names struct{ value *[]string }

func (n names) Set(text string) error {
	for name := range strings.SplitSeq(text, ",") {
		if name = strings.TrimSpace(name); name != "" {
			*n.value = append(*n.value, name)
		}
	}
	return nil
}

func (names) String() string { return "" }
