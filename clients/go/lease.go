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

// ErrLeaseLost says that a lease has expired or was revoked, so that the blobs which it found
// present may be gone. Do the whole upload again, under a new lease.
var ErrLeaseLost = errors.New("artifact-bloom: the lease is lost")

// LeaseOptions configure a Lease. The zero value will do.
type LeaseOptions struct {
	// TTL is how long the lease outlives this process. The default is a minute.
	TTL time.Duration
	// Holder tells an operator whose lease it is. The default names this process.
	Holder string
	// Concurrency is how many puts each Upload runs at once. The default is 1.
	Concurrency int
}

// A Lease keeps every blob that it finds present, or uploads, in the store until it ends. It renews
// itself.
type Lease struct {
	client       *Client
	id, identity []byte
	ttl          time.Duration
	concurrency  int
	stopRenewing context.CancelFunc

	mutex sync.Mutex
	// The newest revision that a reply has named. Each call has the server confirm it, so a restore
	// or a failover cannot lose what the holder relies on unnoticed.
	seen Revision
	// The highest of any reply. An add shows with it that its puts began after that reply.
	stamp          uint64
	expiresAt      time.Time
	loss           error
	runningUploads int
	// Why each of these was not uploaded, unless a later upload has made up for it.
	notUploaded map[Digest]error
}

// WithLease runs work under a new lease. Write the manifest within work. The upload is safe only if
// this returns nil, so tell your own caller of success only afterwards.
func (c *Client) WithLease(ctx context.Context, options LeaseOptions, work func(*Lease) error) error {
	lease, err := c.OpenLease(ctx, options)
	if err != nil {
		return err
	}
	// Also after a panic. It only spares a collector the wait for the lease to expire.
	defer func() {
		hurried, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		if !errors.Is(lease.Err(), errLeaseClosed) {
			_ = lease.Close(hurried)
		}
	}()
	if err := work(lease); err != nil {
		return err
	}
	return lease.Close(ctx)
}

var errLeaseClosed = fmt.Errorf("%w: it is closed", ErrLeaseLost)

// OpenLease is for a lease that outlives one function. It renews itself until Close, whatever
// becomes of the context. Prefer WithLease, whose result cannot be overlooked.
func (c *Client) OpenLease(ctx context.Context, options LeaseOptions) (*Lease, error) {
	lease := &Lease{
		client: c, id: newID(), ttl: orDefault(options.TTL, time.Minute),
		concurrency: orDefault(options.Concurrency, 1), notUploaded: map[Digest]error{},
	}
	if options.Holder == "" {
		options.Holder = thisProcess()
	}
	sentAt := time.Now()
	reply, err := call(ctx, c, c.leases.OpenLease, &wire.OpenLeaseRequest{
		Catalog: c.catalog, LeaseId: lease.id, TtlSeconds: lease.ttl.Seconds(), Holder: options.Holder,
	})
	if err != nil {
		return nil, err
	}
	lease.identity, lease.seen = reply.CatalogIdentity, revisionOf(reply)
	lease.expiresAt = sentAt.Add(seconds(reply.ExpiresInSeconds))
	renewing, stop := context.WithCancel(c.closed)
	lease.stopRenewing = stop
	go lease.keepRenewing(renewing)
	return lease, nil
}

// Close ends the lease. It returns nil only if the lease has held all along, and every Upload has
// ended, and has succeeded or was repeated with success.
func (l *Lease) Close(ctx context.Context) error {
	l.stopRenewing()
	l.mutex.Lock()
	verdict, seen := l.loss, l.seen
	l.loss = errLeaseClosed
	if verdict == nil && l.runningUploads > 0 {
		verdict = &Error{codes.FailedPrecondition, "an upload is still running; wait for it before writing the manifest"}
	}
	for digest, cause := range l.notUploaded {
		if verdict == nil {
			verdict = fmt.Errorf("artifact-bloom: %v was not uploaded: %w", digest, cause)
		}
	}
	l.mutex.Unlock()
	_, err := call(ctx, l.client, l.client.leases.CloseLease, &wire.CloseLeaseRequest{
		Catalog: l.client.catalog, LeaseId: l.id, SeenVersion: seen.Version, SeenCommitId: seen.CommitID[:],
	})
	if verdict != nil {
		return verdict
	}
	return l.noticeLoss(err)
}

// Confirm returns nil only if the lease has held from its opening until a moment during this call.
// It serves uploads that share one lease: each is safe once it has written its manifest, and this
// has then succeeded.
func (l *Lease) Confirm(ctx context.Context) error {
	_, err := l.add(ctx, nil, 0)
	return err
}

// Err returns, without a call, why the lease can no longer be relied on: it is closed or lost, or has
// not been renewed in time. Nil is no proof that it holds.
func (l *Lease) Err() error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.loss == nil && time.Now().After(l.expiresAt) {
		return fmt.Errorf("%w: it was not renewed in time", ErrLeaseLost)
	}
	return l.loss
}

// Missing returns those of the digests that are absent, in their order. The lease holds the others.
func (l *Lease) Missing(ctx context.Context, digests []Digest) ([]Digest, error) {
	var missing []Digest
	for _, piece := range pieces(digests, digestsPerMessage) {
		seen, _, err := l.state()
		if err != nil {
			return nil, err
		}
		request := &wire.BatchExistsRequest{Consistency: AtLeast(seen).onWire(), CatalogIdentity: l.identity}
		request.Consistency.Leased = true
		reply, err := l.client.ask(ctx, request, piece)
		if err != nil {
			return nil, l.noticeLoss(err)
		}
		l.note(revisionOf(reply), 0)
		missing = append(missing, absentOnes(piece, reply.Exists)...)
	}
	return missing, nil
}

func (l *Lease) keepRenewing(ctx context.Context) {
	request := &wire.RenewLeaseRequest{Catalog: l.client.catalog, LeaseId: l.id}
	for sentAt := time.Now(); sleep(ctx, time.Until(sentAt.Add(l.ttl/3))) == nil; {
		sentAt = time.Now()
		attempt, cancel := context.WithTimeout(ctx, l.ttl/3)
		reply, err := call(attempt, l.client, l.client.leases.RenewLease, request)
		cancel()
		// After any other error, the next renewal may still be in time.
		if errors.Is(l.noticeLoss(err), ErrLeaseLost) {
			return
		}
		if err == nil {
			l.mutex.Lock()
			l.expiresAt = sentAt.Add(seconds(reply.ExpiresInSeconds))
			l.mutex.Unlock()
		}
	}
}

func (l *Lease) state() (seen Revision, stamp uint64, loss error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.seen, l.stamp, l.loss
}

func (l *Lease) note(revision Revision, stamp uint64) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if revision.Version > l.seen.Version {
		l.seen = revision
	}
	if stamp > l.stamp {
		l.stamp = stamp
	}
}

// noticeLoss returns the result of a call, as ErrLeaseLost if that is what it means.
func (l *Lease) noticeLoss(err error) error {
	if err == nil {
		return nil
	}
	// NotFound says that the catalog was dropped.
	failure := asError(err)
	if failure.Code != codes.Aborted && failure.Code != codes.NotFound {
		return err
	}
	loss := fmt.Errorf("%w: %s", ErrLeaseLost, failure.Message)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.loss == nil {
		l.loss = loss
	}
	return loss
}
