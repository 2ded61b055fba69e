"""Between the digests that callers give and the packed bytes that the server takes.

The client does not know its catalog's algorithm. It tells the server the length and the label of
what it was given, and the server refuses those of another.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from ._types import Digest
from .v1.existence_pb2 import DigestList

Given = TypeVar("Given", bound=Digest)

# The most digests in one message.
BATCH = 50_000

_SIZES = (16, 20, 32)
_DIGEST_TEXT = re.compile(
    r"(?:([a-z0-9-]{1,12}):)?([0-9a-f]{64}|[0-9a-f]{40}|[0-9a-f]{32})", re.IGNORECASE | re.ASCII
)


class Packed(NamedTuple):
    """Digests end to end. The algorithm is empty unless a label has named it."""

    packed: bytes = b""
    digest_size: int = 32
    algorithm: str = ""

    def how_many(self) -> int:
        return len(self.packed) // self.digest_size

    def on_wire(self) -> DigestList:
        size = self.digest_size
        return DigestList(packed=self.packed, digest_size=size, algorithm=self.algorithm)

    def pieces(self) -> Iterator["Packed"]:
        """One for each message, and at least one."""
        step = BATCH * self.digest_size
        for start in range(0, max(len(self.packed), 1), step):
            yield Packed(self.packed[start:start + step], self.digest_size, self.algorithm)


def _read(digest: Digest) -> Packed | None:
    if isinstance(digest, bytes) and len(digest) in _SIZES:
        return Packed(digest, len(digest))
    if isinstance(digest, str) and (match := _DIGEST_TEXT.fullmatch(digest)):
        return Packed(bytes.fromhex(match[2]), len(match[2]) // 2, (match[1] or "").lower())
    return None


def pack_one(digest: Digest) -> Packed:
    if one := _read(digest):
        return one
    raise ValueError(
        f"{digest!r:.140} is no digest: give 64 hex digits or 32 bytes, or as many as SHA-1 or "
        "MD5 has in a catalog of those"
    )


def raw(digest: Digest) -> bytes:
    return pack_one(digest).packed


def is_digest(name: Digest, like: DigestList) -> bool:
    """Whether it is of the algorithm that a reply's list has."""
    one = _read(name)
    if one is None:
        return False
    return one.digest_size == like.digest_size and one.algorithm in ("", like.algorithm)


def check_is_many(digests: object) -> None:
    if isinstance(digests, (str, bytes)):
        raise TypeError("give a list of digests, not one digest")


def as_list(digests: Iterable[Given]) -> list[Given]:
    check_is_many(digests)
    return list(digests)


def pack(digests: Sequence[Any]) -> Packed:
    """A list in one spelling is converted in one call."""
    if not digests:
        return Packed()
    try:
        [length] = set(map(len, digests))
        is_text = isinstance(digests[0], str)
        size = length // 2 if is_text else length
        packed = bytes.fromhex("".join(digests)) if is_text else b"".join(digests)
        if size in _SIZES and len(packed) == size * len(digests) and length % 2 == 0:
            return Packed(packed, size)
    except (TypeError, ValueError):
        pass  # The slow way names the digest that is wrong.
    ones = list(map(pack_one, digests))
    sizes = sorted({one.digest_size for one in ones})
    labels = sorted({one.algorithm for one in ones} - {""})
    if len(sizes) > 1 or len(labels) > 1:
        kinds = labels if len(labels) > 1 else [f"{size} bytes" for size in sizes]
        raise ValueError(f"the list has digests of {' and of '.join(kinds)}")
    return Packed(b"".join(one.packed for one in ones), sizes[0], "".join(labels))


def unpack(packed: bytes, size: int) -> list[bytes]:
    return [packed[start:start + size] for start in range(0, len(packed), size)]


def unpack_as_hex(packed: bytes, size: int) -> list[str]:
    return packed.hex(" ", size).split()
