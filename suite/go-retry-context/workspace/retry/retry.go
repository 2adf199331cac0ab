// Package retry repeats work that fails.
package retry

import (
	"context"
	"time"
)

// Do calls work up to attempts times, doubling the delay after each failure. It returns the last failure.
func Do(ctx context.Context, attempts int, delay time.Duration, work func() error) error {
	var err error
	for i := 0; i < attempts; i++ {
		if err = work(); err == nil {
			return nil
		}
		time.Sleep(delay << i)
	}
	return err
}
