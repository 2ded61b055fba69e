"""One run of a collector, for both clients. collection.proto describes the calls."""

import contextlib
import math
import time
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ._catalog import new_id
from ._connection import Connection, RetryBudget, RetryBudgetWithFailures, this_process
from ._digests import check_is_many, is_digest, pack, unpack_as_hex
from ._outcomes import NotDone, await_done
from ._types import BlobsLost, Collected, Error
from ._waiting import check_concurrency
from .v1 import collection_pb2 as wire
from .v1.existence_pb2 import DigestList

# An upload of a claimed digest waits until its whole batch is deleted.
_BATCH_SIZE = 200
_LONGEST_TTL = 300
# A renewal that fails with one of these may still be made up for by the next.
_MAY_PASS = ("UNAVAILABLE", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED", "CANCELLED")


@dataclass(frozen=True)
class CollectOptions:
    """The arguments of Client.collect."""

    referenced: Callable[[], Any]
    delete: Callable[[str], Any]
    stored: Callable[[], Any] | None
    force: bool
    grace: float
    dry_run: bool
    take_over: bool
    max_removal: int
    concurrency: int
    max_wait: float
    max_life: float
    delete_timeout: float
    ttl: float

    def __post_init__(self) -> None:
        if not callable(self.referenced) or not (self.stored is None or callable(self.stored)):
            raise TypeError("give functions that list digests, since each listing must be new")
        if not (self.ttl > 0 and self.max_life > 0 and self.delete_timeout > 0):
            raise ValueError("ttl, max_life and delete_timeout must be positive numbers of seconds")
        check_concurrency(self.concurrency)


def _without_strays(names: Any, like: DigestList) -> Any:
    """A store's listing may have names that are no digests, such as those of unfinished uploads."""
    check_is_many(names)

    def is_blob(name: Any) -> bool:
        return not isinstance(name, (str, bytes)) or is_digest(name, like)

    def of_iterable() -> Iterator[Any]:
        return filter(is_blob, names)

    async def of_async_iterable() -> AsyncIterator[Any]:
        async for name in names:
            if is_blob(name):
                yield name

    return of_async_iterable() if isinstance(names, AsyncIterable) else of_iterable()


class CollectorRun:
    def __init__(self, connection: Connection, options: CollectOptions) -> None:
        self._connection = connection
        self._waiting = connection.waiting
        self._options = options
        self._ttl = min(options.ttl, _LONGEST_TTL)
        self._name: dict[str, Any] = {"catalog": connection.catalog, "run_id": new_id()}
        # The present task, and the counts so far.
        self._state = wire.CollectionState()
        # When the last renewal that succeeded was sent. The first clock stands still while the
        # machine is suspended, and the second may be stepped, so either can make a renewal due.
        self._renewed_at = (-math.inf, -math.inf)
        # Why the run may not go on.
        self._stop_cause: Exception | None = None
        # The deletes that may still take effect, with the times at which they began.
        self._running: dict[str, float] = {}
        self._delete_failure: Exception | None = None
        self._lost: list[str] = []
        self._garbage: list[str] = []

    async def collect(self) -> Collected:
        await self._begin()
        stop_renewing = self._waiting.repeat(self._renew_in_background, self._ttl / 4)
        try:
            while self._state.task != wire.TASK_DONE:
                result = await self._do_task()
                self._state = await self._call(
                    "ContinueCollection", step=self._state.step, **result,
                    seen_version=self._state.catalog_version, seen_commit_id=self._state.commit_id,
                )
        finally:
            stop_renewing()
            # If this fails, the next run takes this one for dead.
            with contextlib.suppress(Error):
                request = wire.EndCollectionRequest(
                    **self._name, deletes_have_ended=not self._running
                )
                budget = RetryBudget(max(self._ttl / 4, 5))
                await self._connection.call("EndCollection", request, budget)
        if self._delete_failure is not None:
            raise self._delete_failure
        state = self._state
        collected = Collected(
            state.retired, state.revived, state.deleted, state.lost, state.missing, self._garbage,
            state.warning,
        )
        if state.lost > 0 and not self._options.dry_run:
            raise BlobsLost(collected, self._lost, state.digests.algorithm)
        return collected

    async def _begin(self) -> None:
        """Waits out a collector that has died. The server refuses if that one is alive."""
        options = self._options
        request = wire.BeginCollectionRequest(
            **self._name, ttl_seconds=self._ttl, holder=this_process(), batch_size=_BATCH_SIZE,
            fence=wire.FENCE_NONE, lists_store=options.stored is not None,
            grace_seconds=options.grace, max_wait_seconds=options.max_wait,
            max_life_seconds=options.max_life, max_removal_percent=options.max_removal,
            force=options.force, dry_run=options.dry_run, take_over=options.take_over,
        )
        watched_since = 0.0
        while True:
            budget = RetryBudget(self._connection.seconds())
            self._state = await self._connection.call("BeginCollection", request, budget)
            if self._state.task != wire.TASK_WATCH:
                return
            renewals = self._state.other_renewals
            if not request.HasField("other_renewals") or request.other_renewals != renewals:
                watched_since = time.monotonic()
            await self._waiting.sleep(min(self._state.wait_seconds, 0.25))
            request.other_renewals = renewals
            request.watched_seconds = time.monotonic() - watched_since

    async def _do_task(self) -> dict[str, Any]:
        """Returns the fields that tell the server its result."""
        task = self._state.task
        digests = unpack_as_hex(self._state.digests.packed, self._state.digests.digest_size)
        if task == wire.TASK_LIST:
            return {"listed_count": await self._list()}
        if task == wire.TASK_DELETE:
            return {"deleted": pack(await self._delete(digests)).on_wire()}
        if task == wire.TASK_PROCEED:
            await self._waiting.sleep(self._state.wait_seconds)
        elif task == wire.TASK_SHOW_LOST:
            self._lost += digests
        elif task in (wire.TASK_SHOW_TO_RETIRE, wire.TASK_SHOW_TO_DELETE):
            self._garbage += digests
        else:
            raise Error("UNIMPLEMENTED", "the server has a task that this client lacks; upgrade it")
        return {}

    async def _list(self) -> int:
        """Returns how many digests it has sent."""
        count = 0
        if self._options.stored is not None:
            names = await self._waiting.result(self._options.stored())
            stored = _without_strays(names, self._state.digests)
            count = await self._send_listing(wire.LISTING_STORED, stored)
        referenced = await self._waiting.result(self._options.referenced())
        return count + await self._send_listing(wire.LISTING_REFERENCED, referenced)

    async def _send_listing(self, listing: Any, digests: Any) -> int:
        count = 0
        async for packed in self._waiting.packed_parts(digests):
            await self._call(
                "SendListing", step=self._state.step, listing=listing, part=count,
                digests=packed.on_wire(),
            )
            count += packed.how_many()
        return count

    async def _delete(self, claimed: list[str]) -> list[str]:
        """Returns the digests whose blobs are gone."""
        deleted: list[str] = []
        timeout = min(self._options.delete_timeout, self._options.max_life)

        async def delete(digest: str) -> None:
            await self._check_may_delete()
            self._running[digest] = time.monotonic()
            try:
                await await_done(self._waiting, self._options.delete(digest), "delete", timeout)
                deleted.append(digest)
            except NotDone:
                raise  # It may yet take effect, so the run ends with it still counted as running.
            except Exception as failure:
                self._delete_failure = self._delete_failure or failure
            del self._running[digest]

        await self._waiting.for_each(claimed, delete, self._options.concurrency)
        return deleted

    async def _check_may_delete(self) -> None:
        while self._stop_cause is None:
            steady, wall = self._renewed_at
            if max(time.monotonic() - steady, time.time() - wall) < self._ttl / 2:
                return
            await self._renew(RetryBudget(self._connection.seconds()))
        raise self._stop_cause

    async def _renew(self, budget: RetryBudget) -> None:
        sent_at = (time.monotonic(), time.time())
        request = wire.RenewCollectionRequest(**self._name)
        await self._connection.call("RenewCollection", request, budget)
        self._renewed_at = max(self._renewed_at, sent_at)

    async def _renew_in_background(self) -> bool:
        # A function that blocks cannot be stopped. Without renewals, at least the status shows that
        # the run has fallen silent, and another can begin.
        oldest = min(self._running.copy().values(), default=math.inf)
        if time.monotonic() - oldest > self._options.delete_timeout:
            return True
        try:
            await self._renew(RetryBudget(self._ttl / 4))
        except Error as failure:
            if failure.code not in _MAY_PASS:
                self._stop_cause = failure
        except ValueError:
            return False  # The client is closed.
        return self._stop_cause is None

    async def _call(self, method: str, **fields: Any) -> Any:
        request = getattr(wire, method + "Request")(**self._name, **fields)
        budget = RetryBudgetWithFailures(self._connection.seconds())
        return await self._connection.call(method, request, budget)
