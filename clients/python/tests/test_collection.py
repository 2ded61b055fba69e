import os
import subprocess
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from types import SimpleNamespace
from typing import Any

from artifact_bloom import BlobsLost, Client, Collected, Error, LeaseLost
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
        return self.collect_with(self.store.discard, **options)

    def collect_with(self, delete: Any, **options: Any) -> Any:
        # A run that follows a failed delete first waits for half of the ttl.
        options = {"grace": 0, "ttl": 1} | options
        return self.client.collect(lambda: list(self.referenced), delete, **options)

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
            with self.client.lease(ttl=6) as lease:
                self.assertEqual(lease.missing(self.digests), [])
                collecting = pool.submit(self.collect)
                self.await_status("2 retired")
                # Without renewals, the lease would have expired by the end of this.
                time.sleep(6.5)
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
            collecting = pool.submit(self.collect_with, delete)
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

        self.assertRaises(PermissionError, self.collect_with, delete)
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
                self.client.collect(fails_from_the_second, self.store.remove, grace=0)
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
            self.collect_with(delete)
        self.assertEqual(len(self.store), 4)

    def test_by_default_garbage_waits_and_a_right_listing_undoes_a_wrong_one(self) -> None:
        def collect(referenced: list[str]) -> Any:
            return self.client.collect(lambda: referenced, self.store.remove)

        self.assertEqual(collect(self.referenced), Collected(retired=2, revived=0, deleted=0))
        self.assertEqual(collect(self.digests), Collected(retired=0, revived=2, deleted=0))
        self.assertEqual(set(self.client.export()), set(self.digests))
        self.assertEqual(self.store, set(self.digests))

    def test_a_dry_run_lists_the_garbage_and_changes_nothing(self) -> None:
        planned = self.collect(dry_run=True, max_removal=10)
        self.assertCountEqual(planned.garbage, self.digests[3:])
        self.assertIn("more than 10%", planned.warning)
        self.assertEqual(set(self.client.export()), set(self.digests))
        self.assertEqual(self.store, set(self.digests))

    def test_a_catalog_that_is_not_the_stores_is_refused_even_with_force(self) -> None:
        self.store = set(self.own(55)[5:])
        self.referenced = sorted(self.store)[:40]
        with self.assertRaisesRegex(Error, "does not seem to be this store's"):
            self.collect(stored=lambda: list(self.store), force=True)
        self.assertEqual(len(self.store), 50)

    def test_a_referenced_blob_that_is_gone_becomes_absent_and_is_reported(self) -> None:
        self.store.remove(self.digests[0])
        with self.assertRaises(BlobsLost) as caught:
            self.collect(stored=lambda: [*self.store, self.digests[0] + ".part"])
        self.assertEqual(caught.exception.digests, self.digests[:1])
        self.assertEqual(set(self.client.export()), set(self.digests[1:3]))

    def test_a_put_or_delete_that_reports_its_failure_in_its_result_is_not_done(self) -> None:
        failed: Future[None] = Future()
        failed.set_exception(OSError("failed: the disk is full"))
        fresh = self.own(6)[5]
        for result in (lambda _: failed, lambda _: SimpleNamespace(status_code=500),
                       lambda _: [None, failed], lambda _: subprocess.Popen(["false"])):
            with self.assertRaisesRegex(OSError, "failed"), self.client.lease() as lease:
                lease.upload([fresh], result)
            self.assertFalse(self.client.exists(fresh))
            self.assertRaisesRegex(OSError, "failed", self.collect_with, result)
            self.await_status("2 claimed")
        self.assertEqual(self.collect_with(lambda _: SimpleNamespace(status=404)).deleted, 2)

    def test_a_future_is_awaited_and_other_unfinished_work_is_refused(self) -> None:
        fresh = self.own(7)[5:]

        def put_slowly(digest: str) -> None:
            time.sleep(0.2)
            self.assertEqual(command("export", "--catalog", self.catalog).count(digest), 0)
            self.store.add(digest)

        with ThreadPoolExecutor(1) as pool, self.client.lease() as lease:
            lease.upload(fresh[:1], lambda digest: pool.submit(put_slowly, digest))
            self.assertIn(fresh[0], self.store)
        for result in (lambda _: (part for part in "ab"), lambda _: threading.Thread()):
            with self.assertRaisesRegex(TypeError, "may not be done"), self.client.lease() as lease:
                lease.upload(fresh[1:], result)
        self.assertFalse(self.client.exists(fresh[1]))

    def test_a_delete_that_never_ends_keeps_its_claim_until_an_operator_takes_over(self) -> None:
        self.assertRaises(TimeoutError, self.collect_with, lambda _: Future(), delete_timeout=0.2)
        self.assertEqual(self.collect().deleted, 0)
        self.assertEqual(self.collect(take_over=True).deleted, 2)

    def test_a_block_is_not_safe_while_another_threads_upload_runs_or_has_failed(self) -> None:
        fresh = self.own(6)[5:]
        has_begun, may_end = threading.Event(), threading.Event()

        def put(_: str) -> None:
            has_begun.set()
            may_end.wait()

        with ThreadPoolExecutor(1) as pool:
            with self.assertRaisesRegex(Error, "still running"), self.client.lease() as lease:
                pool.submit(lease.upload, fresh, put)
                has_begun.wait()
            may_end.set()
            with self.assertRaisesRegex(Error, "has failed"), self.client.lease() as lease:
                wait([pool.submit(lease.upload, fresh, lambda _: False)])
            with self.client.lease() as lease:
                wait([pool.submit(lease.upload, fresh, lambda _: False)])
                lease.upload(fresh, self.store.add)

    def test_puts_and_deletes_run_side_by_side_and_finished_puts_are_recorded(self) -> None:
        fresh = self.own(12)[5:]
        together = threading.Barrier(2, timeout=60)
        with self.client.lease(holder="nightly") as lease:
            self.assertIn("nightly", command("lease", "list", "--catalog", self.catalog))
            lease.upload(fresh[:2], lambda _: together.wait(), concurrency=2)
        with self.assertRaises(OSError), self.client.lease() as lease:
            lease.upload(fresh[2:], lambda digest: digest != fresh[5])
        self.assertEqual(self.client.missing(fresh), fresh[5:])
        self.referenced += fresh
        self.assertEqual(self.collect_with(lambda _: together.wait(), concurrency=2).deleted, 2)

    def test_a_write_in_parts_makes_several_versions(self) -> None:
        fresh = self.own(20_005)[5:]
        added = self.client.add(fresh, in_parts=True)
        removed = self.client.remove(fresh, in_parts=True)
        self.assertEqual((added.added, added.version), (20_000, 6))
        self.assertEqual((removed.removed, removed.version), (20_000, 11))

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
