import asyncio
import math
import os
import threading
import time
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from artifact_bloom import At, AtLeast, Change
from support import WithAsyncClient, WithClient, proxy, samples, wait_for


class Blocking(WithClient):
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
            try:
                found = [client.missing(digests) for _ in range(5)]
            finally:
                done.set()
            toggling.result()
        for missing in found:
            self.assertIn(missing, ([], ends))
        self.assertGreater(client.add([]).version, before + 2)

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
        began = time.monotonic()
        self.assertEqual(client.missing(digests), digests)
        self.assertEqual(client.add(digests[:1]).added, 1)
        # The first call takes a second's allowance and 0.3 s more, so the second had to wait.
        self.assertGreater(time.monotonic() - began, 0.25)

    def test_a_deadline_may_be_infinite(self) -> None:
        client = self.connect(deadline=math.inf)
        digest = self.own(1)[0]
        self.assertEqual(client.add([digest]).added, 1)
        self.assertTrue(client.exists(digest))
        self.assertEqual(client.missing([digest], deadline=1e300), [])
        self.assertRaises(ValueError, client.exists, digest, deadline=math.nan)

    def test_replace_keeps_what_is_added_while_its_source_is_read(self) -> None:
        catalog = self.own_catalog()
        client = self.connect(catalog=catalog)
        other = WithClient.connect(self, catalog=catalog)
        old, kept, new, meanwhile = self.own(4)
        client.add([old, kept])

        def listing() -> Iterator[str]:
            other.add([meanwhile])
            yield from (kept, new)

        written = client.replace(listing())
        self.assertEqual((written.added, written.removed), (1, 1))
        self.assertEqual(list(client.export()), sorted([kept, new, meanwhile]))
        self.assert_fails("FAILED_PRECONDITION", client.replace, [])
        self.assertEqual(client.replace([], force=True).removed, 3)

    def test_export_and_watch_give_whole_versions_across_a_break(self) -> None:
        catalog = self.own_catalog()
        client = self.connect(catalog=catalog)
        flaky = self.connect(os.environ["FLAKY"], catalog=catalog)
        digests = sorted(self.own(40_000))
        added = client.add(digests)
        changes = iter(flaky.watch(0))
        self.assertEqual(next(changes), Change(1, added.commit_id, digests, []))
        proxy("cut-after-800000-bytes")
        removed = client.remove(digests[:-1])
        self.assertEqual(next(changes), Change(2, removed.commit_id, [], digests[:-1]))
        self.assertEqual([change.version for change in client.watch(0, follow=False)], [1, 2])

        proxy("cut-after-800000-bytes")
        export = flaky.export(consistency=At(1))
        self.assertEqual(list(export), digests)
        self.assertEqual((export.version, export.commit_id), (1, added.commit_id))
        self.assertEqual(list(islice(client.export(consistency=At(1)), 2)), digests[:2])
        self.assert_fails("FAILED_PRECONDITION", list, client.watch(1, removed.commit_id))


class Asyncio(WithAsyncClient, Blocking):
    def test_a_batch_outlives_the_caller_who_began_it(self) -> None:
        client = self.connect(catalog="merged").inner

        async def ask() -> list[bool]:
            calls = [asyncio.create_task(client.exists(digest)) for digest in self.own(1000)]
            await asyncio.sleep(0)
            calls[0].cancel()
            return list(await asyncio.gather(*calls[1:]))

        self.assertEqual(wait_for(ask()), [False] * 999)

    def test_a_listing_may_be_asynchronous(self) -> None:
        async def listing() -> AsyncIterator[str]:
            for digest in self.own(50_001):
                yield digest

        self.assertEqual(self.connect(catalog=self.own_catalog()).replace(listing).added, 50_001)
