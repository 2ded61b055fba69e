package artifactbloom

import (
	"context"
	"sync"
	"time"

	"artifactbloom.invalid/client/wire"
	"google.golang.org/grpc/codes"
)

// A Revision names one state of a catalog. A restore can use a version's number again, but not its
// commit id. Where a Revision is an argument, the zero CommitID stands for any.
type Revision struct {
	Version  uint64
	CommitID [16]byte
}

type namesRevision interface {
	GetCatalogVersion() uint64
	GetCommitId() []byte
}

func revisionOf(reply namesRevision) Revision {
	revision := Revision{Version: reply.GetCatalogVersion()}
	copy(revision.CommitID[:], reply.GetCommitId())
	return revision
}

func (r Revision) wireCommitID() []byte {
	if r.CommitID == [16]byte{} {
		return nil
	}
	return r.CommitID[:]
}

// A Consistency says at which version a read is answered. Its zero value is Latest.
type Consistency struct {
	mode     readMode
	revision Revision
}

type readMode int

const (
	readLatest readMode = iota
	readCached
	readAt
	readAtLeast
)

// Latest reflects every write that was committed before the read.
func Latest() Consistency { return Consistency{} }

// Cached is the version that the server has in memory, which may be milliseconds old.
func Cached() Consistency { return Consistency{mode: readCached} }

// At is exactly this revision.
func At(revision Revision) Consistency { return Consistency{readAt, revision} }

// AtLeast is this revision or a later one.
func AtLeast(revision Revision) Consistency { return Consistency{readAtLeast, revision} }

func (c Consistency) onWire() *wire.Consistency {
	consistency := &wire.Consistency{CommitId: c.revision.wireCommitID()}
	switch c.mode {
	case readAt:
		consistency.Mode = &wire.Consistency_AtVersion{AtVersion: c.revision.Version}
	case readAtLeast:
		consistency.Mode = &wire.Consistency_AtLeastVersion{AtLeastVersion: c.revision.Version}
	default:
		consistency.Mode = &wire.Consistency_Latest{Latest: c.mode == readLatest}
	}
	return consistency
}

// Check says for each of any number of digests whether it is present, all at one revision.
func (c *Client) Check(
	ctx context.Context, digests []Digest, consistency Consistency,
) (present []bool, at Revision, err error) {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	// The later pieces name a version, which would otherwise skip the server's --confirm-url.
	confirmStore := consistency.mode != readAt
	for _, piece := range pieces(digests, digestsPerMessage) {
		request := &wire.BatchExistsRequest{Consistency: consistency.onWire(), ConfirmStore: confirmStore}
		reply, err := c.ask(ctx, request, piece)
		if err != nil {
			return nil, Revision{}, err
		}
		present = append(present, reply.Exists...)
		at = revisionOf(reply)
		consistency = At(at)
	}
	return present, at, nil
}

// Missing returns those of the digests that are absent at the latest version, in their order.
func (c *Client) Missing(ctx context.Context, digests []Digest) ([]Digest, error) {
	present, _, err := c.Check(ctx, digests, Latest())
	if err != nil {
		return nil, err
	}
	return absentOnes(digests, present), nil
}

func (c *Client) ask(
	ctx context.Context, request *wire.BatchExistsRequest, digests []Digest,
) (*wire.BatchExistsResponse, error) {
	request.Catalog = c.catalog
	request.Digests = pack(digests)
	reply, err := call(ctx, c, c.existence.BatchExists, request)
	if err == nil && len(reply.Exists) != len(digests) {
		return nil, &Error{codes.Internal, "the server's answer has the wrong length"}
	}
	return reply, err
}

// Exists says whether a digest is present at the latest version. Concurrent calls are merged into
// one read, which begins after each of them did, and takes the client's Timeout at most.
func (c *Client) Exists(ctx context.Context, digest Digest) (bool, error) {
	batch, index := c.joinBatch(digest)
	select {
	case <-batch.done:
		return batch.err == nil && batch.present[index], batch.err
	case <-ctx.Done():
		return false, asError(ctx.Err())
	}
}

type merger struct {
	mutex sync.Mutex
	// open has not been sent, and sent is the newest that has. Either may be nil.
	open, sent *mergedBatch
}

type mergedBatch struct {
	digests []Digest
	done    chan struct{}
	present []bool
	err     error
}

func (c *Client) joinBatch(digest Digest) (*mergedBatch, int) {
	m := &c.merger
	m.mutex.Lock()
	defer m.mutex.Unlock()
	// A digest of the wrong algorithm must fail only those calls that have the same.
	if m.open != nil && m.open.digests[0].algorithm != digest.algorithm {
		alone := &mergedBatch{digests: []Digest{digest}, done: make(chan struct{})}
		go c.readBatch(alone)
		return alone, 0
	}
	if m.open == nil {
		m.open = &mergedBatch{done: make(chan struct{})}
		go c.sendBatch(m.open, m.sent)
	}
	m.open.digests = append(m.open.digests, digest)
	return m.open, len(m.open.digests) - 1
}

// sendBatch gathers checks for as long as the batch before is under way, unless that is slow.
func (c *Client) sendBatch(batch, before *mergedBatch) {
	const longestGathering = 50 * time.Millisecond
	if before != nil {
		timer := time.NewTimer(longestGathering)
		select {
		case <-before.done:
		case <-timer.C:
		}
		timer.Stop()
	}
	c.merger.mutex.Lock()
	c.merger.open, c.merger.sent = nil, batch
	c.merger.mutex.Unlock()
	c.readBatch(batch)
}

func (c *Client) readBatch(batch *mergedBatch) {
	batch.present, _, batch.err = c.Check(c.closed, batch.digests, Latest())
	close(batch.done)
}
