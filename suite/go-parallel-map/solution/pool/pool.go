// Package pool runs work concurrently.
package pool

import (
	"sync"
	"sync/atomic"
)

// Map applies f to every input, at most workers at once, and keeps their order. It stops at the first error.
func Map[In, Out any](inputs []In, workers int, f func(In) (Out, error)) ([]Out, error) {
	outputs := make([]Out, len(inputs))
	var taken atomic.Int64
	var failure atomic.Pointer[error]
	var running sync.WaitGroup
	for w := 0; w < workers; w++ {
		running.Add(1)
		go func() {
			defer running.Done()
			for failure.Load() == nil {
				i := int(taken.Add(1)) - 1
				if i >= len(inputs) {
					return
				}
				var err error
				if outputs[i], err = f(inputs[i]); err != nil {
					failure.CompareAndSwap(nil, &err)
				}
			}
		}()
	}
	running.Wait()
	if err := failure.Load(); err != nil {
		return nil, *err
	}
	return outputs, nil
}
