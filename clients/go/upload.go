package artifactbloom

import (
	"context"
	"fmt"
	"sync"

	"artifactbloom.invalid/client/wire"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
)

// putsPerAdd is how many blobs are put before their digests are added.
const putsPerAdd = 500

// A Put stores one blob, and returns only once it is whole in the store. It is called again for the
// same digest if a collector may have deleted the blob just after the first call.
type Put func(context.Context, Digest) error

// Upload checks the digests, puts each that is missing, and adds those to the catalog. It returns
// them, each once. If one put fails, those that have finished are still added. While a collector is
// deleting a blob it waits, for the client's Timeout at most.
func (l *Lease) Upload(ctx context.Context, digests []Digest, put Put) (uploaded []Digest, err error) {
	l.mutex.Lock()
	l.runningUploads++
	l.mutex.Unlock()
	undone := digests
	defer func() { l.endUpload(digests, undone, err) }()

	missing, err := l.Missing(ctx, digests)
	if err != nil {
		return nil, err
	}
	missing = distinct(missing)
	undone = missing
	for _, batch := range pieces(missing, putsPerAdd) {
		if err := l.uploadBatch(ctx, batch, put); err != nil {
			return nil, err
		}
		undone = undone[len(batch):]
	}
	return missing, nil
}

// Reserve is for a blob that can be put only once, as when its content is streamed from elsewhere.
// It waits until no collector is deleting the blob, and keeps any from beginning to until the lease
// ends. An Upload that begins afterwards calls its put once at most.
func (l *Lease) Reserve(ctx context.Context, digests []Digest) error {
	for _, piece := range pieces(digests, digestsPerMessage) {
		for pace := (pacer{patience: l.client.timeout}); len(piece) > 0; {
			reply, err := call(ctx, l.client, l.client.leases.ReserveUnderLease, &wire.ReserveUnderLeaseRequest{
				Catalog: l.client.catalog, LeaseId: l.id, Digests: pack(piece),
			})
			if err != nil {
				return l.noticeLoss(err)
			}
			l.note(Revision{}, reply.Stamp)
			if piece = unpackList(reply.Claimed); len(piece) > 0 && !pace.wait(ctx) {
				return stillClaimed(ctx, piece[0])
			}
		}
	}
	return nil
}

func (l *Lease) endUpload(asked, undone []Digest, err error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.runningUploads--
	if err == nil && len(l.notUploaded) > 0 {
		for _, digest := range asked {
			delete(l.notUploaded, digest)
		}
	}
	for _, digest := range undone {
		l.notUploaded[digest] = err
	}
}

func (l *Lease) uploadBatch(ctx context.Context, toPut []Digest, put Put) error {
	// A digest that a collector is deleting is not put again until that has finished. Meanwhile it is
	// offered with the batch's first stamp, which is older than any of its puts.
	_, firstStamp, _ := l.state()
	var claimed []Digest
	var pace pacer
	for left := len(toPut) + 1; len(toPut)+len(claimed) > 0; {
		_, stamp, _ := l.state()
		stored, err := l.putAll(ctx, toPut, put)
		offers := []struct {
			digests []Digest
			stamp   uint64
		}{{stored, stamp}, {claimed, firstStamp}}
		toPut, claimed = nil, nil
		for _, offer := range offers {
			if len(offer.digests) == 0 {
				continue
			}
			reply, addErr := l.add(ctx, offer.digests, offer.stamp)
			if err == nil {
				err = addErr
			}
			toPut = append(toPut, unpackList(reply.GetPutAgain())...)
			claimed = append(claimed, unpackList(reply.GetClaimed())...)
		}
		if err != nil {
			return err
		}
		if count := len(toPut) + len(claimed); count < left {
			left, pace = count, pacer{patience: l.client.timeout}
		}
		if left > 0 && !pace.wait(ctx) {
			return stillClaimed(ctx, append(claimed, toPut...)[0])
		}
	}
	return nil
}

// putAll returns the digests whose puts have succeeded, also with an error. It begins no put after
// one has failed, but lets those finish that are running.
func (l *Lease) putAll(ctx context.Context, digests []Digest, put Put) (stored []Digest, err error) {
	var mutex sync.Mutex
	err = forEach(ctx, digests, l.concurrency, func(digest Digest) error {
		if _, _, loss := l.state(); loss != nil {
			return loss
		}
		if err := put(ctx, digest); err != nil {
			return err
		}
		mutex.Lock()
		defer mutex.Unlock()
		stored = append(stored, digest)
		return nil
	})
	return stored, err
}

func (l *Lease) add(ctx context.Context, digests []Digest, stamp uint64) (*wire.AddUnderLeaseResponse, error) {
	seen, _, loss := l.state()
	if loss != nil {
		return nil, loss
	}
	request := &wire.AddUnderLeaseRequest{
		Catalog: l.client.catalog, LeaseId: l.id, SeenVersion: seen.Version, SeenCommitId: seen.CommitID[:],
		Digests: pack(digests), Stamp: stamp,
	}
	if len(digests) > 0 {
		request.WriteId = newID()
	}
	reply, err := call(ctx, l.client, l.client.leases.AddUnderLease, request)
	if err != nil {
		return nil, l.noticeLoss(err)
	}
	l.note(revisionOf(reply), reply.Stamp)
	return reply, nil
}

func stillClaimed(ctx context.Context, digest Digest) error {
	if ctx.Err() != nil {
		return asError(ctx.Err())
	}
	return &Error{codes.Unavailable, fmt.Sprintf(
		"a collector has not finished deleting %v, so it cannot be added yet; "+
			"'artifact-bloom status' says what holds it up", digest)}
}

// forEach calls work for each digest, `concurrency` at a time, until one call fails or the context
// ends. It waits for the calls that it has begun.
func forEach(ctx context.Context, digests []Digest, concurrency int, work func(Digest) error) error {
	group, stopped := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	for _, digest := range digests {
		digest := digest
		group.Go(func() error {
			if stopped.Err() != nil {
				return asError(stopped.Err())
			}
			return work(digest)
		})
	}
	return group.Wait()
}
