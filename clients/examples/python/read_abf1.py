"""Reads an ABF1 file as docs/file-format.md specifies it. Needs python3-xxhash.

Usage: read_abf1.py FILE < DIGESTS. Prints "maybe" or "no" for each line of hex.
"""

import struct
import sys
from collections.abc import Iterator
from pathlib import Path

import xxhash

HEADER = struct.Struct("<4sHHQQIIQQdQQ16sQ24sQ")
CLASSIC, BLOCKED = 1, 2


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


class Filter:
    def __init__(self, data: bytes) -> None:
        require(len(data) >= HEADER.size, "the file is shorter than a header")
        (magic, version, self.protocol, _, self.bits, self.hashes, padding, expected, inserted,
         rate, length, self.seed, _, payload_sum, reserved, header_sum) = HEADER.unpack_from(data)
        self.payload = data[HEADER.size:]

        require(magic == b"ABF1" and version == 1, "not an ABF1 file of version 1")
        require(header_sum == xxhash.xxh3_64_intdigest(data[:120]), "wrong header checksum")
        require(padding == 0 and not any(reserved), "padding is not zero")
        require(self.protocol in (CLASSIC, BLOCKED), "unknown hash protocol")
        if self.protocol == CLASSIC:
            fits = self.bits % 64 == 0 and self.bits <= 2**30 and expected <= 2**30
            fits = fits and 1 <= self.hashes <= 32 and self.seed == 0
        else:
            fits = self.bits % 512 == 0 and self.bits <= 2**43 and expected <= 2**40
            fits = fits and self.hashes == 8
        require(fits and self.bits > 0 and max(inserted, 1) <= expected and 0 < rate < 1,
                "a count is out of range")
        require(len(self.payload) == length == self.bits // 8, "wrong length")
        require(payload_sum == xxhash.xxh3_64_intdigest(self.payload), "wrong payload checksum")

    def positions(self, digest: bytes) -> Iterator[int]:
        if self.protocol == CLASSIC:
            a, b = struct.unpack_from(">QQ", digest)
            return ((a + j * (b | 1)) % self.bits for j in range(self.hashes))
        h = xxhash.xxh3_64_intdigest(digest, self.seed)
        block = h * (self.bits // 512) >> 64
        x = h * 0x9E3779B97F4A7C15 % 2**64 >> 16
        return (512 * block + 64 * lane + (x >> 6 * lane & 63) for lane in range(8))

    def may_contain(self, digest: bytes) -> bool:
        require(len(digest) == 32, "a SHA-256 digest has 64 hex digits")
        return all(self.payload[i // 8] >> i % 8 & 1 for i in self.positions(digest))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        bloom = Filter(Path(sys.argv[1]).read_bytes())
        for line in sys.stdin:
            print("maybe" if bloom.may_contain(bytes.fromhex(line)) else "no")
    except (OSError, ValueError) as error:
        sys.exit(f"read_abf1.py: {error}")


if __name__ == "__main__":
    main()
