package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	artifactbloom "artifactbloom.invalid/client"
)

// A repository makes requests about one of the registry's repositories, for one client's request.
// They carry that client's credentials, so the guard has no rights of its own.
type repository struct {
	registry http.RoundTripper
	request  *http.Request
	// Such as /v2/library/debian.
	path string
}

var manifestTypes = []string{
	"application/vnd.oci.image.manifest.v1+json",
	"application/vnd.oci.image.index.v1+json",
	"application/vnd.docker.distribution.manifest.v2+json",
	"application/vnd.docker.distribution.manifest.list.v2+json",
}

// forward passes the client's own request on.
func (r repository) forward() (*http.Response, error) {
	response, err := r.registry.RoundTrip(r.request)
	return response, asUnreachable(err)
}

func (r repository) send(
	ctx context.Context, method string, target url.URL, header http.Header, body []byte,
) (*http.Response, error) {
	target.Scheme, target.Host = r.request.URL.Scheme, r.request.URL.Host
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Host = r.request.Host
	for name, values := range r.request.Header {
		if name == "Authorization" || name == "Forwarded" || strings.HasPrefix(name, "X-Forwarded-") {
			request.Header[name] = values
		}
	}
	request.Header.Set("User-Agent", "artifact-bloom-registry-guard")
	for name, values := range header {
		request.Header[name] = values
	}
	response, err := r.registry.RoundTrip(request)
	return response, asUnreachable(err)
}

// proveBlob succeeds only if it has read a byte of the blob from the registry's storage. The status
// alone may come from the registry's cache.
func (r repository) proveBlob(ctx context.Context, digest artifactbloom.Digest) error {
	if digest == artifactbloom.Sum256(nil) {
		return r.uploadBlob(ctx, digest, nil)
	}
	firstByte := http.Header{"Range": {"bytes=0-0"}}
	response, err := r.send(ctx, http.MethodGet, url.URL{Path: r.path + "/blobs/" + digest.String()}, firstByte, nil)
	if err == nil && response.StatusCode/100 == 3 {
		response, err = r.followToStorage(ctx, response, firstByte)
	}
	if err != nil {
		return err
	}
	// Not discard, since a storage that ignores the range sends the whole layer.
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return goneError{digest}
	}
	if response.StatusCode/100 != 2 {
		return refusalFrom(response)
	}
	if start, _ := io.ReadAll(io.LimitReader(response.Body, 2)); len(start) == 0 {
		return goneError{digest}
	}
	return nil
}

// followToStorage follows the registry's redirect to its bucket, without the client's credentials.
func (r repository) followToStorage(
	ctx context.Context, redirect *http.Response, header http.Header,
) (*http.Response, error) {
	discard(redirect)
	location, err := redirect.Location()
	if err != nil {
		return nil, asUnreachable(err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location.String(), nil)
	if err != nil {
		return nil, asUnreachable(errors.New("the registry redirects to an invalid URL"))
	}
	request.Header = header
	response, err := r.registry.RoundTrip(request)
	return response, asUnreachable(err)
}

func (r repository) getManifest(ctx context.Context, digest artifactbloom.Digest) (manifest, error) {
	target := url.URL{Path: r.path + "/manifests/" + digest.String()}
	response, err := r.send(ctx, http.MethodGet, target, http.Header{"Accept": manifestTypes}, nil)
	if err != nil {
		return manifest{}, err
	}
	defer discard(response)
	if response.StatusCode == http.StatusNotFound {
		return manifest{}, goneError{digest}
	}
	if response.StatusCode != http.StatusOK {
		return manifest{}, refusalFrom(response)
	}
	found, err := readManifest(response.Header.Get("Content-Type"), response.Body)
	if err == nil && found.digest != digest {
		return manifest{}, goneError{digest}
	}
	return found, asUnreachable(err)
}

func (r repository) putManifest(ctx context.Context, m manifest) error {
	target := url.URL{Path: r.path + "/manifests/" + m.digest.String()}
	return expectCreated(r.send(ctx, http.MethodPut, target, http.Header{"Content-Type": {m.mediaType}}, m.content))
}

// linkBlob has the registry write the repository's link to a blob again, by mounting the blob from
// the repository itself.
func (r repository) linkBlob(ctx context.Context, digest artifactbloom.Digest) error {
	_, name, _ := strings.Cut(r.path, "/v2/")
	session, err := r.beginUpload(ctx, url.Values{"mount": {digest.String()}, "from": {name}})
	if err != nil || session == nil {
		return err
	}
	r.cancelUpload(ctx, session)
	return goneError{digest}
}

func (r repository) uploadBlob(ctx context.Context, digest artifactbloom.Digest, content []byte) error {
	session, err := r.beginUpload(ctx, nil)
	if err != nil {
		return err
	}
	if session == nil {
		return asUnreachable(errors.New("the registry has begun no upload"))
	}
	query := session.Query()
	query.Set("digest", digest.String())
	session.RawQuery = query.Encode()
	header := http.Header{"Content-Type": {"application/octet-stream"}}
	return expectCreated(r.send(ctx, http.MethodPut, *session, header, content))
}

func (r repository) checkMayPush() error {
	session, err := r.beginUpload(r.request.Context(), nil)
	if session != nil {
		r.cancelUpload(r.request.Context(), session)
	}
	return err
}

// beginUpload returns the address of the new upload, or nil if a mount has made one unnecessary.
func (r repository) beginUpload(ctx context.Context, query url.Values) (*url.URL, error) {
	target := url.URL{Path: r.path + "/blobs/uploads/", RawQuery: query.Encode()}
	response, err := r.send(ctx, http.MethodPost, target, nil, nil)
	if err != nil || response.StatusCode != http.StatusAccepted {
		return nil, expectCreated(response, err)
	}
	discard(response)
	session, err := response.Location()
	return session, asUnreachable(err)
}

// cancelUpload may fail, since the registry purges old uploads by itself.
func (r repository) cancelUpload(ctx context.Context, session *url.URL) {
	response, _ := r.send(ctx, http.MethodDelete, *session, nil, nil)
	discard(response)
}

func expectCreated(response *http.Response, err error) error {
	defer discard(response)
	if err != nil || response.StatusCode == http.StatusCreated {
		return err
	}
	return refusalFrom(response)
}

// discard reads the rest of a small response, so that its connection can be used again.
func discard(response *http.Response) {
	if response != nil {
		_, _ = io.Copy(io.Discard, io.LimitReader(response.Body, 64<<10))
		response.Body.Close()
	}
}
