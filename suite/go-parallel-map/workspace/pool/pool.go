// Package pool runs work concurrently.
package pool

// Map applies f to every input.
func Map[In, Out any](inputs []In, workers int, f func(In) (Out, error)) ([]Out, error) {
	type result struct {
		out Out
		err error
	}
	results := make(chan result)
	for _, input := range inputs {
		go func(input In) {
			out, err := f(input)
			results <- result{out, err}
		}(input)
	}
	var outputs []Out
	for range inputs {
		r := <-results
		if r.err != nil {
			return nil, r.err
		}
		outputs = append(outputs, r.out)
	}
	return outputs, nil
}
