"""Single `latest` checks, 1,000 in flight, beside the bare stub. See scripts/test-clients."""

import asyncio
import hashlib
import statistics
import sys
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

import grpc
from artifact_bloom import AsyncClient, Client
from artifact_bloom.v1 import existence_pb2, existence_pb2_grpc

IN_FLIGHT = 1000
ROUNDS = 3
SECONDS = 3
# The even ones are present.
DIGESTS = [hashlib.sha256(b"%d" % i).digest() for i in range(IN_FLIGHT)]
LATEST = existence_pb2.Consistency(latest=True)


def request(digest: bytes) -> existence_pb2.ExistsRequest:
    return existence_pb2.ExistsRequest(digest=digest, consistency=LATEST)


def rate_of_threads(exists: Callable[[bytes], bool]) -> float:
    began: list[float] = []
    start = threading.Barrier(IN_FLIGHT, lambda: began.append(time.monotonic()))

    def ask(i: int) -> int:
        start.wait()
        count = 0
        while time.monotonic() < began[0] + SECONDS:
            assert exists(DIGESTS[i]) == (i % 2 == 0)
            count += 1
        return count

    with ThreadPoolExecutor(IN_FLIGHT) as pool:
        return sum(pool.map(ask, range(IN_FLIGHT))) / (time.monotonic() - began[0])


async def rate_of_tasks(exists: Callable[[bytes], Awaitable[bool]]) -> float:
    began = time.monotonic()

    async def ask(i: int) -> int:
        count = 0
        while time.monotonic() < began + SECONDS:
            assert await exists(DIGESTS[i]) == (i % 2 == 0)
            count += 1
        return count

    counts: list[int] = await asyncio.gather(*map(ask, range(IN_FLIGHT)))
    return sum(counts) / (time.monotonic() - began)


def report(name: str, rounds: list[tuple[float, float]]) -> None:
    ours, bare = (statistics.median(rates[i] for rates in rounds) for i in (0, 1))
    print(f"| {name} | {ours:,.0f} | {bare:,.0f} | {ours / bare:.1f} |", flush=True)


def bench_blocking(address: str) -> None:
    with Client(address) as client, grpc.insecure_channel(address) as channel:
        client.add(DIGESTS[::2])
        stub = existence_pb2_grpc.ExistenceServiceStub(channel)

        def bare(digest: bytes) -> bool:
            return bool(stub.Exists(request(digest)).exists)

        report("Python, threads",
               [(rate_of_threads(client.exists), rate_of_threads(bare)) for _ in range(ROUNDS)])


async def bench_asyncio(address: str) -> None:
    async with AsyncClient(address) as client, grpc.aio.insecure_channel(address) as channel:
        stub = existence_pb2_grpc.ExistenceServiceStub(channel)

        async def bare(digest: bytes) -> bool:
            return bool((await stub.Exists(request(digest))).exists)

        report("Python, asyncio", [(await rate_of_tasks(client.exists), await rate_of_tasks(bare))
                                   for _ in range(ROUNDS)])


if __name__ == "__main__":
    bench_blocking(sys.argv[1])
    asyncio.run(bench_asyncio(sys.argv[1]))
