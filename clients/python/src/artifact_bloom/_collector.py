"""One run of a collector, for both clients. collection.proto describes the calls."""

import contextlib
import time
from collections.abc import Callable
from typing import Any

from ._catalog import new_id
from ._connection import Connection, RetryBudget, RetryBudgetWithFailures, this_process
from ._digests import SIZE, unpack
from ._types import Collected, Error
from .v1 import collection_pb2 as wire
from .v1.existence_pb2 import DigestList

# An upload of a claimed digest waits until its whole batch is deleted, one blob at a time.
_BATCH_SIZE = 200
# One blob that cannot be deleted must not stop every run. But if the store is down, each further
# claim would only keep more digests from being uploaded.
_MOST_FAILED_BATCHES_IN_A_ROW = 3


class CollectorRun:
    def __init__(self, connection: Connection, delete: Callable[[str], Any], ttl: float) -> None:
        if not ttl > 0:
            raise ValueError("the ttl must be a positive number of seconds")
        self._connection = connection
        self._waiting = connection.waiting
        self._delete = delete
        self._ttl = ttl
        self._name: dict[str, Any] = {"catalog": connection.catalog, "run_id": new_id()}
        # The reply to the last step.
        self._state = wire.CollectionState()
        self._next_batch = 0
        # When the last renewal that succeeded was sent. The database counts the ttl from later.
        self._renewed_at = 0.0
        self._delete_failure: Exception | None = None

    async def collect(
        self, referenced: Callable[[], Any], stored: Callable[[], Any] | None, force: bool,
        max_wait: float
    ) -> Collected:
        if not callable(referenced) or not (stored is None or callable(stored)):
            raise TypeError("give functions that list digests, since each listing must be new")
        await self._begin()
        stop_renewing = self._waiting.repeat(self._renew_in_background, self._ttl / 4)
        try:
            await self._retire(referenced, stored, force)
            if self._state.garbage_count + self._state.old_claim_count > 0:
                await self._await_leases(max_wait)
                await self._delete_unreferenced(referenced, force)
        finally:
            stop_renewing()
            # If this fails, the run expires.
            with contextlib.suppress(Error):
                request = wire.EndCollectionRequest(**self._name)
                await self._connection.call("EndCollection", request, RetryBudget(self._ttl / 4))
        if self._delete_failure is not None:
            raise self._delete_failure
        return Collected(self._state.retired, self._state.revived, self._state.deleted)

    async def _begin(self) -> None:
        """Waits out a collector that has died. The server refuses if that one is alive."""
        request = wire.BeginCollectionRequest(
            **self._name, ttl_seconds=self._ttl, holder=this_process(), batch_size=_BATCH_SIZE
        )
        while True:
            self._renewed_at = time.monotonic()
            budget = RetryBudget(self._connection.seconds())
            self._state = await self._connection.call("BeginCollection", request, budget)
            if self._state.wait_seconds == 0:
                return
            request.other_renewals = self._state.other_renewals
            await self._waiting.sleep(min(self._state.wait_seconds, 0.25))

    async def _retire(
        self, referenced: Callable[[], Any], stored: Callable[[], Any] | None, force: bool
    ) -> None:
        referenced_count = await self._send_listing(wire.LISTING_REFERENCED, referenced)
        stored_count = await self._send_listing(wire.LISTING_STORED, stored) if stored else 0
        await self._step(
            "PlanRetirement", referenced_count=referenced_count, stored_count=stored_count,
            force=force,
        )
        while self._next_batch < self._state.batch_count:
            await self._run_batch()

    async def _await_leases(self, max_wait: float) -> None:
        budget = RetryBudget(max_wait)
        await self._step("CheckLeases")
        while self._state.awaited_leases > 0 and (pause := budget.next_pause()) is not None:
            await self._waiting.sleep(pause)
            await self._step("CheckLeases")

    async def _delete_unreferenced(self, referenced: Callable[[], Any], force: bool) -> None:
        cleared = self._state.cleared_retirement
        count = await self._send_listing(wire.LISTING_REFERENCED_AGAIN, referenced)
        await self._step(
            "PlanDeletion", referenced_count=count, force=force, cleared_retirement=cleared
        )
        failures = 0
        while (self._next_batch < self._state.batch_count
               and failures < _MOST_FAILED_BATCHES_IN_A_ROW):
            failures = 0 if await self._run_batch() else failures + 1

    async def _send_listing(self, listing: Any, source: Callable[[], Any]) -> int:
        """Returns how many digests it has."""
        count = 0
        async for packed in self._waiting.packed_parts(await self._waiting.result(source())):
            await self._call(
                "SendListing", listing=listing, part=count, digests=DigestList(packed=packed)
            )
            count += len(packed) // SIZE
        return count

    async def _run_batch(self) -> bool:
        """Returns False if it had blobs to delete, and all of those deletes failed."""
        batch = self._next_batch
        self._next_batch += 1
        await self._step("RunBatch", batch=batch)
        claimed = unpack(self._state.digests.packed)
        if not claimed:
            return True
        deleted = b"".join([digest for digest in claimed if await self._try_to_delete(digest)])
        await self._step("FinishBatch", batch=batch, deleted=DigestList(packed=deleted))
        return len(deleted) > 0

    async def _try_to_delete(self, digest: bytes) -> bool:
        # Once the ttl has passed, another run may finish this claim, and the blob be put again.
        while time.monotonic() - self._renewed_at > self._ttl / 2:
            await self._renew(RetryBudget(self._connection.seconds()))
        try:
            await self._waiting.result(self._delete(digest.hex()))
        except Exception as failure:
            self._delete_failure = self._delete_failure or failure
            return False
        return True

    async def _renew(self, budget: RetryBudget) -> None:
        sent_at = time.monotonic()
        request = wire.RenewCollectionRequest(**self._name)
        await self._connection.call("RenewCollection", request, budget)
        self._renewed_at = max(self._renewed_at, sent_at)

    async def _renew_in_background(self) -> bool:
        # A failure shows when the next step is taken, or the next delete is due.
        with contextlib.suppress(Error, ValueError):
            await self._renew(RetryBudget(self._ttl / 4))
        return True

    async def _step(self, method: str, **fields: Any) -> None:
        """Each step confirms the version that the one before saw."""
        self._state = await self._call(
            method, seen_version=self._state.catalog_version, seen_commit_id=self._state.commit_id,
            **fields,
        )

    async def _call(self, method: str, **fields: Any) -> Any:
        request = getattr(wire, method + "Request")(**self._name, **fields)
        budget = RetryBudgetWithFailures(self._connection.seconds())
        return await self._connection.call(method, request, budget)
