"""Runs against the servers that tests/clients/clients_test.cc starts, and names in variables."""

import asyncio
import hashlib
import os
import subprocess
import threading
import unittest
import urllib.request
from collections.abc import AsyncIterable, Iterator
from pathlib import Path
from typing import Any

from artifact_bloom import AsyncClient, AsyncLease, Client, Error, Tls

TLS = Tls(*(Path(os.environ["PEMS"], name).read_bytes()
            for name in ("ca.pem", "client.pem", "client.key")))
USUAL: dict[str, Any] = {"token": "writer", "tls": TLS}


def samples(prefix: str, count: int) -> list[str]:
    return [hashlib.sha256(f"{prefix}:{i}".encode()).hexdigest() for i in range(count)]


def command(*arguments: str) -> str:
    """Runs the program against the server at PLAIN, which has the same database."""
    line = [os.environ["PROGRAM"], *arguments, "--server", os.environ["PLAIN"]]
    return subprocess.run(line, check=True, capture_output=True, text=True).stdout


def proxy(action: str) -> None:
    """Disturbs the calls through FLAKY. clients_test.cc describes the actions."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    opener.open(f"http://{os.environ['CONTROL']}/{action}").close()


class WithClient(unittest.TestCase):
    def connect(self, address: str = os.environ["SERVER"], **options: Any) -> Any:
        client = Client(address, **(USUAL | options))
        self.addCleanup(client.close)
        return client

    def own(self, count: int) -> list[str]:
        return samples(self.id(), count)

    def own_catalog(self) -> str:
        name = self.own(1)[0][:20]
        command("catalog", "create", name)
        return name

    def assert_fails(self, code: str, call: Any, *arguments: Any) -> None:
        with self.assertRaises(Error) as caught:
            call(*arguments)
        self.assertEqual(caught.exception.code, code)


LOOP = asyncio.new_event_loop()
threading.Thread(target=LOOP.run_forever, daemon=True).start()


def wait_for(awaitable: Any) -> Any:
    async def in_the_loop() -> Any:
        return await awaitable

    return asyncio.run_coroutine_threadsafe(in_the_loop(), LOOP).result()


class Awaited:
    """An object of the asyncio client, which blocking tests can call."""

    def __init__(self, inner: Any) -> None:
        self.inner = inner

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self.inner, name)
        if not callable(attribute):
            return attribute

        def call(*given: Any, **named: Any) -> Any:
            if name in ("upload", "collect"):
                given = tuple(map(_in_a_thread, given))
            result = attribute(*given, **named)
            is_object = isinstance(result, (AsyncIterable, AsyncLease))
            return Awaited(result) if is_object else wait_for(result)

        return call

    def __enter__(self) -> "Awaited":
        return Awaited(wait_for(self.inner.__aenter__()))

    def __exit__(self, *failure: Any) -> None:
        wait_for(self.inner.__aexit__(*failure))

    def __iter__(self) -> Iterator[Any]:
        items = aiter(self.inner)
        while (item := wait_for(anext(items, None))) is not None:
            yield item


def _in_a_thread(argument: Any) -> Any:
    """Makes a test's function asynchronous, so that it may use a client in its turn."""
    return (lambda *given: asyncio.to_thread(argument, *given)) if callable(argument) else argument


class WithAsyncClient(WithClient):
    def connect(self, address: str = os.environ["SERVER"], **options: Any) -> Any:
        client = Awaited(AsyncClient(address, **(USUAL | options)))
        self.addCleanup(client.close)
        return client
