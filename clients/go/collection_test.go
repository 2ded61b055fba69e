package artifactbloom_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	artifactbloom "artifactbloom.invalid/client"
	"google.golang.org/grpc/codes"
)

type lease = artifactbloom.Lease

var atOnce = artifactbloom.CollectOptions{Grace: artifactbloom.NoGrace, Force: true}

// memoryStore has blobs, and one manifest that names `referenced`.
type memoryStore struct {
	blobs      sync.Map
	referenced []digest
	puts       atomic.Int64
}

func (s *memoryStore) put(_ context.Context, one digest) error {
	s.puts.Add(1)
	s.blobs.Store(one, nil)
	return nil
}

func (s *memoryStore) has(one digest) bool {
	_, isStored := s.blobs.Load(one)
	return isStored
}

func (s *memoryStore) forCollector() artifactbloom.Store {
	return artifactbloom.Store{
		Referenced: listing(s.referenced),
		Stored: func(yield func(digest) error) (err error) {
			s.blobs.Range(func(one, _ any) bool { err = yield(one.(digest)); return err == nil })
			return err
		},
		Delete: func(_ context.Context, one digest) error { s.blobs.Delete(one); return nil },
	}
}

func filledStore(client *artifactbloom.Client, stored, referenced []digest) *memoryStore {
	store := &memoryStore{referenced: referenced}
	for _, one := range stored {
		store.blobs.Store(one, nil)
	}
	must(client.Add(ctx, stored))
	return store
}

func TestUploadPutsEachMissingBlobOnceAndSeveralAtATime(t *testing.T) {
	client := newCatalog(t, "SERVER")
	all := samples("a", 1200)
	store := filledStore(client, all[:100], nil)
	// The first four puts can end only once all of them have begun.
	var begun atomic.Int64
	allBegun := make(chan struct{})
	put := func(ctx context.Context, one digest) error {
		if begun.Add(1) == 4 {
			close(allBegun)
		}
		<-allBegun
		return store.put(ctx, one)
	}
	expectEqual(t, client.WithLease(ctx, artifactbloom.LeaseOptions{Concurrency: 4}, func(held *lease) error {
		expectEqual(t, must(held.Upload(ctx, append(all, all[200]), put)), all[100:])
		return nil
	}), nil)
	expectEqual(t, store.puts.Load(), int64(1100))
	expectEqual(t, len(must(client.Missing(ctx, all))), 0)
}

func TestAFailedPutRecordsTheOthersAndSpoilsTheLeaseUntilItIsRepeated(t *testing.T) {
	client := newCatalog(t, "SERVER")
	store, full := &memoryStore{}, errors.New("the disk is full")
	for _, repeats := range []bool{false, true} {
		all := samples(map[bool]string{false: "a", true: "b"}[repeats], 10)
		err := client.WithLease(ctx, artifactbloom.LeaseOptions{}, func(held *lease) error {
			_, err := held.Upload(ctx, all, func(ctx context.Context, one digest) error {
				if one == all[7] {
					return full
				}
				return store.put(ctx, one)
			})
			expectEqual(t, []any{err, must(client.Missing(ctx, all))}, []any{full, all[7:]})
			if repeats {
				must(held.Upload(ctx, all, store.put))
			}
			return nil
		})
		expectEqual(t, []bool{err == nil, errors.Is(err, full)}, []bool{repeats, !repeats})
	}
}

func TestALeaseRenewsItselfAndSaysWhenItIsLost(t *testing.T) {
	client := newCatalog(t, "SERVER")
	options := artifactbloom.LeaseOptions{TTL: 3 * time.Second, Holder: "the nightly backup"}
	err := client.WithLease(ctx, options, func(held *lease) error {
		time.Sleep(options.TTL + time.Second/2)
		expectEqual(t, []error{held.Confirm(ctx), held.Err()}, []error{nil, nil})
		expectEqual(t, strings.Contains(command("lease", "list", "--catalog", catalogOf(t)), options.Holder), true)
		command("lease", "revoke", "--all", "--catalog", catalogOf(t))
		return nil
	})
	expectEqual(t, errors.Is(err, artifactbloom.ErrLeaseLost), true)
}

func TestALeaseHoldsWhatItFoundAgainstACollector(t *testing.T) {
	client := newCatalog(t, "SERVER")
	all := samples("a", 3)
	store := filledStore(client, all, all[:1])
	held := must(client.OpenLease(ctx, artifactbloom.LeaseOptions{}))
	expectEqual(t, len(must(held.Missing(ctx, all))), 0)
	impatient := atOnce
	impatient.MaxWait = 100 * time.Millisecond
	expectEqual(t, must(client.Collect(ctx, store.forCollector(), impatient)), artifactbloom.Collected{Retired: 2})
	store.referenced = all[:2]
	expectEqual(t, held.Close(ctx), nil)
	expectEqual(t, must(client.Collect(ctx, store.forCollector(), atOnce)), artifactbloom.Collected{Revived: 1, Deleted: 1})
	expectEqual(t, []bool{store.has(all[1]), store.has(all[2])}, []bool{true, false})
}

func TestABlobThatIsDeletedJustAfterItsPutIsPutAgainUnlessItWasReserved(t *testing.T) {
	client := newCatalog(t, "SERVER")
	for prefix, reserves := range map[string]bool{"plain": false, "reserved": true} {
		one := samples(prefix, 1)
		store := filledStore(client, one, nil)
		expectEqual(t, must(client.Collect(ctx, store.forCollector(), artifactbloom.CollectOptions{Force: true})).Retired, uint64(1))
		impatient := atOnce
		impatient.MaxWait = time.Millisecond
		expectEqual(t, client.WithLease(ctx, artifactbloom.LeaseOptions{}, func(held *lease) error {
			if reserves {
				expectEqual(t, held.Reserve(ctx, one), nil)
			}
			_, err := held.Upload(ctx, one, func(ctx context.Context, one digest) error {
				if err := store.put(ctx, one); err != nil || store.puts.Load() > 1 {
					return err
				}
				_, err := client.Collect(ctx, store.forCollector(), impatient)
				return err
			})
			return err
		}), nil)
		expectEqual(t, []any{store.puts.Load() == 1, store.has(one[0])}, []any{reserves, true})
		must(client.Remove(ctx, one))
	}
}

func TestCollectKeepsGarbageForTheGraceAndHasItsGuards(t *testing.T) {
	client := newCatalog(t, "SERVER")
	all := samples("a", 10)
	store := filledStore(client, all, all[:2])
	_, err := client.Collect(ctx, store.forCollector(), artifactbloom.CollectOptions{})
	expectFailure(t, err, codes.FailedPrecondition, "leaves out")
	store.referenced = all[:9]
	expectEqual(t, must(client.Collect(ctx, store.forCollector(), artifactbloom.CollectOptions{DryRun: true})).Garbage, all[9:])
	for _, retired := range []uint64{1, 0} {
		result := must(client.Collect(ctx, store.forCollector(), artifactbloom.CollectOptions{}))
		expectEqual(t, result, artifactbloom.Collected{Retired: retired})
	}
	store.blobs.Delete(all[0])
	result, err := client.Collect(ctx, store.forCollector(), artifactbloom.CollectOptions{})
	expectEqual(t, []any{errors.Is(err, artifactbloom.ErrBlobsLost), result.Lost}, []any{true, all[:1]})
}

func TestAListingThatFailsDeletesNothing(t *testing.T) {
	client := newCatalog(t, "SERVER")
	all := samples("a", 4)
	broken := errors.New("a manifest is unreadable")
	store := filledStore(client, all, all).forCollector()
	store.Referenced = func(yield func(digest) error) error { _ = yield(all[0]); return broken }
	_, err := client.Collect(ctx, store, atOnce)
	expectEqual(t, []any{err, len(must(client.Missing(ctx, all)))}, []any{broken, 0})
}

func TestADeleteThatFailsIsLeftToTheNextRunAndOneThatTimesOutStaysClaimed(t *testing.T) {
	client := newCatalog(t, "SERVER")
	all := samples("a", 3)
	memory := filledStore(client, all, all[:1])
	store, refused := memory.forCollector(), errors.New("refused")
	store.Delete = func(ctx context.Context, one digest) error {
		if one == all[1] {
			return refused
		}
		return memory.forCollector().Delete(ctx, one)
	}
	result, err := client.Collect(ctx, store, atOnce)
	expectEqual(t, []any{errors.Is(err, refused), result.Deleted}, []any{true, uint64(1)})

	store.Delete = func(ctx context.Context, _ digest) error { <-ctx.Done(); return ctx.Err() }
	hurried := atOnce
	hurried.DeleteTimeout = 50 * time.Millisecond
	_, err = client.Collect(ctx, store, hurried)
	expectEqual(t, errors.Is(err, context.DeadlineExceeded), true)
	expectEqual(t, must(client.Collect(ctx, memory.forCollector(), atOnce)).Deleted, uint64(0))
	takingOver := atOnce
	takingOver.TakeOver = true
	expectEqual(t, must(client.Collect(ctx, memory.forCollector(), takingOver)).Deleted, uint64(1))
}

func TestACollectionWhoseContextEndsFinishesItsBatchAndLeavesNoClaim(t *testing.T) {
	client := newCatalog(t, "SERVER")
	all := samples("a", 301)
	memory := filledStore(client, all, all[:1])
	stopping, stop := context.WithCancel(ctx)
	store := memory.forCollector()
	store.Delete = func(ctx context.Context, one digest) error { stop(); return memory.forCollector().Delete(ctx, one) }
	result, err := client.Collect(stopping, store, atOnce)
	expectEqual(t, []any{errors.Is(err, context.Canceled), result.Deleted}, []any{true, uint64(200)})
	expectEqual(t, client.WithLease(ctx, artifactbloom.LeaseOptions{}, func(held *lease) error {
		_, err := held.Upload(ctx, all, memory.put)
		return err
	}), nil)
}
