package main

import (
	"context"
	"time"

	artifactbloom "artifactbloom.invalid/client"
	"golang.org/x/sync/errgroup"
)

func missingWithin(
	ctx context.Context, timeout time.Duration, lease *sharedLease, digests []artifactbloom.Digest,
) ([]artifactbloom.Digest, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return lease.Missing(ctx, digests)
}

// forEach calls work for a few items at a time, until one call fails.
func forEach[Item any](ctx context.Context, items []Item, work func(context.Context, Item) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for _, item := range items {
		item := item
		group.Go(func() error { return work(ctx, item) })
	}
	return group.Wait()
}
