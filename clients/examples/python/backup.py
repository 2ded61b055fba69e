"""A small deduplicating backup program, whose collector may run while backups are being made.

Usage: backup.py ADDRESS STORE backup NAME FILE
       backup.py ADDRESS STORE restore NAME FILE
       backup.py ADDRESS STORE forget NAME
       backup.py ADDRESS STORE collect [--force] [--grace SECONDS]

STORE is a folder. STORE/chunks has a file for each chunk, named by its SHA-256. STORE/manifests has
a file for each backup, which lists its chunks in order. The catalog knows which chunks are stored.
"""

import argparse
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from artifact_bloom import Client, Collected, Error, LeaseLost

CHUNK_BYTES = 1 << 20
ATTEMPTS = 5


class Store:
    def __init__(self, client: Client, folder: Path, chunk_bytes: int = CHUNK_BYTES) -> None:
        self.client = client
        self.chunk_bytes = chunk_bytes
        self.chunks = folder / "chunks"
        self.manifests = folder / "manifests"
        self.unfinished = folder / "unfinished"
        for part in (self.chunks, self.manifests, self.unfinished):
            part.mkdir(parents=True, exist_ok=True)

    def backup(self, name: str, file: BinaryIO, ttl: float = 60) -> None:
        """The backup is safe once this has returned."""
        manifest = self._manifest(name)
        digests = [digest_of(chunk) for chunk in iter(partial(file.read, self.chunk_bytes), b"")]
        places = {digest: index * self.chunk_bytes for index, digest in enumerate(digests)}

        def put(digest: str) -> None:
            file.seek(places[digest])
            self._write(self.chunks / digest, checked(digest, file.read(self.chunk_bytes)))

        for attempt in range(1, ATTEMPTS + 1):
            is_written = False
            try:
                with self.client.lease(ttl=ttl) as lease:
                    lease.upload(digests, put)
                    # A link, unlike a rename, refuses to replace an older backup of this name.
                    self._write(manifest, "\n".join(digests).encode(), os.link)
                    is_written = True
                return
            except Error as failure:
                # Nothing says that the chunks which this manifest names are still there.
                if is_written:
                    manifest.unlink()
                if attempt == ATTEMPTS or not isinstance(failure, LeaseLost):
                    raise

    def restore(self, name: str) -> Iterator[bytes]:
        digests = self._manifest(name).read_text().split()
        return (checked(digest, (self.chunks / digest).read_bytes()) for digest in digests)

    def forget(self, name: str) -> None:
        """Its chunks stay until a collection finds that no other backup needs them."""
        self._manifest(name).unlink()

    def collect(self, **options: Any) -> Collected:
        """The options are those of Client.collect."""
        return self.client.collect(
            referenced=self._referenced,
            delete=lambda digest: (self.chunks / digest).unlink(missing_ok=True),
            stored=lambda: (entry.name for entry in os.scandir(self.chunks)),
            **options,
        )

    def _referenced(self) -> Iterator[str]:
        for manifest in self.manifests.iterdir():
            try:
                yield from manifest.read_text().split()
            except FileNotFoundError:
                pass  # It was forgotten just now. Any other error must stop the collection.

    def _manifest(self, name: str) -> Path:
        if name in ("", ".", "..") or "/" in name:
            raise ValueError(f"{name!r} cannot name a backup")
        return self.manifests / name

    def _write(
        self, path: Path, content: bytes, place: Callable[[str, Path], None] = os.replace
    ) -> None:
        """The file appears whole or not at all, and survives a crash once this has returned."""
        with tempfile.NamedTemporaryFile(dir=self.unfinished, delete=False) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        try:
            place(file.name, path)
        finally:
            Path(file.name).unlink(missing_ok=True)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def digest_of(chunk: bytes) -> str:
    return hashlib.sha256(chunk).hexdigest()


def checked(digest: str, chunk: bytes) -> bytes:
    if digest_of(chunk) != digest:
        raise ValueError(f"the chunk {digest} has changed")
    return chunk


def main() -> None:
    parser = argparse.ArgumentParser(description="A small deduplicating backup program.")
    parser.add_argument("address")
    parser.add_argument("store", type=Path)
    commands = parser.add_subparsers(dest="command", required=True)
    for command in ("backup", "restore"):
        with_file = commands.add_parser(command)
        with_file.add_argument("name")
        with_file.add_argument("file", type=Path)
    commands.add_parser("forget").add_argument("name")
    collect = commands.add_parser("collect")
    collect.add_argument("--force", action="store_true")
    collect.add_argument("--grace", type=float, default=24 * 3600)
    arguments = parser.parse_args()

    with Client(arguments.address) as client:
        store = Store(client, arguments.store)
        if arguments.command == "backup":
            with arguments.file.open("rb") as source:
                store.backup(arguments.name, source)
        elif arguments.command == "restore":
            chunks = store.restore(arguments.name)
            with arguments.file.open("xb") as target:
                target.writelines(chunks)
        elif arguments.command == "forget":
            store.forget(arguments.name)
        else:
            collected = store.collect(force=arguments.force, grace=arguments.grace)
            print(f"retired {collected.retired} and deleted {collected.deleted} chunks")


if __name__ == "__main__":
    try:
        main()
    except (Error, OSError, ValueError) as failure:
        sys.exit(f"backup.py: {failure}")
