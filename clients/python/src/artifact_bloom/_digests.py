"""Between the digests that callers give and the packed bytes that the server takes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from ._types import Digest

Given = TypeVar("Given", bound=Digest)

SIZE = 32
# The most digests in one message.
BATCH = 50_000

_DIGEST_TEXT = re.compile(r"(?:sha256:)?([0-9a-f]{64})", re.IGNORECASE | re.ASCII)


def raw(digest: Digest) -> bytes:
    if isinstance(digest, bytes) and len(digest) == SIZE:
        return digest
    if isinstance(digest, str) and (match := _DIGEST_TEXT.fullmatch(digest)):
        return bytes.fromhex(match[1])
    raise ValueError(f"{digest!r:.140} is no SHA-256 digest: give 64 hex digits or 32 bytes")


def is_digest(name: Digest) -> bool:
    return len(name) == SIZE if isinstance(name, bytes) else bool(_DIGEST_TEXT.fullmatch(name))


def check_is_many(digests: object) -> None:
    if isinstance(digests, (str, bytes)):
        raise TypeError("give a list of digests, not one digest")


def as_list(digests: Iterable[Given]) -> list[Given]:
    check_is_many(digests)
    return list(digests)


def pack(digests: Sequence[Any]) -> bytes:
    """The digests end to end. A list in one spelling is converted in one call."""
    try:
        lengths = set(map(len, digests))
        if lengths == {SIZE}:
            packed = b"".join(digests)
        else:
            packed = bytes.fromhex("".join(digests)) if lengths == {2 * SIZE} else b""
        if len(packed) == SIZE * len(digests):
            return packed
    except (TypeError, ValueError):
        pass  # The slow way names the digest that is wrong.
    return b"".join(map(raw, digests))


def unpack(packed: bytes) -> list[bytes]:
    return [packed[start:start + SIZE] for start in range(0, len(packed), SIZE)]


def unpack_as_hex(packed: bytes) -> list[str]:
    return packed.hex(" ", SIZE).split()


def pieces(packed: bytes) -> Iterator[bytes]:
    """One for each message, and at least one."""
    for start in range(0, max(len(packed), 1), BATCH * SIZE):
        yield packed[start:start + BATCH * SIZE]
