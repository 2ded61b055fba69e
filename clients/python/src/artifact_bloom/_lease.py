"""An uploader's side of a lease, for both clients. lease.proto describes the calls."""

import contextlib
import threading
from collections.abc import Callable, Coroutine, Iterable, Iterator
from typing import Any

from ._catalog import absent_ones, ask, new_id, write_retry_budget
from ._connection import Connection, RetryBudget, this_process
from ._digests import Given, as_list, pack, raw, unpack
from ._outcomes import await_done
from ._types import Error, LeaseLost
from ._waiting import check_concurrency
from .v1 import existence_pb2, lease_pb2

# How many blobs are put before their digests are added.
_UPLOAD_BATCH = 500
# The longest that leaving a block waits to close its lease, if an exception is under way.
_HURRIED_CLOSE = 2

_Put = Callable[[bytes], Coroutine[Any, Any, None]]


class LeaseSession:
    """Threads may share it."""

    def __init__(self, connection: Connection, ttl: float, holder: str) -> None:
        if not ttl > 0:
            raise ValueError("the ttl must be a positive number of seconds")
        self.id = new_id()
        self._connection = connection
        self._ttl = ttl
        self._holder = holder or this_process()
        self._name: dict[str, Any] = {"catalog": connection.catalog, "lease_id": self.id}
        self._lock = threading.Lock()
        self._identity = b""
        # The newest version that a reply has named, with its commit id. Each call has the server
        # confirm it, so a restore or a failover cannot lose what the holder relies on unnoticed.
        self._seen = (-1, b"")
        # The highest of any reply. An add shows with it that its puts began after that reply.
        self._stamp = 0
        self._loss: str | None = None
        self._stop_renewing: Callable[[], object] | None = None
        # The thread or task that runs the block. It cannot overlook the failure of its own upload.
        self._owner: object = None
        self._running_uploads = 0
        # What the failed uploads of others have left undone, unless a later upload has done it.
        self._not_uploaded: dict[Any, BaseException] = {}

    async def open(self) -> None:
        if self._stop_renewing is not None:
            raise ValueError("a lease can be entered only once")
        self._owner = self._connection.waiting.caller()
        request = lease_pb2.OpenLeaseRequest(
            **self._name, ttl_seconds=self._ttl, holder=self._holder
        )
        budget = RetryBudget(self._connection.seconds())
        reply = await self._connection.call("OpenLease", request, budget)
        self._identity = reply.catalog_identity
        self._note_version(reply)
        self._stop_renewing = self._connection.waiting.repeat(self._renew, self._ttl / 3)

    async def close(self, has_failed: bool) -> None:
        """Raises unless the upload is safe, or the holder's own work `has_failed`."""
        assert self._stop_renewing is not None
        self._stop_renewing()
        version, commit_id = self._seen
        request = lease_pb2.CloseLeaseRequest(
            **self._name, seen_version=version, seen_commit_id=commit_id
        )
        seconds = self._connection.seconds()
        with self._lock:
            loss, self._loss = self._loss, "the lease is closed"
            is_uploading = self._running_uploads > 0
            unseen = next(iter(self._not_uploaded.values()), None)
        if not has_failed and loss is None and not is_uploading and unseen is None:
            with self._noticing_loss():
                await self._connection.call("CloseLease", request, RetryBudget(seconds))
            return
        # This only spares a collector the wait for the lease to expire.
        with contextlib.suppress(Error, ValueError):
            hurried = RetryBudget(min(seconds, _HURRIED_CLOSE))
            await self._connection.call("CloseLease", request, hurried)
        if has_failed:
            return
        if loss is not None:
            raise LeaseLost("ABORTED", loss)
        cause = "is still running" if is_uploading else f"has failed ({unseen!r})"
        raise Error("FAILED_PRECONDITION", (
            f"an upload in another thread or task {cause}, so this lease's blobs may not all be "
            "stored; wait for each upload's result before writing the manifest"
        )) from unseen

    async def missing(self, digests: Iterable[Given], deadline: float | None) -> list[Given]:
        given = as_list(digests)
        budget = RetryBudget(self._connection.seconds(deadline))
        answers: list[bool] = []
        for piece in pack(given).pieces():
            self._check_held()
            version, commit_id = self._seen
            request = existence_pb2.BatchExistsRequest(
                catalog=self._connection.catalog, catalog_identity=self._identity,
                consistency=existence_pb2.Consistency(
                    at_least_version=version, commit_id=commit_id, leased=True
                ),
            )
            with self._noticing_loss():
                reply = await ask(self._connection, request, piece, budget)
            self._note_version(reply)
            answers += reply.exists[:]
        return absent_ones(given, answers)

    async def upload(
        self, digests: Iterable[Given], put: Callable[[Given], Any], deadline: float | None,
        concurrency: int
    ) -> list[Given]:
        with self._lock:
            self._running_uploads += 1
        # Until the digests are known, this stands for them, and no later upload makes up for it.
        undone: list[Any] = [None]
        try:
            check_concurrency(concurrency)
            asked = as_list(digests)
            packed = pack(asked)
            undone = asked
            given: dict[bytes, Given] = {}
            for digest in await self.missing(asked, deadline):
                given.setdefault(raw(digest), digest)
            undone = list(given)

            async def put_one(digest: bytes) -> None:
                self._check_held()
                await await_done(self._connection.waiting, put(given[digest]), "put", None)

            for start in range(0, len(given), _UPLOAD_BATCH):
                await self._upload_batch(
                    undone[start:start + _UPLOAD_BATCH], put_one, concurrency,
                    self._connection.seconds(deadline),
                )
            with self._lock:
                for done in unpack(packed.packed, packed.digest_size) if self._not_uploaded else []:
                    self._not_uploaded.pop(done, None)
            return list(given.values())
        except BaseException as failure:
            if self._connection.waiting.caller() is not self._owner:
                with self._lock:
                    self._not_uploaded |= {digest and raw(digest): failure for digest in undone}
            raise
        finally:
            with self._lock:
                self._running_uploads -= 1

    async def _put_all(
        self, digests: list[bytes], put: _Put, concurrency: int, stamp: int, seconds: float
    ) -> None:
        """If a put fails, those that have succeeded are still added, so that none is wasted."""
        stored: list[bytes] = []

        async def put_and_note(digest: bytes) -> None:
            await put(digest)
            stored.append(digest)

        try:
            await self._connection.waiting.for_each(digests, put_and_note, concurrency)
        except Exception:
            with contextlib.suppress(Error):
                if stored:
                    await self._add(stored, stamp, seconds)
            raise

    async def _upload_batch(
        self, to_put: list[bytes], put: _Put, concurrency: int, seconds: float
    ) -> None:
        # A digest that a collector is deleting is not put again until that has finished. Meanwhile
        # it is offered with the batch's first stamp, which is older than any of its puts.
        first_stamp = self._stamp
        claimed: list[bytes] = []
        left = len(to_put) + 1
        while True:
            stamp = self._stamp
            await self._put_all(to_put, put, concurrency, stamp, seconds)
            replies = [
                await self._add(digests, their_stamp, seconds)
                for digests, their_stamp in ((to_put, stamp), (claimed, first_stamp)) if digests
            ]
            size, label = replies[0].claimed.digest_size, replies[0].claimed.algorithm
            to_put = unpack(b"".join(reply.put_again.packed for reply in replies), size)
            claimed = unpack(b"".join(reply.claimed.packed for reply in replies), size)
            if not to_put and not claimed:
                return
            if len(to_put) + len(claimed) < left:
                left = len(to_put) + len(claimed)
                budget = RetryBudget(seconds)
            pause = budget.next_pause()
            if pause is None:
                raise Error("UNAVAILABLE", (
                    f"a collector has not finished deleting {label}:{(claimed or to_put)[0].hex()},"
                    " so it cannot be added yet; 'artifact-bloom status' says what holds it up"
                ))
            if not to_put:
                await self._connection.waiting.sleep(pause)

    async def _add(self, digests: list[bytes], stamp: int, seconds: float) -> Any:
        self._check_held()
        version, commit_id = self._seen
        request = lease_pb2.AddUnderLeaseRequest(
            **self._name, seen_version=version, seen_commit_id=commit_id, stamp=stamp,
            digests=pack(digests).on_wire(), write_id=new_id(),
        )
        with self._noticing_loss():
            budget = write_retry_budget(seconds)
            reply = await self._connection.call("AddUnderLease", request, budget)
        self._note_version(reply)
        self._note_stamp(reply)
        return reply

    async def _renew(self) -> bool:
        request = lease_pb2.RenewLeaseRequest(**self._name)
        try:
            with self._noticing_loss():
                budget = RetryBudget(self._ttl / 3)
                await self._connection.call("RenewLease", request, budget)
        except (LeaseLost, ValueError):
            return False  # ValueError says that the client is closed.
        except Error:
            pass  # The next renewal may still be in time.
        return True

    def _check_held(self) -> None:
        if self._stop_renewing is None:
            raise ValueError("the lease is not open; use it in a with statement")
        if self._loss is not None:
            raise LeaseLost("ABORTED", self._loss)

    @contextlib.contextmanager
    def _noticing_loss(self) -> Iterator[None]:
        try:
            yield
        except Error as failure:
            # NOT_FOUND says that the catalog was dropped.
            if failure.code not in ("ABORTED", "NOT_FOUND"):
                raise
            self._loss = self._loss or failure.message
            raise LeaseLost(failure.code, failure.message) from None

    def _note_version(self, reply: Any) -> None:
        with self._lock:
            if reply.catalog_version > self._seen[0]:
                self._seen = (reply.catalog_version, reply.commit_id)

    def _note_stamp(self, reply: Any) -> None:
        with self._lock:
            self._stamp = max(self._stamp, reply.stamp)
