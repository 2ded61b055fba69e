import asyncio
import math
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Iterable
from contextlib import aclosing

from . import _catalog
from ._catalog import GATHERING
from ._collector import CollectOptions, CollectorRun
from ._connection import Connection, RetryBudget
from ._digests import Given, Packed, pack_one
from ._lease import LeaseSession
from ._types import Change, Collected, Consistency, Digest, Tls, Written
from ._waiting import Awaiting

# Single checks share a read if these agree: consistency, deadline, digest size and label.
_Kind = tuple[Consistency, float, int, str]
_Batch = list[tuple[bytes, asyncio.Future[bool]]]
_Digests = Iterable[Digest] | AsyncIterable[Digest]
_Listing = Callable[[], _Digests | Awaitable[_Digests]]


class AsyncExport(_catalog.Pages):
    """Export, for `async for`."""

    async def __aiter__(self) -> AsyncGenerator[str, None]:
        async with aclosing(self._pages()) as pages:
            async for page in pages:
                for digest in page:
                    yield digest


class AsyncLease:
    """Lease, for `async with`. A task renews it, so the event loop must not be blocked for long."""

    def __init__(self, session: LeaseSession) -> None:
        self._session = session
        self.id = session.id.hex()

    async def missing(
        self, digests: Iterable[Given], *, deadline: float | None = None
    ) -> list[Given]:
        return await self._session.missing(digests, deadline)

    async def upload(
        self, digests: Iterable[Given], put: Callable[[Given], object], *,
        deadline: float | None = None, concurrency: int = 1
    ) -> list[Given]:
        return await self._session.upload(digests, put, deadline, concurrency)

    async def __aenter__(self) -> "AsyncLease":
        await self._session.open()
        return self

    async def __aexit__(self, failure: type[BaseException] | None, *_: object) -> None:
        await self._session.close(has_failed=failure is not None)


class AsyncClient:
    """Client, for asyncio. Use it in one event loop.

    Its methods are those of Client. The functions that they are given may be asynchronous, and so
    may listings.
    """

    def __init__(
        self,
        address: str = "127.0.0.1:50051",
        *,
        catalog: str = "default",
        token: str = "",
        tls: Tls | bool = False,
        insecure: bool = False,
        deadline: float = 30,
        consistency: Consistency = "latest",
    ) -> None:
        self._connection = Connection(Awaiting(), address, catalog, token, tls, insecure, deadline)
        self._consistency = consistency
        self._gathering: dict[_Kind, _Batch] = {}
        self._senders: set[asyncio.Task[None]] = set()

    async def exists(
        self, digest: Digest, *, consistency: Consistency | None = None,
        deadline: float | None = None
    ) -> bool:
        self._connection.check_not_inherited()
        wanted, size, label = pack_one(digest)
        kind = (consistency or self._consistency, self._connection.seconds(deadline), size, label)
        if kind not in self._gathering:
            budget = RetryBudget(kind[1])
            self._gathering[kind] = []
            # A task of its own, so that a caller who is cancelled takes nobody with it.
            sender = asyncio.create_task(self._send(kind, budget, set(self._senders)))
            self._senders.add(sender)
            sender.add_done_callback(self._senders.discard)
        answer: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._gathering[kind].append((wanted, answer))
        return await answer

    async def missing(
        self, digests: Iterable[Given], *, consistency: Consistency | None = None,
        deadline: float | None = None
    ) -> list[Given]:
        consistency = consistency or self._consistency
        return await _catalog.missing(self._connection, digests, consistency, deadline)

    async def add(
        self, digests: Iterable[Digest], *, in_parts: bool = False, deadline: float | None = None
    ) -> Written:
        return await _catalog.write(self._connection, True, digests, in_parts, deadline)

    async def remove(
        self, digests: Iterable[Digest], *, in_parts: bool = False, deadline: float | None = None
    ) -> Written:
        return await _catalog.write(self._connection, False, digests, in_parts, deadline)

    async def replace(
        self, digests: _Digests | _Listing, *, force: bool = False, deadline: float | None = None
    ) -> Written:
        return await _catalog.replace(self._connection, digests, force, deadline)

    def export(self, *, consistency: Consistency | None = None) -> AsyncExport:
        return AsyncExport(self._connection, consistency or self._consistency)

    def watch(
        self, since: int, commit_id: str = "", *, follow: bool = True
    ) -> AsyncGenerator[Change, None]:
        return _catalog.watch(self._connection, since, commit_id, follow)

    def lease(self, ttl: float = 60, *, holder: str = "") -> AsyncLease:
        return AsyncLease(LeaseSession(self._connection, ttl, holder))

    async def collect(
        self, referenced: _Listing, delete: Callable[[str], object],
        stored: _Listing | None = None, force: bool = False, *, grace: float = 24 * 3600,
        dry_run: bool = False, take_over: bool = False, max_removal: int = 50, concurrency: int = 1,
        max_wait: float = math.inf, max_life: float = 12 * 3600, delete_timeout: float = 300,
        ttl: float = 20
    ) -> Collected:
        options = CollectOptions(
            referenced, delete, stored, force, grace, dry_run, take_over, max_removal, concurrency,
            max_wait, max_life, delete_timeout, ttl,
        )
        return await CollectorRun(self._connection, options).collect()

    async def close(self) -> None:
        await self._connection.close()

    async def __aenter__(self) -> "AsyncClient":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _send(
        self, kind: _Kind, budget: RetryBudget, earlier: set[asyncio.Task[None]]
    ) -> None:
        batch = self._gathering[kind]
        try:
            try:
                if earlier:
                    await asyncio.wait(earlier, timeout=min(GATHERING, budget.left() / 2))
            finally:
                # From here on, a call joins the next batch.
                del self._gathering[kind]
            packed = Packed(b"".join(digest for digest, _ in batch), *kind[2:])
            answers = await _catalog.read(self._connection, packed, kind[0], budget)
            for (_, answer), exists in zip(batch, answers):
                if not answer.done():
                    answer.set_result(exists)
        except Exception as failure:
            for _, answer in batch:
                if not answer.done():
                    answer.set_exception(failure)
        except asyncio.CancelledError:
            for _, answer in batch:
                answer.cancel()
            raise
