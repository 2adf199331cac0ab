package tests

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"example.com/backup/retry"
	"example.com/backup/upload"
)

var errDown = errors.New("down")

func failing(calls *int, err error) func() error {
	return func() error { *calls++; return err }
}

func TestAnEndedContextStopsTheSleepAndFurtherAttempts(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	err := retry.Do(ctx, 3, time.Hour, func() error { time.AfterFunc(5*time.Millisecond, cancel); return errDown })
	if !errors.Is(err, context.Canceled) || !errors.Is(err, errDown) {
		t.Fatalf("got %v", err)
	}
	calls := 0
	if err := retry.Do(ctx, 3, 0, failing(&calls, errDown)); calls != 0 || !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v after %d calls", err, calls)
	}
}

func TestNoSleepAfterTheLastAttempt(t *testing.T) {
	if err := retry.Do(context.Background(), 1, time.Hour, failing(new(int), errDown)); !errors.Is(err, errDown) {
		t.Fatalf("got %v", err)
	}
}

func TestAWrappedPermanentErrorStopsTheRetries(t *testing.T) {
	calls := 0
	err := retry.Do(context.Background(), 3, 0, failing(&calls, fmt.Errorf("saving: %w", retry.Permanent(errDown))))
	if calls != 1 || !errors.Is(err, errDown) {
		t.Fatalf("got %v after %d calls", err, calls)
	}
}

func TestTheUploaderRetriesAllButRejections(t *testing.T) {
	for cause, want := range map[error]int{errDown: 3, upload.ErrRejected: 1} {
		calls := 0
		err := upload.Send(context.Background(), failing(&calls, fmt.Errorf("put: %w", cause)))
		if calls != want || !errors.Is(err, cause) {
			t.Errorf("%v: got %v after %d calls", cause, err, calls)
		}
	}
}
