from dataclasses import dataclass, field
from typing import Literal

Digest = str | bytes
"""64 hex digits with an optional "sha256:", or 32 raw bytes."""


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
    """One whole version of a catalog. Each digest is 64 hex digits."""

    version: int
    commit_id: str
    added: list[str]
    removed: list[str]


@dataclass(frozen=True)
class Collected:
    """How many digests a collection made absent and present again, and how many blobs went."""

    retired: int
    revived: int
    deleted: int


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
