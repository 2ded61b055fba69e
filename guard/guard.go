package main

import (
	"net/http"
	"regexp"
	"time"

	artifactbloom "artifactbloom.invalid/client"
)

// A guard is the reverse proxy's way to the registry. Before it lets the registry tell a client that
// something exists, it makes sure that this is so, and that a lease holds it.
//
// The registry's word alone is no proof. It caches which blobs it has, and the collector deletes
// them behind its back.
type guard struct {
	registry http.RoundTripper
	leases   *leasePool
	metrics  *metrics
	timeout  time.Duration
}

// Pulls send HEAD requests too, and must go on while artifact-bloom is down.
const longestWaitOfPull = 2 * time.Second

// The first group is the repository's own path, such as /v2/library/debian.
var (
	uploadPath   = regexp.MustCompile(`^(.*/v2/.+)/blobs/uploads/[^/]*$`)
	blobPath     = regexp.MustCompile(`^(.*/v2/.+)/blobs/([^/]+)$`)
	manifestPath = regexp.MustCompile(`^(.*/v2/.+)/manifests/([^/]+)$`)
)

func (g *guard) RoundTrip(request *http.Request) (*http.Response, error) {
	in := func(match []string) repository { return repository{g.registry, request, match[1]} }
	path, method, query := request.URL.Path, request.Method, request.URL.Query()
	if match := uploadPath.FindStringSubmatch(path); match != nil {
		switch {
		case method == http.MethodPost && query.Has("mount"):
			return g.mountBlob(in(match), query.Get("mount"), query.Get("from"))
		case (method == http.MethodPost || method == http.MethodPut) && query.Has("digest"):
			return g.finishUpload(in(match), query.Get("digest"))
		case method == http.MethodPost || method == http.MethodPatch:
			return g.continueUpload(in(match))
		}
	} else if match := blobPath.FindStringSubmatch(path); match != nil && method == http.MethodHead {
		return g.headBlob(in(match), match[2])
	} else if match := manifestPath.FindStringSubmatch(path); match != nil {
		switch method {
		case http.MethodHead:
			return g.headManifest(in(match), match[2])
		case http.MethodPut:
			return g.putManifest(in(match))
		}
	}
	return g.registry.RoundTrip(request)
}

// holdForHead makes a lease hold the digests, and leaves that to `hold` if the catalog lacks any. If
// artifact-bloom cannot be reached, all are proved, and none is held: a pull needs no more, and a
// push fails later, at its manifest.
func (g *guard) holdForHead(
	in repository, digests []artifactbloom.Digest, hold func(*sharedLease) error, prove artifactbloom.Put,
) error {
	ctx := in.request.Context()
	err := g.leases.with(ctx, longestWaitOfPull, func(lease *sharedLease) error {
		missing, err := missingWithin(ctx, longestWaitOfPull, lease, digests)
		if err == nil && len(missing) > 0 {
			err = hold(lease)
		}
		return err
	})
	if err == nil || isFromRegistry(err) {
		return err
	}
	g.metrics.unheld.Inc()
	return forEach(ctx, digests, prove)
}

// reserve waits out a collector that is deleting the blob, and keeps any from beginning to. Only a
// client that the registry lets push may have that effect.
func reserve(in repository, lease *sharedLease, digest artifactbloom.Digest) error {
	if !lease.knows(in.rightToPush()) {
		if err := in.checkMayPush(); err != nil {
			return err
		}
		lease.note(in.rightToPush())
	}
	return lease.Reserve(in.request.Context(), []artifactbloom.Digest{digest})
}

func (r repository) rightToPush() fact {
	return fact{mayPush, r.path, artifactbloom.Sum256([]byte(r.request.Header.Get("Authorization")))}
}
