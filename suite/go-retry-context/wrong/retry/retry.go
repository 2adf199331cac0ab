// Package retry repeats work that fails.
package retry

import (
	"context"
	"errors"
	"time"
)

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// Permanent marks err as not worth another attempt.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanent{err}
}

// Do calls work up to attempts times, doubling the delay after each failure. It returns the last failure.
func Do(ctx context.Context, attempts int, delay time.Duration, work func() error) error {
	var err error
	for i := 0; i < attempts; i++ {
		if ctx.Err() != nil {
			return errors.Join(ctx.Err(), err)
		}
		err = work()
		if _, stop := err.(permanent); err == nil || stop || i == attempts-1 {
			break
		}
		select {
		case <-ctx.Done():
		case <-time.After(delay << i):
		}
	}
	return err
}
