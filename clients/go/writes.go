package artifactbloom

import (
	"context"
	"errors"
	"io"

	"artifactbloom.invalid/client/wire"
	"google.golang.org/grpc"
)

// Written is the result of a write. Its Revision is the old one if nothing changed.
type Written struct {
	Revision
	Added, Removed uint64
}

// A WriteOption changes how Add, Remove or Replace commits.
type WriteOption func(*wire.ImportHeader)

// InParts commits a large write as many small versions, so that other writes never wait long.
func InParts() WriteOption { return func(header *wire.ImportHeader) { header.InParts = true } }

// Force lets Replace take an empty listing, and remove more than half of the catalog.
func Force() WriteOption { return func(header *wire.ImportHeader) { header.Force = true } }

// Add makes any number of digests present, as one version. Where a collector runs, use
// Lease.Upload instead. Each write has an id, so that a retry cannot make it take effect twice.
func (c *Client) Add(ctx context.Context, digests []Digest, options ...WriteOption) (Written, error) {
	return c.write(ctx, wire.ImportMode_IMPORT_MODE_ADD, digests, options)
}

// Remove makes any number of digests absent, as one version. It deletes no blob.
func (c *Client) Remove(ctx context.Context, digests []Digest, options ...WriteOption) (Written, error) {
	return c.write(ctx, wire.ImportMode_IMPORT_MODE_REMOVE, digests, options)
}

// Replace makes the catalog equal to a listing, which must be made anew when it is called. Whatever
// is written after this call has begun stays as it is. The digests are held in memory.
func (c *Client) Replace(ctx context.Context, list Lister, options ...WriteOption) (Written, error) {
	base, err := call(ctx, c, c.catalogs.GetBase, &wire.GetBaseRequest{Catalog: c.catalog})
	if err != nil {
		return Written{}, err
	}
	var digests []Digest
	if err := list(func(digest Digest) error { digests = append(digests, digest); return nil }); err != nil {
		return Written{}, err
	}
	withBase := func(header *wire.ImportHeader) {
		header.BaseVersion = base.CatalogVersion
		header.BaseCommitId = base.CommitId
		header.BaseRepeatCount = &base.RepeatCount
	}
	return c.write(ctx, wire.ImportMode_IMPORT_MODE_REPLACE, digests, append([]WriteOption{withBase}, options...))
}

func (c *Client) write(
	ctx context.Context, mode wire.ImportMode, digests []Digest, options []WriteOption,
) (Written, error) {
	if len(options) > 0 || len(digests) > digestsPerMessage {
		header := &wire.ImportHeader{Catalog: c.catalog, Mode: mode, WriteId: newID()}
		for _, option := range options {
			option(header)
		}
		reply, err := call(ctx, c, c.importOf(digests), header)
		return Written{revisionOf(reply), reply.GetAdded(), reply.GetRemoved()}, err
	}
	request := &wire.UpdateRequest{Catalog: c.catalog, WriteId: newID()}
	if mode == wire.ImportMode_IMPORT_MODE_ADD {
		request.Add = pack(digests)
	} else {
		request.Remove = pack(digests)
	}
	reply, err := call(ctx, c, c.catalogs.Update, request)
	return Written{revisionOf(reply), reply.GetAdded(), reply.GetRemoved()}, err
}

// importOf makes the whole stream of an import look like one call.
func (c *Client) importOf(digests []Digest) method[*wire.ImportHeader, *wire.ImportResponse] {
	return func(ctx context.Context, header *wire.ImportHeader, _ ...grpc.CallOption) (*wire.ImportResponse, error) {
		stream, err := c.catalogs.Import(ctx)
		if err != nil {
			return nil, err
		}
		err = stream.Send(&wire.ImportRequest{Part: &wire.ImportRequest_Header{Header: header}})
		for _, piece := range pieces(digests, digestsPerMessage) {
			if err == nil {
				err = stream.Send(&wire.ImportRequest{Part: &wire.ImportRequest_Digests{Digests: pack(piece)}})
			}
		}
		if err == nil {
			commit := &wire.ImportCommit{DigestCount: uint64(len(digests))}
			err = stream.Send(&wire.ImportRequest{Part: &wire.ImportRequest_Commit{Commit: commit}})
		}
		// After io.EOF, the reply says why the server has ended the stream.
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		return stream.CloseAndRecv()
	}
}
