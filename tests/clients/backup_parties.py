"""The uploaders and the collector of tests/clients/backup_test.cc. Each runs until it is killed.

Usage: backup_parties.py safe|unsafe ADDRESS FOLDER collector
       backup_parties.py safe|unsafe ADDRESS FOLDER uploader|verifier NUMBER SEED

They use the example program, and append what happens to FOLDER/events, one word on each line.
"""

import contextlib
import io
import random
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from artifact_bloom import Client, Collected, Error
from backup import Store

CHUNK_BYTES = 64
# So few that each is needed again just as it falls out of use.
POOL = [bytes([number]) * CHUNK_BYTES for number in range(40)]
# Short, so that a party which is frozen loses its lease or its run.
TTL = 1


class WithoutLeases(Client):
    """What seems enough, and is not: `latest` reads, and a removal before each delete."""

    @contextlib.contextmanager
    def lease(self, ttl: float = 0) -> Iterator["WithoutLeases"]:  # type: ignore[override]
        yield self

    def upload(self, digests: list[str], put: Callable[[str], None]) -> None:
        missing = self.missing(digests)
        for digest in missing:
            put(digest)
        self.add(missing)

    def collect(  # type: ignore[override]
        self, referenced: Callable[[], Iterable[str]], delete: Callable[[str], None], **_: Any
    ) -> Collected:
        garbage = set(self.export()) - set(referenced())
        self.remove(garbage)
        for digest in garbage:
            delete(digest)
        return Collected(len(garbage), 0, len(garbage))


class Party:
    def __init__(self, client: Client, folder: Path) -> None:
        self.store = Store(client, folder / "store", CHUNK_BYTES)
        # A copy of each backup that was acknowledged, and not yet forgotten.
        self.copies = folder / "acknowledged"
        self.copies.mkdir(exist_ok=True)
        self.events = (folder / "events").open("ab", buffering=0)

    def collect(self) -> None:
        # The collector before this one was killed, and its deletes ended with its process.
        while True:
            with contextlib.suppress(Error):
                collected = self.store.collect(force=True, grace=0, take_over=True, ttl=TTL)
                self.events.write(b"deleted\n" * collected.deleted)
                self.events.write(b"revived\n" * collected.revived)

    def upload(self, number: str, seed: str) -> None:
        self.take_over(number)
        choices = random.Random(seed)
        kept: list[str] = []
        for count in range(sys.maxsize):
            name = f"{number}-{seed}-{count}"
            content = b"".join(choices.sample(POOL, 4))
            with contextlib.suppress(Error):
                self.store.backup(name, io.BytesIO(content), ttl=TTL)
                (self.copies / f"new-{name}").write_bytes(content)
                (self.copies / f"new-{name}").rename(self.copies / name)
                self.events.write(b"acknowledged\n")
                kept.append(name)
            time.sleep(choices.uniform(0, 0.01))
            if len(kept) > 2:
                self.verify_and_forget(kept.pop(0))

    def take_over(self, number: str) -> None:
        """Sees to the backups of the uploader that had this number before."""
        for manifest in list(self.store.manifests.glob(f"{number}-*")):
            if (self.copies / manifest.name).exists():
                self.verify_and_forget(manifest.name)
            else:
                self.store.forget(manifest.name)

    def verify_and_forget(self, name: str) -> None:
        try:
            is_whole = b"".join(self.store.restore(name)) == (self.copies / name).read_bytes()
        except FileNotFoundError:
            is_whole = False
        self.events.write(b"restored\n" if is_whole else b"lost\n")
        (self.copies / name).unlink()
        self.store.forget(name)


def main() -> None:
    safety, address, folder, role, *arguments = sys.argv[1:]
    kind = Client if safety == "safe" else WithoutLeases
    party = Party(kind(address, deadline=5), Path(folder))
    if role == "collector":
        party.collect()
    elif role == "uploader":
        party.upload(*arguments)
    else:
        party.take_over(arguments[0])


if __name__ == "__main__":
    main()
