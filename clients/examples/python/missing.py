"""Prints the files that still need uploading. Usage: missing.py SERVER FILE...

docs/api.md says how to generate the two modules that it imports.
"""

import hashlib
import sys

import grpc
from artifact_bloom.v1 import existence_pb2, existence_pb2_grpc


def digest_of(path: str) -> bytes:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def missing(server: str, paths: list[str]) -> list[str]:
    request = existence_pb2.BatchExistsRequest(
        digests=existence_pb2.DigestList(packed=b"".join(map(digest_of, paths))),
        consistency=existence_pb2.Consistency(latest=True),
    )
    with grpc.insecure_channel(server) as channel:
        # An error raises. It is never an answer.
        stub = existence_pb2_grpc.ExistenceServiceStub(channel)
        reply = stub.BatchExists(request, timeout=10, wait_for_ready=True)
    return [path for path, exists in zip(paths, reply.exists, strict=True) if not exists]


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for path in missing(sys.argv[1], sys.argv[2:]):
        print(path)
