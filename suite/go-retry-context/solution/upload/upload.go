// Package upload sends backups to the archive.
package upload

import (
	"context"
	"errors"
	"time"

	"example.com/backup/retry"
)

// ErrRejected means that the archive will never take this backup.
var ErrRejected = errors.New("rejected")

// Send tries put up to three times.
func Send(ctx context.Context, put func() error) error {
	return retry.Do(ctx, 3, 10*time.Millisecond, func() error {
		err := put()
		if errors.Is(err, ErrRejected) {
			return retry.Permanent(err)
		}
		return err
	})
}
