import math
import threading
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from typing import TypeVar

from . import _catalog
from ._catalog import GATHERING
from ._collector import CollectOptions, CollectorRun
from ._connection import Connection, RetryBudget
from ._digests import Given, Packed, pack_one
from ._lease import LeaseSession
from ._types import Change, Collected, Consistency, Digest, Error, Tls, Written
from ._waiting import Blocking, run

_Item = TypeVar("_Item")
# Single checks share a read if these agree: consistency, deadline, digest size and label.
_Kind = tuple[Consistency, float, int, str]
_Listing = Callable[[], Iterable[Digest]]


def _items_of(generator: AsyncGenerator[_Item, None]) -> Iterator[_Item]:
    async def next_item() -> list[_Item]:
        async for item in generator:
            return [item]
        return []

    async def close() -> None:
        await generator.aclose()

    try:
        while items := run(next_item()):
            yield items[0]
    finally:
        run(close())


class Export(_catalog.Pages):
    """Yields each digest as hex digits, in order. It raises rather than end early."""

    def __iter__(self) -> Iterator[str]:
        for page in _items_of(self._pages()):
            yield from page


class Lease:
    """While it is held, no collector deletes a blob that it has found present or has uploaded.

    Write the manifest inside the `with` block. The upload is safe only if leaving the block raises
    nothing. It renews itself, and threads may share it. Leaving the block raises while an upload of
    another thread is running, and if one has failed and was not repeated.
    """

    def __init__(self, session: LeaseSession) -> None:
        self._session = session
        self.id = session.id.hex()

    def missing(self, digests: Iterable[Given], *, deadline: float | None = None) -> list[Given]:
        """Those that are absent, as they were given and in order."""
        return run(self._session.missing(digests, deadline))

    def upload(
        self, digests: Iterable[Given], put: Callable[[Given], object], *,
        deadline: float | None = None, concurrency: int = 1
    ) -> list[Given]:
        """Calls `put` for each missing digest, adds them, and returns them.

        If `put` returns a future or a process, this waits for it, and an HTTP response must have a
        status of success. `put` is called again if a collector may have deleted the blob meanwhile,
        and from `concurrency` threads at once. `deadline` is for each call to the server, and for
        each wait for a collector.
        """
        return run(self._session.upload(digests, put, deadline, concurrency))

    def __enter__(self) -> "Lease":
        run(self._session.open())
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        run(self._session.close(has_failed=failure is not None))


class _Batch:
    def __init__(self) -> None:
        self.digests: list[bytes] = []
        self.outcome: list[bool] | Exception = Error("CANCELLED", "the read was interrupted")
        # Held until there is an outcome. An Event would wake all of its threads at once.
        self.gate = threading.Lock()
        self.gate.acquire()


class Client:
    """A blocking client of one catalog, which any number of threads may share.

    `deadline` is in seconds, for each call with its retries, and may be math.inf. `insecure` lets
    the token go to another machine without TLS.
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
        self._connection = Connection(Blocking(), address, catalog, token, tls, insecure, deadline)
        self._consistency = consistency
        self._lock = threading.Lock()
        self._gathering: dict[_Kind, _Batch] = {}
        self._turn = threading.Lock()

    def exists(
        self, digest: Digest, *, consistency: Consistency | None = None,
        deadline: float | None = None
    ) -> bool:
        """Concurrent calls share a read, which begins after each of them did."""
        self._connection.check_not_inherited()
        wanted, size, label = pack_one(digest)
        kind = (consistency or self._consistency, self._connection.seconds(deadline), size, label)
        with self._lock:
            batch = self._gathering.get(kind) or self._gathering.setdefault(kind, _Batch())
            index = len(batch.digests)
            batch.digests.append(wanted)
        if index == 0:
            self._send(kind, batch)
        with batch.gate:
            outcome = batch.outcome
        if isinstance(outcome, Exception):
            raise outcome
        return outcome[index]

    def missing(
        self, digests: Iterable[Given], *, consistency: Consistency | None = None,
        deadline: float | None = None
    ) -> list[Given]:
        """Those that are absent, as they were given and in order, all at one version."""
        consistency = consistency or self._consistency
        return run(_catalog.missing(self._connection, digests, consistency, deadline))

    def add(
        self, digests: Iterable[Digest], *, in_parts: bool = False, deadline: float | None = None
    ) -> Written:
        """Makes one version, or none if nothing changes. With a collector, use `lease` instead.

        With `in_parts`, a large write makes many small versions, so that others get their turn.
        """
        return run(_catalog.write(self._connection, True, digests, in_parts, deadline))

    def remove(
        self, digests: Iterable[Digest], *, in_parts: bool = False, deadline: float | None = None
    ) -> Written:
        """Makes one version, or none if nothing changes."""
        return run(_catalog.write(self._connection, False, digests, in_parts, deadline))

    def replace(
        self, digests: Iterable[Digest] | _Listing, *, force: bool = False,
        deadline: float | None = None
    ) -> Written:
        """Makes the catalog equal to the digests, apart from what is written after this call began.

        So give a generator or a function, whose listing begins only then. `force` allows an empty
        listing, and the removal of more than half of the catalog.
        """
        return run(_catalog.replace(self._connection, digests, force, deadline))

    def export(self, *, consistency: Consistency | None = None) -> Export:
        """The digests of one version, in flat memory."""
        return Export(self._connection, consistency or self._consistency)

    def watch(self, since: int, commit_id: str = "", *, follow: bool = True) -> Iterator[Change]:
        """Every version after `since`, once and in order. Without `follow`, it ends at the head."""
        return _items_of(_catalog.watch(self._connection, since, commit_id, follow))

    def lease(self, ttl: float = 60, *, holder: str = "") -> Lease:
        """For a `with` statement. If this process dies, the lease ends after `ttl` seconds.

        `holder` tells an operator whose lease it is. By default it names this process.
        """
        return Lease(LeaseSession(self._connection, ttl, holder))

    def collect(
        self, referenced: _Listing, delete: Callable[[str], object],
        stored: _Listing | None = None, force: bool = False, *, grace: float = 24 * 3600,
        dry_run: bool = False, take_over: bool = False, max_removal: int = 50, concurrency: int = 1,
        max_wait: float = math.inf, max_life: float = 12 * 3600, delete_timeout: float = 300,
        ttl: float = 20
    ) -> Collected:
        """Makes unreferenced digests absent, and deletes those that were so for `grace` seconds.

        So run it on a schedule. With a grace of 0, it waits for the open leases, for `max_wait`
        seconds at most, and then deletes the new garbage too.

        `referenced` and `stored` may be called several times, and must raise rather than end early.
        With `stored`, blobs that were never added go too, and digests whose blobs are gone become
        absent. If one of those is referenced, the run raises BlobsLost at its end.

        `delete` gets hex digits, and must succeed for a blob that is gone already. Its result is
        checked as that of a put is. If it fails, that digest stays claimed, the others are deleted,
        and the first such exception is raised at the end. docs/collection.md has the other options.
        """
        options = CollectOptions(
            referenced, delete, stored, force, grace, dry_run, take_over, max_removal, concurrency,
            max_wait, max_life, delete_timeout, ttl,
        )
        return run(CollectorRun(self._connection, options).collect())

    def close(self) -> None:
        run(self._connection.close())

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, kind: _Kind, batch: _Batch) -> None:
        has_turn = False
        try:
            try:
                budget = RetryBudget(kind[1])
                has_turn = self._turn.acquire(timeout=min(GATHERING, budget.left() / 2))
            finally:
                # From here on, a call joins the next batch.
                with self._lock:
                    del self._gathering[kind]
            packed = Packed(b"".join(batch.digests), *kind[2:])
            batch.outcome = run(_catalog.read(self._connection, packed, kind[0], budget))
        except Exception as failure:
            batch.outcome = failure
        finally:
            batch.gate.release()
            if has_turn:
                self._turn.release()
