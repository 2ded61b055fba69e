package artifactbloom

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"artifactbloom.invalid/client/wire"
	"google.golang.org/grpc/codes"
)

// ErrBlobsLost says that a collection has succeeded, and has found that referenced blobs are gone.
// The Collected that comes with it names them.
var ErrBlobsLost = errors.New("artifact-bloom: blobs are referenced, and the store lacks them")

// NoGrace, as the Grace of a collection, makes one run retire the garbage, wait for the open leases,
// and delete it. Use it only if every uploader holds a lease.
const NoGrace time.Duration = -1

// A Store is what a collector needs of your store. Each Lister must make a new listing each time.
type Store struct {
	// Referenced lists every digest that a manifest names, from each manifest that was whole before
	// the call.
	Referenced Lister
	// Stored lists the store's blobs, and may be nil. Without it the catalog is not compared with
	// the store, and blobs that were never added stay.
	Stored Lister
	// Delete must have deleted the blob when it returns, and succeed if the blob is gone already.
	Delete func(context.Context, Digest) error
}

// CollectOptions are the options of the command `artifact-bloom collect`. Zero is each one's default.
type CollectOptions struct {
	// Grace is how long a retired blob stays in the store: 24 hours, or see NoGrace.
	Grace time.Duration
	// DryRun changes nothing, and lists the garbage in the result.
	DryRun bool
	// MaxRemoval is the percentage of the blobs that may be garbage, or missing: 50. Force allows any.
	MaxRemoval int
	Force      bool
	// TakeOver gives your word that no delete of an earlier run can still take effect.
	TakeOver bool
	// Concurrency is how many blobs are deleted at once: 1.
	Concurrency int
	// MaxWait is how long a run with NoGrace waits for leases: without limit.
	MaxWait time.Duration
	// MaxLife is how long the whole run may take, up to a week: 12 hours.
	MaxLife time.Duration
	// DeleteTimeout is the deadline of each delete: 5 minutes.
	DeleteTimeout time.Duration
	// TTL is how long deletes go on while no server can be reached, up to 5 minutes: 20 seconds.
	TTL time.Duration
}

// Collected says what a run has done, or what a dry run would do.
type Collected struct {
	Retired, Revived, Deleted uint64
	// Missing counts the digests that became absent since the store lacks their blobs.
	Missing uint64
	// Lost has the digests that are referenced, and whose blobs are gone.
	Lost []Digest
	// From a dry run: what would be retired or deleted, and why a real run would be refused, if so.
	Garbage []Digest
	Warning string
}

// Collect makes unreferenced digests absent, and deletes the blobs of those that have been absent
// for the grace. Run it on a schedule, while uploads go on. A run that fails loses nothing, and the
// next one carries on. When the context ends, the deletes that have begun are allowed to finish.
func (c *Client) Collect(ctx context.Context, store Store, options CollectOptions) (Collected, error) {
	if store.Referenced == nil || (store.Delete == nil && !options.DryRun) {
		return Collected{}, errors.New("artifact-bloom: a collection needs the store's Referenced and Delete")
	}
	run := &collectorRun{
		client: c, store: store, options: options, id: newID(), ttl: orDefault(options.TTL, 20*time.Second),
	}
	if run.ttl > 5*time.Minute {
		run.ttl = 5 * time.Minute
	}
	if err := run.begin(ctx); err != nil {
		return Collected{}, err
	}
	defer run.end()
	renewing, stopRenewing := context.WithCancel(c.closed)
	defer stopRenewing()
	go run.keepRenewing(renewing)

	err := run.work(ctx)
	result, state := run.result, run.state
	result.Retired, result.Revived, result.Deleted = state.Retired, state.Revived, state.Deleted
	result.Missing, result.Warning = state.Missing, state.Warning
	if err == nil {
		err = run.deleteFailure
	}
	if err == nil && state.Lost > 0 && !options.DryRun {
		err = fmt.Errorf("%w: %d of them", ErrBlobsLost, state.Lost)
	}
	return result, err
}

// A collectorRun does the tasks that the server gives it. collection.proto describes them.
type collectorRun struct {
	client  *Client
	store   Store
	options CollectOptions
	id      []byte
	ttl     time.Duration
	state   *wire.CollectionState
	result  Collected

	mutex sync.Mutex
	// When the last renewal that succeeded was sent.
	renewedAt time.Time
	// Why the run may not go on.
	stopCause     error
	deleteFailure error
	// The deletes that may still take effect, with their deadlines.
	running map[Digest]time.Time
}

// begin waits out a collector that has died. The server refuses if that one is alive.
func (r *collectorRun) begin(ctx context.Context) (err error) {
	// An upload of a claimed digest waits until its whole batch is deleted.
	const batchSize = 200
	options := r.options
	grace := orDefault(options.Grace, 24*time.Hour).Seconds()
	if options.Grace == NoGrace {
		grace = 0
	}
	maxRemoval := uint32(orDefault(options.MaxRemoval, 50))
	request := &wire.BeginCollectionRequest{
		Catalog: r.client.catalog, RunId: r.id, TtlSeconds: r.ttl.Seconds(), Holder: thisProcess(),
		BatchSize: batchSize, Fence: wire.Fence_FENCE_NONE, ListsStore: r.store.Stored != nil,
		GraceSeconds: &grace, MaxLifeSeconds: options.MaxLife.Seconds(), MaxRemovalPercent: &maxRemoval,
		Force: options.Force, DryRun: options.DryRun, TakeOver: options.TakeOver,
	}
	if maxWait := options.MaxWait.Seconds(); maxWait > 0 {
		request.MaxWaitSeconds = &maxWait
	}
	r.running = map[Digest]time.Time{}
	for watchedSince := time.Now(); ; request.WatchedSeconds = time.Since(watchedSince).Seconds() {
		r.state, err = call(ctx, r.client, r.client.collection.BeginCollection, request)
		if err != nil || r.state.Task != wire.Task_TASK_WATCH {
			return err
		}
		if request.OtherRenewals == nil || *request.OtherRenewals != r.state.OtherRenewals {
			watchedSince = time.Now()
		}
		request.OtherRenewals = &r.state.OtherRenewals
		if err := sleep(ctx, 250*time.Millisecond); err != nil {
			return err
		}
	}
}

func (r *collectorRun) work(ctx context.Context) error {
	for r.state.Task != wire.Task_TASK_DONE {
		done := &wire.ContinueCollectionRequest{
			Catalog: r.client.catalog, RunId: r.id, Step: r.state.Step,
			SeenVersion: r.state.CatalogVersion, SeenCommitId: r.state.CommitId,
		}
		if err := r.doTask(ctx, done); err != nil {
			return err
		}
		// What was deleted is recorded even if the context has ended, so that no digest stays claimed.
		callCtx := ctx
		if done.Deleted != nil {
			callCtx, done.Stop = r.client.closed, ctx.Err() != nil
		}
		state, err := callFor(callCtx, r.client, r.client.timeout, r.client.collection.ContinueCollection, done)
		if err != nil {
			return err
		}
		if r.state = state; done.Stop {
			return asError(ctx.Err())
		}
	}
	return nil
}

// doTask puts the result of the present task into `done`.
func (r *collectorRun) doTask(ctx context.Context, done *wire.ContinueCollectionRequest) error {
	digests := unpackList(r.state.Digests)
	switch r.state.Task {
	case wire.Task_TASK_PROCEED:
		return sleep(ctx, seconds(r.state.WaitSeconds))
	case wire.Task_TASK_LIST:
		if r.store.Stored != nil {
			if err := r.sendListing(ctx, wire.Listing_LISTING_STORED, r.store.Stored, &done.ListedCount); err != nil {
				return err
			}
		}
		return r.sendListing(ctx, wire.Listing_LISTING_REFERENCED, r.store.Referenced, &done.ListedCount)
	case wire.Task_TASK_DELETE:
		deleted, err := r.deleteAll(digests)
		done.Deleted = pack(deleted)
		return err
	case wire.Task_TASK_SHOW_LOST:
		r.result.Lost = append(r.result.Lost, digests...)
	case wire.Task_TASK_SHOW_TO_RETIRE, wire.Task_TASK_SHOW_TO_DELETE:
		r.result.Garbage = append(r.result.Garbage, digests...)
	default:
		return &Error{codes.Unimplemented, "the server has a task that this client lacks; upgrade it"}
	}
	return nil
}

func (r *collectorRun) sendListing(ctx context.Context, listing wire.Listing, list Lister, count *uint64) error {
	return list.inMessages(func(piece []Digest) error {
		_, err := callFor(ctx, r.client, r.client.timeout, r.client.collection.SendListing, &wire.SendListingRequest{
			Catalog: r.client.catalog, RunId: r.id, Step: r.state.Step, Listing: listing, Part: *count,
			Digests: pack(piece),
		})
		*count += uint64(len(piece))
		return err
	})
}

// deleteAll returns the digests whose blobs are gone. A delete that fails leaves its digest claimed,
// and the run goes on. One that times out may yet take effect, so it ends the run.
func (r *collectorRun) deleteAll(claimed []Digest) (deleted []Digest, err error) {
	err = forEach(r.client.closed, claimed, orDefault(r.options.Concurrency, 1), func(digest Digest) error {
		if err := r.checkMayDelete(); err != nil {
			return err
		}
		deadline := time.Now().Add(orDefault(r.options.DeleteTimeout, 5*time.Minute))
		ctx, cancel := context.WithDeadline(context.Background(), deadline)
		defer cancel()
		r.mutex.Lock()
		r.running[digest] = deadline
		r.mutex.Unlock()
		err := r.store.Delete(ctx, digest)

		r.mutex.Lock()
		defer r.mutex.Unlock()
		if err == nil {
			deleted = append(deleted, digest)
		} else if err = fmt.Errorf("artifact-bloom: cannot delete %v: %w", digest, err); ctx.Err() != nil {
			return err
		} else if r.deleteFailure == nil {
			r.deleteFailure = err
		}
		delete(r.running, digest)
		return nil
	})
	return deleted, err
}

func (r *collectorRun) checkMayDelete() error {
	for {
		r.mutex.Lock()
		renewedAt, stopCause := r.renewedAt, r.stopCause
		r.mutex.Unlock()
		// The monotonic clock stands still while the machine is suspended, and the other may be
		// stepped, so either can make a renewal due.
		if stopCause != nil || (time.Since(renewedAt) < r.ttl/2 && time.Since(renewedAt.Round(0)) < r.ttl/2) {
			return stopCause
		}
		if err := r.renew(r.client.closed); err != nil {
			return err
		}
	}
}

func (r *collectorRun) renew(ctx context.Context) error {
	sentAt := time.Now()
	request := &wire.RenewCollectionRequest{Catalog: r.client.catalog, RunId: r.id}
	_, err := call(ctx, r.client, r.client.collection.RenewCollection, request)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if err == nil && sentAt.After(r.renewedAt) {
		r.renewedAt = sentAt
	} else if err != nil && !mayPass(asError(err).Code) && !errors.Is(err, context.DeadlineExceeded) {
		r.stopCause = err
	}
	return err
}

func (r *collectorRun) keepRenewing(ctx context.Context) {
	for sleep(ctx, r.ttl/4) == nil {
		// A delete that ignores its context cannot be stopped. Without renewals, at least the status
		// shows that the run has fallen silent, and another can begin.
		if !r.hasLateDelete() {
			attempt, cancel := context.WithTimeout(ctx, r.ttl/4)
			_ = r.renew(attempt)
			cancel()
		}
	}
}

func (r *collectorRun) hasLateDelete() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, deadline := range r.running {
		if time.Now().After(deadline) {
			return true
		}
	}
	return false
}

// end may fail, and the next run then takes this one for dead.
func (r *collectorRun) end() {
	ctx, cancel := context.WithTimeout(r.client.closed, 5*time.Second)
	defer cancel()
	r.mutex.Lock()
	request := &wire.EndCollectionRequest{Catalog: r.client.catalog, RunId: r.id, DeletesHaveEnded: len(r.running) == 0}
	r.mutex.Unlock()
	_, _ = call(ctx, r.client, r.client.collection.EndCollection, request)
}
