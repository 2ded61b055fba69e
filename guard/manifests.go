package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	artifactbloom "artifactbloom.invalid/client"
)

// headManifest says that a manifest exists only if all of its image does, since a client that hears
// so skips the whole push.
func (g *guard) headManifest(in repository, reference string) (*http.Response, error) {
	response, err := in.forward()
	if err != nil || response.StatusCode != http.StatusOK {
		return response, err
	}
	digest, err := parseDigest(response.Header.Get("Docker-Content-Digest"))
	// The first format of manifests can no longer be pushed, so this is a pull.
	if err != nil || strings.Contains(response.Header.Get("Content-Type"), "distribution.manifest.v1") {
		return response, nil
	}
	ctx := in.request.Context()
	top, err := in.getManifest(ctx, digest)
	if err != nil {
		return nil, g.refuseHead(response, err)
	}
	image, err := readImage(ctx, in, top)
	if err != nil {
		return nil, g.refuseHead(response, err)
	}
	parts := image.parts()
	prove := func(ctx context.Context, digest artifactbloom.Digest) error { return image.prove(ctx, in, digest) }
	hold := func(lease *sharedLease) error {
		// A push that was cut off may have left the manifest's bytes, and no record of it as a
		// manifest. A client that may not push needs none, and a tag is made only after that record.
		if reference == top.digest.String() && in.checkMayPush() == nil {
			if err := holdParts(ctx, in, lease, image); err != nil {
				return err
			}
			return storeManifest(ctx, in, lease, top, func() error { return in.putManifest(ctx, top) })
		}
		// In this order, so that a manifest is not kept from the collector without its parts.
		_, err := lease.Upload(ctx, parts, prove)
		if err == nil {
			_, err = lease.Upload(ctx, []artifactbloom.Digest{top.digest}, prove)
		}
		return err
	}
	if err := g.holdForHead(in, append(parts, top.digest), hold, prove); err != nil {
		return nil, g.refuseHead(response, err)
	}
	return response, nil
}

// putManifest acknowledges a manifest only if all of its image is stored, and was held by one lease
// from before the registry took the manifest until afterwards.
func (g *guard) putManifest(in repository) (*http.Response, error) {
	ctx := in.request.Context()
	top, err := readManifest(in.request.Header.Get("Content-Type"), in.request.Body)
	if err != nil {
		return nil, err
	}
	image, err := readImage(ctx, in, top)
	if err != nil {
		return nil, asPushFailure(err)
	}
	var response *http.Response
	err = g.leases.with(ctx, g.timeout, func(lease *sharedLease) error {
		discard(response)
		response = nil
		forward := func() (err error) {
			// A manifest whose image is not held would take the tag from one that is whole.
			if err := lease.Err(); err != nil {
				return err
			}
			discard(response)
			in.request.Body = io.NopCloser(bytes.NewReader(top.content))
			in.request.ContentLength, in.request.TransferEncoding = int64(len(top.content)), nil
			if response, err = in.forward(); err == nil && response.StatusCode != http.StatusCreated {
				return errPassOn
			}
			return err
		}
		if err := holdParts(ctx, in, lease, image); err != nil {
			return err
		}
		if err := storeManifest(ctx, in, lease, top, forward); err != nil {
			return err
		}
		lease.note(fact{hasManifestLink, in.path, top.digest})
		return lease.Confirm(ctx)
	})
	return passOnUnless(asPushFailure(err), response)
}

// holdParts makes the lease hold all that a manifest needs, and makes the repository link to it.
//
// The registry may still have a link in its cache that the collector has deleted. If the blob has
// since been pushed to another repository, all seems well until the registry restarts.
func holdParts(ctx context.Context, in repository, lease *sharedLease, image *image) error {
	prove := func(ctx context.Context, digest artifactbloom.Digest) error { return image.prove(ctx, in, digest) }
	if _, err := lease.Upload(ctx, image.parts(), prove); err != nil {
		return err
	}
	link := func(kind factKind, digest artifactbloom.Digest, write func() error) error {
		if lease.knows(fact{kind, in.path, digest}) {
			return nil
		}
		err := write()
		if err == nil {
			lease.note(fact{kind, in.path, digest})
		}
		return err
	}
	err := forEach(ctx, image.blobs, func(ctx context.Context, digest artifactbloom.Digest) error {
		return link(hasBlobLink, digest, func() error { return in.linkBlob(ctx, digest) })
	})
	if err != nil {
		return err
	}
	return forEach(ctx, image.children, func(ctx context.Context, child manifest) error {
		return link(hasManifestLink, child.digest, func() error { return in.putManifest(ctx, child) })
	})
}

// storeManifest calls `forward` while the manifest's own blob is stored and held.
func storeManifest(ctx context.Context, in repository, lease *sharedLease, top manifest, forward func() error) error {
	own := []artifactbloom.Digest{top.digest}
	missing, err := lease.Missing(ctx, own)
	if err != nil {
		return err
	}
	if len(missing) > 0 {
		if err := reserve(in, lease, top.digest); err != nil {
			return err
		}
		// The registry does not write a manifest that its cache knows, but it does write an upload.
		missing, err = lease.Upload(ctx, own, func(ctx context.Context, _ artifactbloom.Digest) error {
			if err := in.uploadBlob(ctx, top.digest, top.content); err != nil {
				return err
			}
			return forward()
		})
	}
	if err != nil || len(missing) > 0 {
		return err
	}
	return forward()
}

func asPushFailure(err error) error {
	if errors.As(err, &goneError{}) {
		return &refusal{status: http.StatusBadRequest, code: "MANIFEST_BLOB_UNKNOWN", message: err.Error()}
	}
	return err
}
