package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	artifactbloom "artifactbloom.invalid/client"
)

const (
	// The registry refuses a larger one too.
	largestManifest = 4 << 20
	// For all manifests below one index together.
	largestImage = 32 << 20
)

type manifest struct {
	digest    artifactbloom.Digest
	mediaType string
	content   []byte
}

func readManifest(mediaType string, body io.Reader) (manifest, error) {
	if body == nil {
		return manifest{}, invalidManifest("it is empty")
	}
	content, err := io.ReadAll(io.LimitReader(body, largestManifest+1))
	if len(content) > largestManifest {
		return manifest{}, invalidManifest("it is larger than 4 MiB")
	}
	return manifest{artifactbloom.Sum256(content), mediaType, content}, err
}

func invalidManifest(cause string) error {
	return &refusal{status: http.StatusBadRequest, code: "MANIFEST_INVALID", message: "invalid manifest: " + cause}
}

type descriptor struct {
	MediaType string
	Digest    string
	URLs      []string
}

// A foreign layer is fetched from elsewhere, so the registry need not have it.
func (d descriptor) isForeign() bool {
	return len(d.URLs) > 0 &&
		(strings.Contains(d.MediaType, ".foreign.") || strings.Contains(d.MediaType, ".nondistributable."))
}

// An index may also list plain blobs, as BuildKit's cache does.
func (d descriptor) isManifest() bool {
	return d.MediaType == "" || strings.Contains(d.MediaType, ".manifest.") || strings.Contains(d.MediaType, ".index.")
}

// An image is all that a manifest needs, at any depth. Its subject is not part of that.
type image struct {
	top      artifactbloom.Digest
	blobs    []artifactbloom.Digest
	children []manifest
	// For each of those, whether it is one of the children.
	isChild map[artifactbloom.Digest]bool
}

func readImage(ctx context.Context, in repository, top manifest) (*image, error) {
	whole := &image{top: top.digest, isChild: map[artifactbloom.Digest]bool{}}
	size := 0
	for unread := []manifest{top}; len(unread) > 0; unread = unread[1:] {
		children, err := whole.addPartsOf(unread[0])
		if err != nil {
			return nil, err
		}
		for _, digest := range children {
			child, err := in.getManifest(ctx, digest)
			if err != nil {
				return nil, err
			}
			if size += len(child.content); size > largestImage {
				return nil, invalidManifest("the manifests below it have more than 32 MiB")
			}
			whole.children, unread = append(whole.children, child), append(unread, child)
		}
	}
	return whole, nil
}

// addPartsOf returns those parts that are manifests, and that it has not met before.
func (i *image) addPartsOf(m manifest) (children []artifactbloom.Digest, err error) {
	var parsed struct {
		SchemaVersion            int
		Config                   *descriptor
		Layers, Blobs, Manifests []descriptor
	}
	if err := json.Unmarshal(m.content, &parsed); err != nil {
		return nil, invalidManifest(err.Error())
	}
	if parsed.SchemaVersion == 1 {
		return nil, invalidManifest("schema version 1 is not supported")
	}
	parts := append(append(parsed.Manifests, parsed.Layers...), parsed.Blobs...)
	if parsed.Config != nil {
		parts = append(parts, *parsed.Config)
	}
	for place, part := range parts {
		if part.isForeign() {
			continue
		}
		digest, err := parseDigest(part.Digest)
		if err != nil {
			return nil, err
		}
		isChild := place < len(parsed.Manifests) && part.isManifest()
		wasChild, isKnown := i.isChild[digest]
		if isChild && !wasChild {
			children = append(children, digest)
		} else if !isKnown {
			i.blobs = append(i.blobs, digest)
		}
		i.isChild[digest] = isChild || wasChild
	}
	return children, nil
}

func (i *image) parts() []artifactbloom.Digest {
	parts := make([]artifactbloom.Digest, 0, len(i.isChild)+1)
	for digest := range i.isChild {
		parts = append(parts, digest)
	}
	return parts
}

// prove succeeds only if the registry's storage has this part, or the manifest itself, now.
func (i *image) prove(ctx context.Context, in repository, digest artifactbloom.Digest) error {
	if digest != i.top && !i.isChild[digest] {
		return in.proveBlob(ctx, digest)
	}
	_, err := in.getManifest(ctx, digest)
	return err
}

// parseDigest takes only the one spelling that a registry does.
func parseDigest(text string) (artifactbloom.Digest, error) {
	digest, err := artifactbloom.SHA256.Parse(text)
	if err != nil || digest.String() != text {
		message := fmt.Sprintf("invalid digest %.80q: this registry takes only sha256", text)
		return digest, &refusal{status: http.StatusBadRequest, code: "DIGEST_INVALID", message: message}
	}
	return digest, nil
}
