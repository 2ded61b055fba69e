"""Runs against the servers that tests/clients/clients_test.cc starts, and names in variables."""

import asyncio
import hashlib
import os
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from artifact_bloom import AsyncClient, At, AtLeast, Client, Error, Tls

TLS = Tls(*(Path(os.environ["PEMS"], name).read_bytes()
            for name in ("ca.pem", "client.pem", "client.key")))
USUAL: dict[str, Any] = {"token": "writer", "tls": TLS}


def samples(prefix: str, count: int) -> list[str]:
    return [hashlib.sha256(f"{prefix}:{i}".encode()).hexdigest() for i in range(count)]


class Blocking(unittest.TestCase):
    def connect(self, address: str = os.environ["SERVER"], **options: Any) -> Any:
        client = Client(address, **(USUAL | options))
        self.addCleanup(client.close)
        return client

    def own(self, count: int) -> list[str]:
        return samples(self.id(), count)

    def assert_fails(self, code: str, call: Any, *arguments: Any) -> None:
        with self.assertRaises(Error) as caught:
            call(*arguments)
        self.assertEqual(caught.exception.code, code)

    def test_reads_and_writes_in_every_spelling_and_consistency(self) -> None:
        client = self.connect()
        a, b = self.own(2)
        self.assertIs(client.exists(a), False)
        added = client.add(["sha256:" + a.upper()])
        self.assertEqual((added.added, added.removed), (1, 0))
        self.assertIs(client.exists(bytes.fromhex(a), consistency="cached"), True)
        self.assertEqual(client.missing(iter([b, a, bytes.fromhex(b)])), [b, bytes.fromhex(b)])
        self.assertEqual(client.missing([]), [])
        removed = client.remove([a, b])
        self.assertEqual((removed.removed, removed.version), (1, added.version + 1))
        self.assertTrue(client.exists(a, consistency=At(added.version, added.commit_id)))
        self.assertFalse(client.exists(a, consistency=At(0)))
        self.assertFalse(client.exists(a, consistency=AtLeast(removed.version)))
        self.assertTrue(self.connect(catalog="other").exists(samples("other", 1)[0]))

    def test_long_inputs_are_written_and_read_at_one_version(self) -> None:
        client = self.connect()
        digests = self.own(120_000)
        before = client.add([]).version
        self.assertEqual(client.add(digests[1:-1]).version, before + 1)
        ends = [digests[0], digests[-1]]
        done = threading.Event()

        def toggle() -> None:
            while not done.is_set():
                client.add(ends)
                client.remove(ends)

        with ThreadPoolExecutor(1) as pool:
            toggling = pool.submit(toggle)
            found = [client.missing(digests) for _ in range(5)]
            done.set()
            toggling.result()
        for missing in found:
            self.assertIn(missing, ([], ends))

    def test_a_merged_check_sees_the_write_before_it(self) -> None:
        client = self.connect()

        def toggle(digest: str) -> None:
            for _ in range(10):
                client.add([digest])
                self.assertTrue(client.exists(digest))
                client.remove([digest])
                self.assertFalse(client.exists(digest))

        with ThreadPoolExecutor(30) as pool:
            list(pool.map(toggle, self.own(30)))

    def test_an_error_is_never_an_answer(self) -> None:
        digest = self.own(1)[0]
        for code, client in [
            ("NOT_FOUND", self.connect(catalog="nothing")),
            ("UNAUTHENTICATED", self.connect(token="")),
            ("FAILED_PRECONDITION", self.connect(consistency=At(10**9))),
            ("UNAVAILABLE", self.connect(os.environ["CLOSED"], deadline=1)),
            ("DEADLINE_EXCEEDED", self.connect(os.environ["SILENT"], deadline=0.2)),
        ]:
            self.assert_fails(code, client.exists, digest)
            self.assert_fails(code, client.missing, [digest])
        self.assert_fails("PERMISSION_DENIED", self.connect(token="reader").add, self.own(60_000))

    def test_bad_arguments_are_refused_before_they_are_sent(self) -> None:
        client = self.connect()
        digest = self.own(1)[0]
        for bad in (digest[1:], digest + "\n", digest.encode(), None):
            self.assertRaises(ValueError, client.exists, bad)
        self.assertRaises(TypeError, client.missing, digest)
        self.assertRaises(ValueError, client.exists, digest, consistency="newest")
        self.assertRaises(ValueError, self.connect, token="two\nlines")

    def test_a_rate_limit_is_waited_out(self) -> None:
        client = self.connect(os.environ["LIMITED"])
        digests = self.own(1300)
        self.assertEqual(client.missing(digests), digests)
        self.assertEqual(client.add(digests[:1]).added, 1)


class Awaited:
    """An AsyncClient in a loop of its own, so that the same tests can call it."""

    def __init__(self, loop: asyncio.AbstractEventLoop, address: str, **options: Any) -> None:
        async def make() -> AsyncClient:
            return AsyncClient(address, **options)

        self._wait = lambda call: asyncio.run_coroutine_threadsafe(call, loop).result()
        self.client = self._wait(make())

    def __getattr__(self, name: str) -> Any:
        return lambda *given, **named: self._wait(getattr(self.client, name)(*given, **named))


class Asyncio(Blocking):
    loop = asyncio.new_event_loop()

    @classmethod
    def setUpClass(cls) -> None:
        threading.Thread(target=cls.loop.run_forever, daemon=True).start()

    def connect(self, address: str = os.environ["SERVER"], **options: Any) -> Any:
        client = Awaited(self.loop, address, **(USUAL | options))
        self.addCleanup(client.close)
        return client

    def test_a_batch_outlives_the_caller_who_began_it(self) -> None:
        client = self.connect(catalog="merged").client

        async def ask() -> list[bool]:
            calls = [asyncio.create_task(client.exists(digest)) for digest in self.own(1000)]
            await asyncio.sleep(0)
            calls[0].cancel()
            return list(await asyncio.gather(*calls[1:]))

        self.assertEqual(asyncio.run_coroutine_threadsafe(ask(), self.loop).result(), [False] * 999)


if __name__ == "__main__":
    unittest.main()
