package artifactbloom

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"artifactbloom.invalid/client/wire"
)

// digestsPerMessage is well within the 100,000 that a server takes.
const digestsPerMessage = 50_000

// A Digest is the SHA-256 of a blob. The result of sha256.Sum256 can be assigned to one.
type Digest [sha256.Size]byte

// ParseDigest reads 64 hex digits, with or without "sha256:" before them.
func ParseDigest(text string) (Digest, error) {
	var digest Digest
	digits := strings.TrimPrefix(text, "sha256:")
	if len(digits) != hex.EncodedLen(len(digest)) {
		return Digest{}, fmt.Errorf("invalid digest %.80q: it must be a SHA-256, in 64 hex digits", text)
	}
	if _, err := hex.Decode(digest[:], []byte(digits)); err != nil {
		return Digest{}, fmt.Errorf("invalid digest %q: %w", text, err)
	}
	return digest, nil
}

// Hex returns the 64 hex digits alone.
func (d Digest) Hex() string { return hex.EncodeToString(d[:]) }

// String returns the digest as "sha256:" and its hex digits.
func (d Digest) String() string { return "sha256:" + d.Hex() }

// A Lister passes digests to yield, in any order and from one goroutine at a time. It must return
// the error of yield, and must fail rather than end early, since what it leaves out gets removed.
type Lister func(yield func(Digest) error) error

// inMessages runs a Lister, and passes on its digests in pieces that each fit one message.
func (list Lister) inMessages(send func([]Digest) error) error {
	var piece []Digest
	// A Lister that drops this error has still lost digests.
	var sendErr error
	err := list(func(digest Digest) error {
		if piece = append(piece, digest); sendErr == nil && len(piece) == digestsPerMessage {
			sendErr = send(piece)
			piece = nil
		}
		return sendErr
	})
	switch {
	case sendErr != nil:
		return sendErr
	case err != nil || len(piece) == 0:
		return err
	default:
		return send(piece)
	}
}

// pieces cuts digests into slices of at most size. Even for no digests there is one slice.
func pieces(digests []Digest, size int) [][]Digest {
	var all [][]Digest
	for ; len(digests) > size; digests = digests[size:] {
		all = append(all, digests[:size:size])
	}
	return append(all, digests)
}

func pack(digests []Digest) *wire.DigestList {
	packed := make([]byte, 0, len(digests)*sha256.Size)
	for i := range digests {
		packed = append(packed, digests[i][:]...)
	}
	return &wire.DigestList{Packed: packed}
}

func unpack(packed []byte) []Digest {
	digests := make([]Digest, len(packed)/sha256.Size)
	for i := range digests {
		copy(digests[i][:], packed[i*sha256.Size:])
	}
	return digests
}

func distinct(digests []Digest) []Digest {
	var unique []Digest
	seen := make(map[Digest]bool, len(digests))
	for _, digest := range digests {
		if !seen[digest] {
			seen[digest] = true
			unique = append(unique, digest)
		}
	}
	return unique
}

func absentOnes(digests []Digest, present []bool) []Digest {
	var absent []Digest
	for i, digest := range digests {
		if !present[i] {
			absent = append(absent, digest)
		}
	}
	return absent
}
