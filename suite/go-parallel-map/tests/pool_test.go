package tests

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/gallery/pool"
)

func TestExactlyWorkersRunAtOnceAndOrderIsKept(t *testing.T) {
	var running, started atomic.Int32
	var firstThree sync.WaitGroup
	firstThree.Add(3)
	got, err := pool.Map([]int{0, 1, 2, 3, 4, 5, 6, 7}, 3, func(n int) (int, error) {
		defer running.Add(-1)
		if running.Add(1) > 3 {
			t.Error("more than 3 calls ran at once")
		}
		if started.Add(1) <= 3 {
			firstThree.Done()
			firstThree.Wait()
		}
		time.Sleep(time.Duration(8-n) * time.Millisecond)
		return n * n, nil
	})
	if err != nil || fmt.Sprint(got) != "[0 1 4 9 16 25 36 49]" {
		t.Fatalf("got %v, %v", got, err)
	}
}

func TestAFailureStopsNewWorkAndWaitsForTheRest(t *testing.T) {
	broken := errors.New("broken")
	var started, ended atomic.Int32
	_, err := pool.Map(make([]int, 200), 2, func(int) (int, error) {
		defer ended.Add(1)
		if started.Add(1) == 2 {
			return 0, broken
		}
		time.Sleep(20 * time.Millisecond)
		return 0, nil
	})
	if !errors.Is(err, broken) || started.Load() > 100 || ended.Load() != started.Load() {
		t.Fatalf("got %v with %d started and %d ended", err, started.Load(), ended.Load())
	}
}
