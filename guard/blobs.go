package main

import (
	"context"
	"errors"
	"net/http"
	"strings"

	artifactbloom "artifactbloom.invalid/client"
)

func (g *guard) headBlob(in repository, name string) (*http.Response, error) {
	response, err := in.forward()
	digest, parseErr := parseDigest(name)
	// On a bucket, the registry says that a blob exists by redirecting to it.
	if err != nil || parseErr != nil || response.StatusCode >= http.StatusBadRequest {
		return response, err
	}
	digests := []artifactbloom.Digest{digest}
	hold := func(lease *sharedLease) error {
		_, err := lease.Upload(in.request.Context(), digests, in.proveBlob)
		return err
	}
	if err := g.holdForHead(in, digests, hold, in.proveBlob); err != nil {
		return nil, g.refuseHead(response, err)
	}
	return response, nil
}

func (g *guard) refuseHead(response *http.Response, cause error) error {
	discard(response)
	if !errors.As(cause, &goneError{}) {
		return cause
	}
	g.metrics.corrected.Inc()
	return &refusal{status: http.StatusNotFound, code: "BLOB_UNKNOWN", message: cause.Error()}
}

// mountBlob turns the mount of a blob that is gone into the start of an ordinary upload, which is
// how a registry declines a mount.
func (g *guard) mountBlob(in repository, name, from string) (response *http.Response, err error) {
	ctx := in.request.Context()
	source := in
	source.path = in.path[:strings.Index(in.path, "/v2/")] + "/v2/" + from
	err = g.leases.with(ctx, g.timeout, func(lease *sharedLease) error {
		digest, err := parseDigest(name)
		if err == nil {
			_, err = lease.Upload(ctx, []artifactbloom.Digest{digest}, source.proveBlob)
		}
		if isFromRegistry(err) {
			query := in.request.URL.Query()
			query.Del("mount")
			query.Del("from")
			in.request.URL.RawQuery = query.Encode()
		} else if err != nil {
			return err
		}
		if response, err = in.forward(); err == nil {
			noteUpload(in, lease, response, digest)
		}
		return err
	})
	return response, err
}

func (g *guard) continueUpload(in repository) (*http.Response, error) {
	response, err := in.forward()
	if err == nil && response.StatusCode == http.StatusAccepted {
		// This only spares the upload's last request a question, so it does not wait for a lease.
		_ = g.leases.with(in.request.Context(), 0, func(lease *sharedLease) error {
			lease.note(in.rightToPush())
			return nil
		})
	}
	return response, err
}

// finishUpload passes on an upload's last request. That can be sent only once, so the blob is
// reserved first.
func (g *guard) finishUpload(in repository, name string) (*http.Response, error) {
	digest, err := parseDigest(name)
	if err != nil {
		return nil, err
	}
	ctx := in.request.Context()
	var response *http.Response
	put := func(ctx context.Context, digest artifactbloom.Digest) (err error) {
		if response != nil {
			return in.proveBlob(ctx, digest)
		}
		if response, err = in.forward(); err == nil && response.StatusCode != http.StatusCreated {
			return errPassOn
		}
		return err
	}
	err = g.leases.with(ctx, g.timeout, func(lease *sharedLease) error {
		if err := reserve(in, lease, digest); err != nil {
			return err
		}
		_, err := lease.Upload(ctx, []artifactbloom.Digest{digest}, put)
		// The catalog had it already, but this repository needs its own link.
		if err == nil && response == nil {
			err = put(ctx, digest)
		}
		if err == nil {
			noteUpload(in, lease, response, digest)
		}
		return err
	})
	return passOnUnless(err, response)
}

func noteUpload(in repository, lease *sharedLease, response *http.Response, digest artifactbloom.Digest) {
	if response.StatusCode == http.StatusCreated {
		lease.note(fact{hasBlobLink, in.path, digest})
	}
	if response.StatusCode == http.StatusCreated || response.StatusCode == http.StatusAccepted {
		lease.note(in.rightToPush())
	}
}
