package artifactbloom

import (
	"context"
	"errors"
	"io"
	"time"

	"artifactbloom.invalid/client/wire"
)

// Export passes all digests of one revision to take, in ascending order, and returns that revision.
// If the connection breaks, it goes on where it was. An error of take ends it, and is returned.
func (c *Client) Export(
	ctx context.Context, consistency Consistency, take func(Digest) error,
) (at Revision, err error) {
	// After a break, the same revision comes again from its start.
	var received, taken int
	open := func(ctx context.Context) (receiver[*wire.ExportResponse], error) {
		received = 0
		return c.catalogs.Export(ctx, &wire.ExportRequest{Catalog: c.catalog, Consistency: consistency.onWire()})
	}
	err = followStream(ctx, c, open, func(page *wire.ExportResponse) error {
		at = revisionOf(page)
		consistency = At(at)
		for _, digest := range unpack(page.Packed, page) {
			if received++; received <= taken {
				continue
			}
			taken++
			if err := take(digest); err != nil {
				return err
			}
		}
		return nil
	})
	return at, err
}

// A Change is what one version did.
type Change struct {
	Revision
	Added, Removed []Digest
}

// Watch passes every version after `since` to take, once and in order, until the context ends or
// take returns an error. If the connection breaks, it goes on where it was.
func (c *Client) Watch(ctx context.Context, since Revision, take func(Change) error) error {
	return c.watch(ctx, since, false, take)
}

// Changes is like Watch, but ends at the version that is the latest when it begins.
func (c *Client) Changes(ctx context.Context, since Revision, take func(Change) error) error {
	return c.watch(ctx, since, true, take)
}

func (c *Client) watch(ctx context.Context, since Revision, stopAtHead bool, take func(Change) error) error {
	var change Change
	open := func(ctx context.Context) (receiver[*wire.WatchResponse], error) {
		// After a break, a version that was not whole comes again.
		change = Change{}
		return c.catalogs.Watch(ctx, &wire.WatchRequest{
			Catalog: c.catalog, SinceVersion: since.Version, SinceCommitId: since.wireCommitID(),
			StopAtHead: stopAtHead,
		})
	}
	return followStream(ctx, c, open, func(part *wire.WatchResponse) error {
		change.Added = append(change.Added, unpack(part.Added, part)...)
		change.Removed = append(change.Removed, unpack(part.Removed, part)...)
		if part.Continues {
			return nil
		}
		since = revisionOf(part)
		whole := Change{since, change.Added, change.Removed}
		change = Change{}
		return take(whole)
	})
}

type receiver[Message any] interface{ Recv() (Message, error) }

// followStream passes on the messages of a stream, and opens it again whenever it breaks.
func followStream[Message any](
	ctx context.Context, c *Client, open func(context.Context) (receiver[Message], error),
	take func(Message) error,
) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for pace := (pacer{patience: c.timeout}); ; {
		began := time.Now()
		stream, err := open(ctx)
		for err == nil {
			var message Message
			if message, err = stream.Recv(); err == nil {
				if err := take(message); err != nil {
					return err
				}
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		// A stream that has lasted shows that the outage before it was over.
		if time.Since(began) > c.timeout {
			pace = pacer{patience: c.timeout}
		}
		if err := c.pauseAfter(ctx, err, &pace); err != nil {
			return err
		}
	}
}
