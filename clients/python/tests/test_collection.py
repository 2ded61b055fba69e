import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from artifact_bloom import Client, Collected, Error, LeaseLost
from support import USUAL, WithAsyncClient, WithClient, command, proxy


class Blocking(WithClient):
    """The store holds five blobs, of which the first three are referenced."""

    def setUp(self) -> None:
        self.catalog = self.own_catalog()
        self.client = self.connect(catalog=self.catalog)
        self.digests = self.own(5)
        self.store = set(self.digests)
        self.referenced = self.digests[:3]
        self.client.add(self.digests)

    def collect(self, **options: Any) -> Any:
        return self.client.collect(lambda: list(self.referenced), self.store.discard, **options)

    def await_status(self, text: str) -> None:
        for _ in range(600):
            if text in command("status", "--catalog", self.catalog):
                return
            time.sleep(0.05)
        self.fail(f"the status never said {text!r}")

    def test_upload_puts_each_missing_digest_once_and_as_it_was_given(self) -> None:
        fresh: list[Any] = ["sha256:" + digest for digest in self.own(1205)[5:]]
        fresh[0] = bytes.fromhex(fresh[0][7:])
        put: list[Any] = []
        with self.client.lease() as lease:
            self.assertEqual(lease.missing([self.digests[0], fresh[1]]), [fresh[1]])
            self.assertEqual(lease.upload(self.digests + fresh + fresh, put.append), fresh)
            self.assertEqual(lease.missing(fresh), [])
        self.assertEqual(put, fresh)
        self.assertRaises(LeaseLost, lease.missing, fresh)

    def test_a_lease_renews_itself_and_holds_up_a_collector(self) -> None:
        with ThreadPoolExecutor(1) as pool:
            with self.client.lease(ttl=1.5) as lease:
                self.assertEqual(lease.missing(self.digests), [])
                collecting = pool.submit(self.collect)
                self.await_status("2 retired")
                time.sleep(2)
                self.assertEqual(self.store, set(self.digests))
                self.referenced.append(self.digests[3])
            self.assertEqual(collecting.result(), Collected(retired=2, revived=1, deleted=1))
        self.assertEqual(set(self.client.export()), self.store)

    def test_leaving_a_revoked_lease_raises_unless_the_block_has(self) -> None:
        with self.assertRaisesRegex(LeaseLost, "revoked"), self.client.lease() as lease:
            command("lease", "revoke", lease.id, "--catalog", self.catalog)
        with self.assertRaises(KeyError), self.client.lease() as lease:
            raise KeyError
        self.assertEqual(command("lease", "list", "--catalog", self.catalog), "")

    def test_a_blob_that_is_deleted_just_after_its_put_is_put_again(self) -> None:
        contested = self.digests[4]
        is_claimed, is_put = threading.Event(), threading.Event()
        puts = []

        def delete(digest: str) -> None:
            is_claimed.set()
            is_put.wait()
            self.store.discard(digest)

        def put(digest: str) -> None:
            self.store.add(digest)
            puts.append(digest)
            is_put.set()

        with ThreadPoolExecutor(1) as pool:
            collecting = pool.submit(self.client.collect, lambda: self.referenced, delete)
            is_claimed.wait()
            with self.client.lease() as lease:
                lease.upload([contested], put)
            self.assertEqual(collecting.result().deleted, 2)
        self.assertEqual(puts, [contested, contested])
        self.assertEqual(self.store, {*self.referenced, contested})
        self.assertTrue(self.client.exists(contested))

    def test_a_failed_delete_stays_claimed_and_an_upload_of_it_fails_in_the_end(self) -> None:
        def delete(digest: str) -> None:
            if digest == min(self.digests[3:]):
                raise PermissionError(digest)
            self.store.remove(digest)

        self.assertRaises(PermissionError, self.client.collect, lambda: self.referenced, delete,
                          ttl=1)
        self.assertEqual(len(self.store), 4)
        with self.assertRaisesRegex(Error, "not finished deleting"), self.client.lease() as lease:
            lease.upload(self.digests, self.store.add, deadline=0.5)
        self.assertEqual(self.collect(), Collected(retired=1, revived=0, deleted=2))

    def test_nothing_is_deleted_if_either_listing_fails_or_needs_force(self) -> None:
        listings = 0

        def fails_from_the_second() -> Iterator[str]:
            nonlocal listings
            listings += 1
            yield from self.referenced
            if listings > 1:
                raise OSError("cut")

        for _ in ("in the second listing", "in the first"):
            with self.assertRaises(OSError):
                self.client.collect(fails_from_the_second, self.store.remove)
        self.assertRaises(TypeError, self.client.collect, self.referenced, self.store.remove)
        for count in (2, 0):
            self.referenced = self.digests[:count]
            self.assert_fails("FAILED_PRECONDITION", self.collect)
        self.assertEqual(self.store, set(self.digests))
        self.store.add(self.own(6)[5])
        self.assertEqual(self.collect(force=True, stored=lambda: list(self.store)).deleted, 6)

    def test_a_collector_that_was_stopped_deletes_nothing_after_its_deadline(self) -> None:
        def delete(digest: str) -> None:
            self.store.remove(digest)
            command("lease", "revoke", "--all", "--catalog", self.catalog)
            time.sleep(1)

        with self.assertRaisesRegex(Error, "revoked"):
            self.client.collect(lambda: self.referenced, delete, ttl=1)
        self.assertEqual(len(self.store), 4)

    def test_a_write_whose_reply_is_lost_does_not_undo_a_later_one(self) -> None:
        flaky = self.connect(os.environ["FLAKY"], catalog=self.catalog)
        for fresh in (self.own(6)[5:], self.own(60_000)[6:]):
            self.assertFalse(flaky.exists(fresh[0]))
            with ThreadPoolExecutor(1) as pool:
                proxy("hold-writes")
                adding = pool.submit(flaky.add, fresh)
                proxy("lose-replies")
                while not self.client.exists(fresh[0]):
                    time.sleep(0.01)
                self.client.remove(fresh)
                proxy("cut")
                self.assertEqual(adding.result().added, len(fresh))
            self.assertFalse(self.client.exists(fresh[0]))


class Asyncio(WithAsyncClient, Blocking):
    pass


class Mistakes(WithClient):
    def test_a_put_that_would_have_to_be_awaited_is_not_taken_for_done(self) -> None:
        async def put(digest: str) -> None:
            pass

        with Client(os.environ["SERVER"], **USUAL) as client:
            with self.assertRaises(TypeError), client.lease() as lease:
                lease.upload(self.own(1), put)
            self.assertFalse(client.exists(self.own(1)[0]))
