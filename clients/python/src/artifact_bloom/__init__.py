"""Clients of an artifact-bloom server. An error is always raised, and never an answer."""

from ._async_client import AsyncClient, AsyncExport, AsyncLease
from ._client import Client, Export, Lease
from ._types import (
    At, AtLeast, BlobsLost, Change, Collected, Consistency, Digest, Error, LeaseLost, Tls, Written,
)

__all__ = [
    "AsyncClient", "AsyncExport", "AsyncLease", "At", "AtLeast", "BlobsLost", "Change", "Client",
    "Collected", "Consistency", "Digest", "Error", "Export", "Lease", "LeaseLost", "Tls", "Written",
]
