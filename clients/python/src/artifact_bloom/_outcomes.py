"""Tells whether a caller's put or delete has really been done when it returns.

Many ways to store a blob return at once, or report a failure only in their result. Taking such a
result for success would make a missing blob present, or let a delete land after its claim ends.
"""

import concurrent.futures
import inspect
import subprocess
from collections.abc import AsyncGenerator, Generator
from typing import Any

from ._waiting import Blocking


class NotDone(Exception):
    """The work may still be under way."""


class _TookTooLong(NotDone, TimeoutError):
    pass


class _CannotWait(NotDone, TypeError):
    pass


async def await_done(waiting: Blocking, result: Any, what: str, timeout: float | None) -> None:
    """Waits for what the function `what`, "put" or "delete", has returned. Raises if it failed."""
    if isinstance(result, (list, tuple, set)):
        for part in result:
            await await_done(waiting, part, what, timeout)
    elif inspect.isawaitable(result) and not waiting.can_await:
        if inspect.iscoroutine(result):
            result.close()
        # A coroutine has not begun, but a task has.
        kind = TypeError if inspect.iscoroutine(result) else _CannotWait
        raise kind(f"Client cannot await what {what} returned; use AsyncClient")
    elif inspect.isawaitable(result) or _is_future(result) or isinstance(result, subprocess.Popen):
        has_ended, value = await waiting.result_within(result, timeout)
        if not has_ended:
            raise _TookTooLong(f"{what} did not end within {timeout} seconds")
        await await_done(waiting, value, what, timeout)
    elif _is_unfinished(result):
        raise _CannotWait(
            f"{what} returned a {type(result).__name__}, whose work may not be done; "
            "finish that work before returning"
        )
    elif isinstance(result, BaseException):
        raise result
    elif (failure := _failure_in(result, what)) is not None:
        raise OSError(f"{what} failed: {failure}")


def _has_methods(result: Any, *names: str) -> bool:
    return all(callable(getattr(type(result), name, None)) for name in names)


def _is_future(result: Any) -> bool:
    # The futures of boto3's transfers and of gRPC have no common base.
    return isinstance(result, concurrent.futures.Future) or _has_methods(result, "done", "result")


def _is_unfinished(result: Any) -> bool:
    """Generators, threads, processes, greenlets and the results of multiprocessing."""
    is_lazy = isinstance(result, (Generator, AsyncGenerator, map))
    return is_lazy or _has_methods(result, "start", "join") or _has_methods(result, "ready", "get")


def _failure_in(result: Any, what: str) -> str | None:
    if result is False and what == "put":
        return "it returned False"
    if isinstance(result, subprocess.CompletedProcess) and result.returncode != 0:
        return f"its process exited with {result.returncode}"
    # The responses of requests and httpx have the first, and most others the second.
    status = getattr(result, "status_code", None) or getattr(result, "status", None)
    is_gone = what == "delete" and status in (404, 410)
    if isinstance(status, int) and 300 <= status < 600 and not is_gone:
        return f"it returned a response with the status {status}"
    return None
