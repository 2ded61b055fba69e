package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"time"

	"google.golang.org/grpc"

	pb "artifact_bloom/v1"
)

type digest = [sha256.Size]byte

const (
	timeToLive = 60 * time.Second
	batchSize  = 1000
)

// A lease keeps every blob that it finds present, or uploads, from being collected until it is
// closed. This one is of the catalog "default", and is for one goroutine.
type lease struct {
	leases       pb.LeaseServiceClient
	existence    pb.ExistenceServiceClient
	id, identity []byte
	// The newest version that a reply has named. Every call sends it back, so that the lease ends
	// if the database loses that version.
	version  uint64
	commitID []byte
	// An add sends the stamp that was known before its blobs were put.
	stamp        uint64
	stopRenewing context.CancelFunc
}

func openLease(ctx context.Context, connection *grpc.ClientConn, holder string) (*lease, error) {
	leases := pb.NewLeaseServiceClient(connection)
	opened, err := leases.OpenLease(ctx, &pb.OpenLeaseRequest{TtlSeconds: timeToLive.Seconds(), Holder: holder})
	if err != nil {
		return nil, err
	}
	renewing, stop := context.WithCancel(ctx)
	go func() {
		for {
			select {
			case <-renewing.Done():
				return
			case <-time.After(timeToLive / 3):
				// If renewals fail for too long, closing the lease says so.
				_, _ = leases.RenewLease(renewing, &pb.RenewLeaseRequest{LeaseId: opened.LeaseId})
			}
		}
	}()
	return &lease{
		leases: leases, existence: pb.NewExistenceServiceClient(connection),
		id: opened.LeaseId, identity: opened.CatalogIdentity,
		version: opened.CatalogVersion, commitID: opened.CommitId,
		stamp: opened.Stamp, stopRenewing: stop,
	}, nil
}

// upload calls put for each digest that the store lacks, and adds those to the catalog.
func (l *lease) upload(ctx context.Context, digests []digest, put func(digest) error) error {
	for len(digests) > 0 {
		batch := digests
		if len(batch) > batchSize {
			batch = batch[:batchSize]
		}
		digests = digests[len(batch):]
		pending, err := l.missing(ctx, batch)
		for err == nil && len(pending) > 0 {
			pending, err = l.putAndAdd(ctx, pending, put)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// close fails unless the lease held from its start until now.
func (l *lease) close(ctx context.Context) error {
	l.stopRenewing()
	_, err := l.leases.CloseLease(ctx, &pb.CloseLeaseRequest{LeaseId: l.id, SeenVersion: l.version, SeenCommitId: l.commitID})
	return err
}

func (l *lease) missing(ctx context.Context, digests []digest) ([]digest, error) {
	reply, err := l.existence.BatchExists(ctx, &pb.BatchExistsRequest{
		Digests:         pack(digests),
		CatalogIdentity: l.identity,
		Consistency: &pb.Consistency{
			Mode: &pb.Consistency_AtLeastVersion{AtLeastVersion: l.version}, CommitId: l.commitID, Leased: true,
		},
	})
	if err != nil {
		return nil, err
	}
	if len(reply.Exists) != len(digests) {
		return nil, errors.New("the server's answer has the wrong length")
	}
	l.version, l.commitID = reply.CatalogVersion, reply.CommitId
	var absent []digest
	for i, exists := range reply.Exists {
		if !exists {
			absent = append(absent, digests[i])
		}
	}
	return absent, nil
}

// putAndAdd returns the digests whose blobs a collector may have deleted, or is about to.
func (l *lease) putAndAdd(ctx context.Context, digests []digest, put func(digest) error) ([]digest, error) {
	for _, one := range digests {
		if err := put(one); err != nil {
			return nil, err
		}
	}
	reply, err := l.leases.AddUnderLease(ctx, &pb.AddUnderLeaseRequest{
		LeaseId: l.id, SeenVersion: l.version, SeenCommitId: l.commitID, Digests: pack(digests), Stamp: l.stamp,
	})
	if err != nil {
		return nil, err
	}
	l.version, l.commitID, l.stamp = reply.CatalogVersion, reply.CommitId, reply.Stamp
	claimed := unpack(reply.Claimed)
	if len(claimed) > 0 {
		time.Sleep(time.Second)
	}
	return append(unpack(reply.PutAgain), claimed...), nil
}

func pack(digests []digest) *pb.DigestList {
	list := &pb.DigestList{}
	for _, one := range digests {
		list.Packed = append(list.Packed, one[:]...)
	}
	return list
}

func unpack(list *pb.DigestList) []digest {
	digests := make([]digest, len(list.GetPacked())/sha256.Size)
	for i := range digests {
		copy(digests[i][:], list.Packed[i*sha256.Size:])
	}
	return digests
}
