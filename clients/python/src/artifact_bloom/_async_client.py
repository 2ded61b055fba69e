import asyncio
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

import grpc

from ._protocol import GATHERING, Connection, Patience, Read, raw, raw_list, written
from ._types import Consistency, Digest, Tls, Written

_Given = TypeVar("_Given", bound=Digest)
_Batch = list[tuple[bytes, asyncio.Future[bool]]]


class AsyncClient:
    """Client, for asyncio. Make it in the event loop that uses it."""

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
        self._connection = Connection(grpc.aio, address, catalog, token, tls, insecure)
        self._deadline = deadline
        self._consistency = consistency
        self._gathering: dict[tuple[Consistency, float], _Batch] = {}
        self._senders: set[asyncio.Task[None]] = set()

    async def exists(
        self, digest: Digest, *, consistency: Consistency | None = None,
        deadline: float | None = None
    ) -> bool:
        """Concurrent calls share a read, which begins after each of them did."""
        wanted = raw(digest)
        kind = (consistency or self._consistency, self._seconds(deadline))
        if kind not in self._gathering:
            self._gathering[kind] = []
            # A task of its own, so that a caller who is cancelled takes nobody with it.
            sender = asyncio.create_task(self._send(kind, set(self._senders)))
            self._senders.add(sender)
            sender.add_done_callback(self._senders.discard)
        answer: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._gathering[kind].append((wanted, answer))
        return await answer

    async def missing(
        self, digests: Iterable[_Given], *, consistency: Consistency | None = None,
        deadline: float | None = None
    ) -> list[_Given]:
        """Those that are absent, as they were given and in order, all at one version."""
        given = digests if isinstance(digests, (str, bytes)) else list(digests)
        answers = await self._read(raw_list(given), consistency, Patience(self._seconds(deadline)))
        return [digest for digest, exists in zip(given, answers, strict=True) if not exists]

    async def add(self, digests: Iterable[Digest], *, deadline: float | None = None) -> Written:
        """Makes one version, or none if nothing changes."""
        return await self._write(True, digests, deadline)

    async def remove(self, digests: Iterable[Digest], *, deadline: float | None = None) -> Written:
        """Makes one version, or none if nothing changes."""
        return await self._write(False, digests, deadline)

    async def close(self) -> None:
        await self._connection.channel.close()

    async def __aenter__(self) -> "AsyncClient":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _seconds(self, deadline: float | None) -> float:
        return self._deadline if deadline is None else deadline

    async def _send(
        self, kind: tuple[Consistency, float], earlier: set[asyncio.Task[None]]
    ) -> None:
        patience = Patience(kind[1])
        batch = self._gathering[kind]
        try:
            try:
                if earlier:
                    await asyncio.wait(earlier, timeout=min(GATHERING, patience.left() / 2))
            finally:
                # From here on, a call joins the next batch.
                del self._gathering[kind]
            answers = await self._read([digest for digest, _ in batch], kind[0], patience)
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

    async def _read(
        self, digests: list[bytes], consistency: Consistency | None, patience: Patience
    ) -> list[bool]:
        read = Read(self._connection.catalog, digests, consistency or self._consistency)
        for request in read.requests():
            read.take(await _with_retries(partial(self._connection.read, request), patience))
        return read.answers

    async def _write(
        self, adds: bool, digests: Iterable[Digest], deadline: float | None
    ) -> Written:
        attempt = partial(self._connection.write, adds, raw_list(digests))
        return written(await _with_retries(attempt, Patience(self._seconds(deadline))))


async def _with_retries(attempt: Callable[[float], Any], patience: Patience) -> Any:
    while True:
        try:
            return await attempt(patience.left())
        except grpc.RpcError as failure:
            await asyncio.sleep(patience.pause_after(failure))
