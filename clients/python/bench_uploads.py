"""Puts and deletes to a slow bucket, one at a time and 32 at a time. See scripts/test-clients."""

import asyncio
import hashlib
import http.client
import sys
import time

from artifact_bloom import AsyncClient, Client

# Blobs a second, for puts and for deletes.
Rates = tuple[float, float]


def samples(prefix: str, concurrency: int) -> list[str]:
    names = (f"{prefix}:{concurrency}:{i}" for i in range(50 * concurrency))
    return [hashlib.sha256(name.encode()).hexdigest() for name in names]


def with_threads(address: str, bucket: str, concurrency: int) -> Rates:
    def send(digest: str) -> http.client.HTTPResponse:
        connection = http.client.HTTPConnection(bucket)
        connection.request("POST", "/" + digest)
        response = connection.getresponse()
        connection.close()
        return response

    digests = samples("threads", concurrency)
    with Client(address) as client:
        began = time.monotonic()
        with client.lease() as lease:
            lease.upload(digests, send, concurrency=concurrency)
        uploaded = time.monotonic()
        collected = client.collect(list, send, force=True, grace=0, concurrency=concurrency)
    return len(digests) / (uploaded - began), collected.deleted / (time.monotonic() - uploaded)


async def with_asyncio(address: str, bucket: str, concurrency: int) -> Rates:
    async def send(digest: str) -> None:
        reader, writer = await asyncio.open_connection(*bucket.split(":"))
        writer.write(f"POST /{digest} HTTP/1.1\r\nContent-Length: 0\r\n\r\n".encode())
        assert b" 200" in await reader.readline()
        writer.close()

    digests = samples("asyncio", concurrency)
    async with AsyncClient(address) as client:
        began = time.monotonic()
        async with client.lease() as lease:
            await lease.upload(digests, send, concurrency=concurrency)
        uploaded = time.monotonic()
        collected = await client.collect(list, send, force=True, grace=0, concurrency=concurrency)
    return len(digests) / (uploaded - began), collected.deleted / (time.monotonic() - uploaded)


def print_row(name: str, alone: Rates, together: Rates) -> None:
    cells = (f"{one:.0f} | {many:.0f} | {many / one:.1f}" for one, many in zip(alone, together))
    print(f"| {name} | {' | '.join(cells)} |")


def main(address: str, bucket: str) -> None:
    print_row("Python, threads", *(with_threads(address, bucket, count) for count in (1, 32)))
    rates = (asyncio.run(with_asyncio(address, bucket, count)) for count in (1, 32))
    print_row("Python, asyncio", *rates)


if __name__ == "__main__":
    main(*sys.argv[1:])
