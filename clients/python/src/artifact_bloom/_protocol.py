"""What the blocking client and the asyncio one share: all but the waiting."""

import random
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import grpc

from ._types import At, AtLeast, Consistency, Digest, Error, Tls, Written
from .v1 import catalog_pb2, catalog_pb2_grpc, existence_pb2, existence_pb2_grpc

# The most digests in one message.
BATCH = 50_000
# The longest that single checks wait for the batch before theirs, in seconds.
GATHERING = 0.05

_DIGEST_TEXT = re.compile(r"(?:sha256:)?([0-9a-f]{64})", re.IGNORECASE | re.ASCII)
_LOCAL = re.compile(r"unix:.*|(localhost|127(\.\d+){3}|\[::1\]):\d+")


def raw(digest: Digest) -> bytes:
    if isinstance(digest, bytes) and len(digest) == 32:
        return digest
    if isinstance(digest, str) and (match := _DIGEST_TEXT.fullmatch(digest)):
        return bytes.fromhex(match[1])
    raise ValueError(f"{digest!r:.140} is no SHA-256 digest: give 64 hex digits or 32 bytes")


def raw_list(digests: Iterable[Digest]) -> list[bytes]:
    if isinstance(digests, (str, bytes)):
        raise TypeError("give a list of digests, not one digest")
    return [raw(digest) for digest in digests]


def _pieces(digests: Sequence[bytes]) -> Iterator[existence_pb2.DigestList]:
    for start in range(0, max(len(digests), 1), BATCH):
        yield existence_pb2.DigestList(packed=b"".join(digests[start:start + BATCH]))


def _wire_consistency(consistency: Consistency) -> existence_pb2.Consistency:
    if isinstance(consistency, (At, AtLeast)):
        commit_id = bytes.fromhex(consistency.commit_id)
        if isinstance(consistency, At):
            return existence_pb2.Consistency(at_version=consistency.version, commit_id=commit_id)
        return existence_pb2.Consistency(at_least_version=consistency.version, commit_id=commit_id)
    if consistency not in ("latest", "cached"):
        raise ValueError('the consistency must be "latest", "cached", At(...) or AtLeast(...)')
    return existence_pb2.Consistency(latest=consistency == "latest")


class Read:
    """Any number of digests, asked for piece by piece at one version."""

    def __init__(self, catalog: str, digests: Sequence[bytes], consistency: Consistency) -> None:
        self.answers: list[bool] = []
        self._digests = digests
        self._request = existence_pb2.BatchExistsRequest(
            catalog=catalog,
            consistency=_wire_consistency(consistency),
            # The later pieces name a version, which would otherwise skip this.
            confirm_store=not isinstance(consistency, At),
        )

    def requests(self) -> Iterator[existence_pb2.BatchExistsRequest]:
        """Give `take` the reply to each before asking for the next."""
        for piece in _pieces(self._digests):
            self._request.digests.CopyFrom(piece)
            yield self._request

    def take(self, reply: existence_pb2.BatchExistsResponse) -> None:
        if len(reply.exists) != min(BATCH, len(self._digests) - len(self.answers)):
            raise Error("INTERNAL", "the server's answer has the wrong length")
        self.answers += reply.exists
        self._request.consistency.at_version = reply.catalog_version
        self._request.consistency.commit_id = reply.commit_id


class Patience:
    """The deadline of one call, with all of its pieces and attempts."""

    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds
        self._pause = 0.02

    def left(self) -> float:
        return max(self._end - time.monotonic(), 0)

    def pause_after(self, failure: Any) -> float:
        """Raises the failure, unless another attempt may help. Every call is safe to repeat."""
        self._pause = min(2 * self._pause, 1)
        pause = random.uniform(self._pause / 2, self._pause)
        code = failure.code().name
        if code not in ("UNAVAILABLE", "RESOURCE_EXHAUSTED") or 2 * pause >= self.left():
            raise Error(code, failure.details() or "") from None
        return pause


class Connection:
    """`api` is the module grpc or grpc.aio. Its calls return a reply, or one to await."""

    def __init__(
        self, api: Any, address: str, catalog: str, token: str, tls: Tls | bool, insecure: bool
    ) -> None:
        is_local = _LOCAL.fullmatch(address) is not None
        token = token.strip()
        if not re.fullmatch(r"[!-~]*", token):
            raise ValueError("a token must be printable ASCII, without spaces")
        if token and not (tls or is_local or insecure):
            raise ValueError("the token would cross the network in clear; pass tls or insecure")
        options = [
            ("grpc.enable_http_proxy", int(not is_local)),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
        ]
        if tls:
            pem = tls if isinstance(tls, Tls) else Tls()
            credentials = grpc.ssl_channel_credentials(pem.authority, pem.key, pem.certificate)
            self.channel = api.secure_channel(address, credentials, options)
        else:
            self.channel = api.insecure_channel(address, options)
        self.catalog = catalog
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._existence = existence_pb2_grpc.ExistenceServiceStub(self.channel)
        self._catalogs = catalog_pb2_grpc.CatalogServiceStub(self.channel)

    def read(self, request: existence_pb2.BatchExistsRequest, timeout: float) -> Any:
        return self._existence.BatchExists(request, timeout=timeout, metadata=self._metadata)

    def write(self, adds: bool, digests: Sequence[bytes], timeout: float) -> Any:
        """As one version, whatever the length."""
        if len(digests) > BATCH:
            messages = self._import(adds, digests)
            return self._catalogs.Import(messages, timeout=timeout, metadata=self._metadata)
        request = catalog_pb2.UpdateRequest(catalog=self.catalog)
        (request.add if adds else request.remove).CopyFrom(next(_pieces(digests)))
        return self._catalogs.Update(request, timeout=timeout, metadata=self._metadata)

    def _import(self, adds: bool, digests: Sequence[bytes]) -> Iterator[catalog_pb2.ImportRequest]:
        mode = catalog_pb2.IMPORT_MODE_ADD if adds else catalog_pb2.IMPORT_MODE_REMOVE
        header = catalog_pb2.ImportHeader(catalog=self.catalog, mode=mode)
        yield catalog_pb2.ImportRequest(header=header)
        for piece in _pieces(digests):
            yield catalog_pb2.ImportRequest(digests=piece)
        yield catalog_pb2.ImportRequest(commit=catalog_pb2.ImportCommit(digest_count=len(digests)))


def written(reply: Any) -> Written:
    return Written(reply.catalog_version, reply.commit_id.hex(), reply.added, reply.removed)
