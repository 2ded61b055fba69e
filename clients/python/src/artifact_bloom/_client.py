import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

import grpc

from ._protocol import GATHERING, Connection, Patience, Read, raw, raw_list, written
from ._types import Consistency, Digest, Error, Tls, Written

_Given = TypeVar("_Given", bound=Digest)


class _Batch:
    def __init__(self) -> None:
        self.digests: list[bytes] = []
        self.outcome: list[bool] | Exception = Error("CANCELLED", "the read was interrupted")
        # Held until there is an outcome. An Event would wake all of its threads at once.
        self.gate = threading.Lock()
        self.gate.acquire()


class Client:
    """A blocking client of one catalog, which any number of threads may share.

    `deadline` is in seconds, for each call with its retries. `insecure` lets the token go to
    another machine without TLS.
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
        self._connection = Connection(grpc, address, catalog, token, tls, insecure)
        self._deadline = deadline
        self._consistency = consistency
        self._lock = threading.Lock()
        self._gathering: dict[tuple[Consistency, float], _Batch] = {}
        self._turn = threading.Lock()

    def exists(
        self, digest: Digest, *, consistency: Consistency | None = None,
        deadline: float | None = None
    ) -> bool:
        """Concurrent calls share a read, which begins after each of them did."""
        wanted = raw(digest)
        kind = (consistency or self._consistency, self._seconds(deadline))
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
        self, digests: Iterable[_Given], *, consistency: Consistency | None = None,
        deadline: float | None = None
    ) -> list[_Given]:
        """Those that are absent, as they were given and in order, all at one version."""
        given = digests if isinstance(digests, (str, bytes)) else list(digests)
        answers = self._read(raw_list(given), consistency, Patience(self._seconds(deadline)))
        return [digest for digest, exists in zip(given, answers, strict=True) if not exists]

    def add(self, digests: Iterable[Digest], *, deadline: float | None = None) -> Written:
        """Makes one version, or none if nothing changes."""
        return self._write(True, digests, deadline)

    def remove(self, digests: Iterable[Digest], *, deadline: float | None = None) -> Written:
        """Makes one version, or none if nothing changes."""
        return self._write(False, digests, deadline)

    def close(self) -> None:
        self._connection.channel.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _seconds(self, deadline: float | None) -> float:
        return self._deadline if deadline is None else deadline

    def _send(self, kind: tuple[Consistency, float], batch: _Batch) -> None:
        patience = Patience(kind[1])
        has_turn = False
        try:
            try:
                has_turn = self._turn.acquire(timeout=min(GATHERING, patience.left() / 2))
            finally:
                # From here on, a call joins the next batch.
                with self._lock:
                    del self._gathering[kind]
            batch.outcome = self._read(batch.digests, kind[0], patience)
        except Exception as failure:
            batch.outcome = failure
        finally:
            batch.gate.release()
            if has_turn:
                self._turn.release()

    def _read(
        self, digests: list[bytes], consistency: Consistency | None, patience: Patience
    ) -> list[bool]:
        read = Read(self._connection.catalog, digests, consistency or self._consistency)
        for request in read.requests():
            read.take(_with_retries(partial(self._connection.read, request), patience))
        return read.answers

    def _write(self, adds: bool, digests: Iterable[Digest], deadline: float | None) -> Written:
        attempt = partial(self._connection.write, adds, raw_list(digests))
        return written(_with_retries(attempt, Patience(self._seconds(deadline))))


def _with_retries(attempt: Callable[[float], Any], patience: Patience) -> Any:
    while True:
        try:
            return attempt(patience.left())
        except grpc.RpcError as failure:
            time.sleep(patience.pause_after(failure))
