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

// An Algorithm is the hash function of a catalog, which refuses the digests of any other.
type Algorithm string

// These are all that a catalog can have.
const (
	SHA256     Algorithm = "sha256"
	SHA512_256 Algorithm = "sha512-256"
	BLAKE2b256 Algorithm = "blake2b-256"
	BLAKE3     Algorithm = "blake3"
	SHA1       Algorithm = "sha1"
	MD5        Algorithm = "md5"
)

var digestSizes = map[Algorithm]int{SHA256: 32, SHA512_256: 32, BLAKE2b256: 32, BLAKE3: 32, SHA1: 20, MD5: 16}

// A Digest names a blob. It can be compared with ==, and be the key of a map.
type Digest struct {
	algorithm Algorithm
	size      int
	sum       [sha256.Size]byte
}

// Sum256 returns the SHA-256 of a blob.
func Sum256(content []byte) Digest { return Digest{SHA256, sha256.Size, sha256.Sum256(content)} }

// FromSum makes a Digest of what a hash.Hash of this algorithm has returned.
func (a Algorithm) FromSum(sum []byte) (Digest, error) {
	digest := Digest{algorithm: a, size: digestSizes[a]}
	if digest.size == 0 {
		return Digest{}, fmt.Errorf("invalid digest: no catalog has the algorithm %.20q", a)
	}
	if len(sum) != digest.size {
		return Digest{}, fmt.Errorf("invalid digest: it has %d bytes, and %s has %d", len(sum), a, digest.size)
	}
	copy(digest.sum[:], sum)
	return digest, nil
}

// Parse reads hex digits, with or without this algorithm's label before them.
func (a Algorithm) Parse(text string) (Digest, error) {
	sum, err := hex.DecodeString(strings.TrimPrefix(text, string(a)+":"))
	if err != nil {
		return Digest{}, fmt.Errorf("invalid digest %.80q: it must be a digest of %s in hex", text, a)
	}
	return a.FromSum(sum)
}

// ParseDigest reads hex digits after a label, such as "blake3:". Without one, they are a SHA-256.
func ParseDigest(text string) (Digest, error) {
	if label, _, hasLabel := strings.Cut(text, ":"); hasLabel {
		return Algorithm(label).Parse(text)
	}
	return SHA256.Parse(text)
}

// Algorithm is empty for the zero Digest.
func (d Digest) Algorithm() Algorithm { return d.algorithm }

// Bytes returns a copy of the raw bytes.
func (d Digest) Bytes() []byte { return d.sum[:d.size] }

// Hex returns the hex digits alone.
func (d Digest) Hex() string { return hex.EncodeToString(d.Bytes()) }

// String returns the label, a colon and the hex digits.
func (d Digest) String() string { return string(d.algorithm) + ":" + d.Hex() }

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

// pack sends a list that is not all of one algorithm as text, so that the server names what is wrong.
func pack(digests []Digest) *wire.DigestList {
	if len(digests) == 0 {
		return &wire.DigestList{}
	}
	first := digests[0]
	packed := make([]byte, 0, len(digests)*first.size)
	for i := range digests {
		if digests[i].algorithm != first.algorithm || first.size == 0 {
			return &wire.DigestList{Texts: []string{first.String(), digests[i].String()}}
		}
		packed = append(packed, digests[i].sum[:first.size]...)
	}
	return &wire.DigestList{Packed: packed, Algorithm: string(first.algorithm)}
}

// A message with packed digests also says what they are.
type describesDigests interface {
	GetAlgorithm() string
	GetDigestSize() uint32
}

func unpack(packed []byte, message describesDigests) []Digest {
	size := int(message.GetDigestSize())
	if size == 0 || size > sha256.Size {
		return nil
	}
	digests := make([]Digest, len(packed)/size)
	for i := range digests {
		digests[i] = Digest{algorithm: Algorithm(message.GetAlgorithm()), size: size}
		copy(digests[i].sum[:size], packed[i*size:])
	}
	return digests
}

func unpackList(list *wire.DigestList) []Digest { return unpack(list.GetPacked(), list) }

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
