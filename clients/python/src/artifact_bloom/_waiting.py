"""The two ways to wait: by blocking a thread, and in asyncio.

All of the protocol is written once, as coroutines that wait only through one of these classes.
`Blocking` never suspends a coroutine, so `run` can finish one without an event loop.
"""

import asyncio
import concurrent.futures
import inspect
import subprocess
import threading
import time
from collections.abc import AsyncIterable, AsyncIterator, Callable, Coroutine, Iterable
from itertools import islice
from typing import Any, TypeVar

import grpc

from ._digests import BATCH, Packed, check_is_many, pack

_Result = TypeVar("_Result")
_Item = TypeVar("_Item")
_Work = Callable[[_Item], Coroutine[Any, Any, None]]
_Worker = Callable[[], Coroutine[Any, Any, None]]
# Work that is repeated in the background. It returns whether to go on.
_Task = Callable[[], Coroutine[Any, Any, bool]]


def run(coroutine: Coroutine[Any, Any, _Result]) -> _Result:
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: _Result = end.value
        return result
    raise RuntimeError("a blocking call was suspended")


def check_concurrency(concurrency: int) -> None:
    if not isinstance(concurrency, int) or concurrency < 1:
        raise ValueError("the concurrency must be a whole number of 1 or more")


def _block_on(work: Any, timeout: float | None) -> tuple[bool, Any]:
    """See Blocking.result_within. The work is a future or a process."""
    if isinstance(work, subprocess.Popen):
        try:
            return True, subprocess.CompletedProcess(work.args, work.wait(timeout))
        except subprocess.TimeoutExpired:
            return False, None
    if isinstance(work, concurrent.futures.Future):
        concurrent.futures.wait([work], timeout)
    elif timeout is not None:
        # The `result` of other futures may take no timeout.
        give_up_at = time.monotonic() + timeout
        while not work.done() and time.monotonic() < give_up_at:
            time.sleep(0.002)
    return (True, work.result()) if timeout is None or work.done() else (False, None)


class Blocking:
    api: Any = grpc
    can_await = False

    async def result(self, value: Any) -> Any:
        """What a gRPC call, or a function of the caller's, has returned."""
        if inspect.iscoroutine(value):
            # Its work is not done, and taking it for done would lose a blob.
            value.close()
            raise TypeError("Client cannot await a coroutine; use AsyncClient")
        return value

    async def result_within(self, work: Any, timeout: float | None) -> tuple[bool, Any]:
        """Whether work that is under way ends in time, and its result if so."""
        return _block_on(work, timeout)

    async def for_each(self, items: Iterable[_Item], work: _Work[_Item], concurrency: int) -> None:
        """After a failure, it begins no more work, waits for what has begun, and raises."""
        if concurrency == 1:
            for item in items:
                await work(item)
            return
        left = list(items)[::-1]
        failures: list[BaseException] = []

        async def worker() -> None:
            while not failures:
                try:
                    item = left.pop()
                except IndexError:
                    return
                try:
                    await work(item)
                except BaseException as failure:
                    failures.append(failure)

        try:
            await self._run_together(worker, min(concurrency, len(left)))
        finally:
            left.clear()
        if failures:
            raise failures[0]

    async def _run_together(self, worker: _Worker, count: int) -> None:
        threads = [threading.Thread(target=lambda: run(worker())) for _ in range(count)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    def caller(self) -> object:
        """The thread or the task that is running."""
        return threading.current_thread()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def messages(self, stream: Any) -> AsyncIterator[Any]:
        for message in stream:
            yield message

    async def packed_parts(self, digests: Any) -> AsyncIterator[Packed]:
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
    can_await = True

    async def result(self, value: Any) -> Any:
        return await value if inspect.isawaitable(value) else value

    async def result_within(self, work: Any, timeout: float | None) -> tuple[bool, Any]:
        if isinstance(work, concurrent.futures.Future):
            work = asyncio.wrap_future(work)
        if not inspect.isawaitable(work):
            return await asyncio.to_thread(_block_on, work, timeout)
        if timeout is None:
            return True, await work
        task = asyncio.ensure_future(work)
        try:
            await asyncio.wait([task], timeout=timeout)
            return (True, task.result()) if task.done() else (False, None)
        finally:
            task.cancel()

    async def _run_together(self, worker: _Worker, count: int) -> None:
        await asyncio.gather(*(worker() for _ in range(count)))

    def caller(self) -> object:
        return asyncio.current_task()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def messages(self, stream: Any) -> AsyncIterator[Any]:
        async for message in stream:
            yield message

    async def packed_parts(self, digests: Any) -> AsyncIterator[Packed]:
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
