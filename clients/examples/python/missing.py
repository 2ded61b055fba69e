"""Prints the files that still need uploading. Usage: missing.py SERVER FILE..."""

import hashlib
import sys

from artifact_bloom import Client


def digest_of(path: str) -> bytes:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    digests = {path: digest_of(path) for path in sys.argv[2:]}
    with Client(sys.argv[1]) as client:
        # An error raises. It is never an answer.
        absent = set(client.missing(digests.values()))
    for path, digest in digests.items():
        if digest in absent:
            print(path)
