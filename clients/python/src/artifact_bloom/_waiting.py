"""The two ways to wait: by blocking a thread, and in asyncio.

All of the protocol is written once, as coroutines that wait only through one of these classes.
`Blocking` never suspends a coroutine, so `run` can finish one without an event loop.
"""

import asyncio
import inspect
import threading
import time
from collections.abc import AsyncIterable, AsyncIterator, Callable, Coroutine
from itertools import islice
from typing import Any, TypeVar

import grpc

from ._digests import BATCH, check_is_many, pack

_Result = TypeVar("_Result")
# Work that is repeated in the background. It returns whether to go on.
_Task = Callable[[], Coroutine[Any, Any, bool]]


def run(coroutine: Coroutine[Any, Any, _Result]) -> _Result:
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: _Result = end.value
        return result
    raise RuntimeError("a blocking call was suspended")


class Blocking:
    api: Any = grpc

    async def result(self, value: Any) -> Any:
        """What a gRPC call, or a function of the caller's, has returned."""
        if inspect.iscoroutine(value):
            # Its work is not done, and taking it for done would lose a blob.
            value.close()
            raise TypeError("Client cannot await a coroutine; use AsyncClient")
        return value

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def messages(self, stream: Any) -> AsyncIterator[Any]:
        for message in stream:
            yield message

    async def packed_parts(self, digests: Any) -> AsyncIterator[bytes]:
        """Reads digests from the caller's iterable, in parts that fit one message."""
        check_is_many(digests)
        rest = iter(digests)
        while part := list(islice(rest, BATCH)):
            yield pack(part)

    def repeat(self, task: _Task, interval: float) -> Callable[[], object]:
        """Runs the task after each interval, until the function that this returns is called."""
        stopped = threading.Event()

        def loop() -> None:
            while not stopped.wait(interval) and run(task()):
                pass

        threading.Thread(target=loop, name="artifact-bloom renewals", daemon=True).start()
        return stopped.set


class Awaiting(Blocking):
    api = grpc.aio

    async def result(self, value: Any) -> Any:
        return await value if inspect.isawaitable(value) else value

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def messages(self, stream: Any) -> AsyncIterator[Any]:
        async for message in stream:
            yield message

    async def packed_parts(self, digests: Any) -> AsyncIterator[bytes]:
        if not isinstance(digests, AsyncIterable):
            async for packed in super().packed_parts(digests):
                yield packed
            return
        part = []
        async for digest in digests:
            part.append(digest)
            if len(part) == BATCH:
                yield pack(part)
                part = []
        if part:
            yield pack(part)

    def repeat(self, task: _Task, interval: float) -> Callable[[], object]:
        async def loop() -> None:
            await asyncio.sleep(interval)
            while await task():
                await asyncio.sleep(interval)

        return asyncio.create_task(loop()).cancel
