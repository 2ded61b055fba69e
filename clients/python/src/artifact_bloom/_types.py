from dataclasses import dataclass, field
from typing import Literal

Digest = str | bytes
"""A digest of the catalog's algorithm: hex digits, with or without its label, or bytes."""


@dataclass(frozen=True)
class At:
    """Read exactly this version. With `commit_id`, in hex, it must be of that history."""

    version: int
    commit_id: str = ""


@dataclass(frozen=True)
class AtLeast:
    """Read this version or a later one."""

    version: int
    commit_id: str = ""


Consistency = Literal["latest", "cached"] | At | AtLeast


@dataclass(frozen=True)
class Tls:
    """The contents of PEM files. Without an authority, the system's are trusted."""

    authority: bytes | None = None
    certificate: bytes | None = None
    key: bytes | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Written:
    """The catalog after a write, and how many digests the write changed."""

    version: int
    commit_id: str
    added: int
    removed: int


@dataclass(frozen=True)
class Change:
    """One whole version of a catalog. Each digest is in hex."""

    version: int
    commit_id: str
    added: list[str]
    removed: list[str]


@dataclass(frozen=True)
class Collected:
    """What a collection did, or what a dry run would do."""

    # The digests that it made absent and present again, and the blobs that it deleted.
    retired: int
    revived: int
    deleted: int
    # The digests that are referenced, and whose blobs are gone.
    lost: int = 0
    # The digests that it made absent, since the store lacks their blobs.
    missing: int = 0
    # From a dry run: what would be retired or deleted, in hex, and why a run would be refused.
    garbage: list[str] = field(default_factory=list)
    warning: str = ""


class Error(Exception):
    """A call failed, so its answer is unknown. `code` names the gRPC status, as in "NOT_FOUND"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.message} ({self.code})"


class LeaseLost(Error):
    """The lease ended early, so blobs that were present may be gone. Do the upload again."""


class BlobsLost(Error):
    """A collection has ended, and found that blobs are gone which something refers to."""

    def __init__(self, collected: Collected, digests: list[str], algorithm: str = "sha256") -> None:
        named = ", ".join(f"{algorithm}:{digest}" for digest in digests[:10])
        super().__init__(
            "DATA_LOSS",
            f"{collected.lost} blobs are referenced and not stored ({named}); upload them again",
        )
        self.args = (collected, digests, algorithm)
        self.collected = collected
        self.digests = digests
