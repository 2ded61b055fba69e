"""Reads, writes and streams of one catalog, for both clients."""

import os
import time
from collections.abc import AsyncGenerator, Iterable, Iterator
from itertools import compress
from operator import not_
from typing import Any

import grpc

from ._connection import Connection, RetryBudget, RetryBudgetWithFailures
from ._digests import BATCH, Given, Packed, as_list, pack, unpack_as_hex
from ._types import At, AtLeast, Change, Consistency, Digest, Error, Written
from .v1 import catalog_pb2, existence_pb2

# The longest that single checks wait for the batch before theirs, in seconds.
GATHERING = 0.05
# The server remembers a write id for an hour. A retry begins well within that.
_LAST_WRITE_RETRY = 1800


def wire_consistency(consistency: Consistency) -> existence_pb2.Consistency:
    if isinstance(consistency, (At, AtLeast)):
        commit_id = bytes.fromhex(consistency.commit_id)
        if isinstance(consistency, At):
            return existence_pb2.Consistency(at_version=consistency.version, commit_id=commit_id)
        return existence_pb2.Consistency(at_least_version=consistency.version, commit_id=commit_id)
    if consistency not in ("latest", "cached"):
        raise ValueError('the consistency must be "latest", "cached", At(...) or AtLeast(...)')
    return existence_pb2.Consistency(latest=consistency == "latest")


def new_id() -> bytes:
    return os.urandom(16)


def write_retry_budget(seconds: float) -> RetryBudget:
    return RetryBudget(seconds, retry_for=_LAST_WRITE_RETRY)


async def ask(
    connection: Connection, request: existence_pb2.BatchExistsRequest, digests: Packed,
    budget: RetryBudget
) -> Any:
    """One message of digests. Returns the reply."""
    request.digests.CopyFrom(digests.on_wire())
    reply = await connection.call("BatchExists", request, budget)
    if len(reply.exists) != digests.how_many():
        raise Error("INTERNAL", "the server's answer has the wrong length")
    return reply


async def read(
    connection: Connection, digests: Packed, consistency: Consistency, budget: RetryBudget
) -> list[bool]:
    """Any number of digests, asked for piece by piece at one version."""
    request = existence_pb2.BatchExistsRequest(
        catalog=connection.catalog,
        consistency=wire_consistency(consistency),
        # The later pieces name a version, which would otherwise skip this.
        confirm_store=not isinstance(consistency, At),
    )
    answers: list[bool] = []
    for piece in digests.pieces():
        reply = await ask(connection, request, piece, budget)
        answers += reply.exists[:]
        request.consistency.at_version = reply.catalog_version
        request.consistency.commit_id = reply.commit_id
    return answers


def absent_ones(given: list[Given], answers: list[bool]) -> list[Given]:
    return list(compress(given, map(not_, answers)))


async def missing(
    connection: Connection, digests: Iterable[Given], consistency: Consistency,
    deadline: float | None
) -> list[Given]:
    given = as_list(digests)
    budget = RetryBudget(connection.seconds(deadline))
    return absent_ones(given, await read(connection, pack(given), consistency, budget))


def _written(reply: Any) -> Written:
    return Written(reply.catalog_version, reply.commit_id.hex(), reply.added, reply.removed)


async def _import(
    connection: Connection, header: catalog_pb2.ImportHeader, parts: list[Packed],
    deadline: float | None
) -> Written:
    header.catalog = connection.catalog
    header.write_id = new_id()

    def messages() -> Iterator[catalog_pb2.ImportRequest]:
        yield catalog_pb2.ImportRequest(header=header)
        for part in parts:
            yield catalog_pb2.ImportRequest(digests=part.on_wire())
        count = sum(part.how_many() for part in parts)
        yield catalog_pb2.ImportRequest(commit=catalog_pb2.ImportCommit(digest_count=count))

    budget = write_retry_budget(connection.seconds(deadline))
    return _written(await connection.call("Import", messages, budget))


async def write(
    connection: Connection, adds: bool, digests: Iterable[Digest], in_parts: bool,
    deadline: float | None
) -> Written:
    packed = pack(as_list(digests))
    if in_parts or packed.how_many() > BATCH:
        mode = catalog_pb2.IMPORT_MODE_ADD if adds else catalog_pb2.IMPORT_MODE_REMOVE
        header = catalog_pb2.ImportHeader(mode=mode, in_parts=in_parts)
        return await _import(connection, header, list(packed.pieces()), deadline)
    request = catalog_pb2.UpdateRequest(catalog=connection.catalog, write_id=new_id())
    (request.add if adds else request.remove).CopyFrom(packed.on_wire())
    budget = write_retry_budget(connection.seconds(deadline))
    return _written(await connection.call("Update", request, budget))


async def replace(
    connection: Connection, source: Any, force: bool, deadline: float | None
) -> Written:
    # Before the source is read: what is written from now on may be missing from it.
    base = await connection.call(
        "GetBase", catalog_pb2.GetBaseRequest(catalog=connection.catalog),
        RetryBudget(connection.seconds(deadline)),
    )
    digests = await connection.waiting.result(source()) if callable(source) else source
    parts = [part async for part in connection.waiting.packed_parts(digests)]
    header = catalog_pb2.ImportHeader(
        mode=catalog_pb2.IMPORT_MODE_REPLACE, force=force, base_version=base.catalog_version,
        base_commit_id=base.commit_id, base_repeat_count=base.repeat_count,
    )
    return await _import(connection, header, parts, deadline)


async def _resumed_stream(
    connection: Connection, method: str, request: Any
) -> AsyncGenerator[Any, None]:
    """The messages of a stream, and None whenever it has broken and `request` is sent again."""
    budget = RetryBudgetWithFailures(connection.seconds())
    while True:
        began = time.monotonic()
        stream = connection.start(method, request, None)
        try:
            async for message in connection.waiting.messages(stream):
                yield message
            return
        except grpc.RpcError as failure:
            # A stream that lasted has shown that the outage before it was over.
            if time.monotonic() - began > min(connection.seconds(), 30):
                budget = RetryBudgetWithFailures(connection.seconds())
            await connection.pause_after(failure, budget)
        finally:
            stream.cancel()
        yield None


class Pages:
    """The digests of one version. `version` and `commit_id` are set once iteration has begun."""

    def __init__(self, connection: Connection, consistency: Consistency) -> None:
        self.version: int | None = None
        self.commit_id = ""
        self._connection = connection
        self._request = catalog_pb2.ExportRequest(
            catalog=connection.catalog, consistency=wire_consistency(consistency)
        )

    async def _pages(self) -> AsyncGenerator[list[str], None]:
        # After a break, the same version comes again from its start.
        received = given = 0
        stream = _resumed_stream(self._connection, "Export", self._request)
        try:
            async for page in stream:
                if page is None:
                    received = 0
                    continue
                self.version = self._request.consistency.at_version = page.catalog_version
                self._request.consistency.commit_id = page.commit_id
                self.commit_id = page.commit_id.hex()
                fresh = page.packed[given - received:]
                received += len(page.packed)
                given += len(fresh)
                yield unpack_as_hex(fresh, page.digest_size)
        finally:
            await stream.aclose()


async def watch(
    connection: Connection, since: int, commit_id: str, follow: bool
) -> AsyncGenerator[Change, None]:
    request = catalog_pb2.WatchRequest(
        catalog=connection.catalog, since_version=since, since_commit_id=bytes.fromhex(commit_id),
        stop_at_head=not follow,
    )
    added: list[str] = []
    removed: list[str] = []
    stream = _resumed_stream(connection, "Watch", request)
    try:
        async for part in stream:
            if part is not None:
                added += unpack_as_hex(part.added, part.digest_size)
                removed += unpack_as_hex(part.removed, part.digest_size)
                if part.continues:
                    continue
                request.since_version = part.catalog_version
                request.since_commit_id = part.commit_id
                yield Change(part.catalog_version, part.commit_id.hex(), added, removed)
            # After a break, a version that was not whole comes again.
            added, removed = [], []
    finally:
        await stream.aclose()
