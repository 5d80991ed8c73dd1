package ranks

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"runtime"

	"github.com/csbo/csbo/internal/compiler/kernel"
)

// Error is another rank's error.
type Error struct {
	Rank int
	Text string
	// Cancelled and TimedOut keep a context's errors recognisable.
	Cancelled, TimedOut bool
}

func (e *Error) Error() string { return fmt.Sprintf("rank %d: %s", e.Rank, e.Text) }

// Is lets errors.Is see the error of the other rank's context.
func (e *Error) Is(target error) bool {
	return e.Cancelled && errors.Is(target, context.Canceled) || e.TimedOut && errors.Is(target, context.DeadlineExceeded)
}

type envelope[T any] struct {
	// Place tells one meeting from another.
	Place string
	Value T
	Error *Error
}

// Meet gives every rank the values of all. If any rank brings an error, all get
// one: their own, or else the first [Error]. A lone process meets itself.
func Meet[T any](t Transport, place string, value T, err error) ([]T, error) {
	if t == nil {
		return []T{value}, err
	}
	own := envelope[T]{Place: place, Value: value}
	if err != nil {
		own.Error = &Error{t.Rank(), err.Error(), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded)}
	}
	var message bytes.Buffer
	if gob.NewEncoder(&message).Encode(own) != nil {
		message.Reset() // The others must not be left waiting, and all will fail to read it.
	}
	messages, failure := t.Gather(message.Bytes())
	if failure != nil {
		return nil, errors.Join(err, failure)
	}
	values := make([]T, len(messages))
	for rank, message := range messages {
		var e envelope[T]
		if gob.NewDecoder(bytes.NewReader(message)).Decode(&e) != nil || e.Place != place {
			return nil, errors.Join(err, fmt.Errorf("rank %d is at %s, but rank %d is not: all ranks must run one program, and make the same calls",
				t.Rank(), place, rank))
		}
		if values[rank] = e.Value; err == nil && e.Error != nil {
			err = e.Error
		}
	}
	return values, err
}

// Trait is one thing that the ranks must share.
type Trait struct {
	// Words complete "rank 1 has …".
	Words, Digest string
}

// Agree is a meeting that refuses ranks with other traits, or other arithmetic.
func Agree(t Transport, place string, traits []Trait, err error) error {
	// These go first, since they can change any other digest.
	traits = append([]Trait{
		{"another instruction set", runtime.GOARCH + " " + kernel.Best().Name},
		{"a build by another version of Go", runtime.Version()},
		buildLevel(),
	}, traits...)
	all, err := Meet(t, place, traits, err)
	if err != nil {
		return err
	}
	for rank, theirs := range all {
		for i, trait := range all[0] {
			if i >= len(theirs) || theirs[i] != trait {
				return fmt.Errorf("rank %d differs from rank 0, in that it has %s: all ranks must make the same call, on like processors", rank, trait.Words)
			}
		}
	}
	return nil
}
