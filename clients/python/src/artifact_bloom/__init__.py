"""Clients of an artifact-bloom server. An error is always raised, and never an answer."""

from ._async_client import AsyncClient
from ._client import Client
from ._types import At, AtLeast, Consistency, Digest, Error, Tls, Written

__all__ = [
    "AsyncClient", "At", "AtLeast", "Client", "Consistency", "Digest", "Error", "Tls", "Written",
]
