"""One call at a time, beside asking PostgreSQL. See scripts/test-clients.

The catalogs "default" and "attached", and the table `plain`, hold the SHA-256 of each number below
MEMBERS, in decimal.
"""

import hashlib
import itertools
import random
import statistics
import sys
import time
from collections.abc import Callable

import psycopg2
import redis
from artifact_bloom import Client

MEMBERS = 300_000
ROUNDS = 5
SECONDS = 1

# Gives the absent ones among its digests.
Check = Callable[[list[bytes]], list[bytes]]
Batch = tuple[list[bytes], list[bytes]]


def batches(size: int) -> list[Batch]:
    """Each with its absent digests, which are one in twenty."""
    chance = random.Random(size)
    made = []
    for _ in range(100_000 // size):
        numbers = [chance.randrange(MEMBERS * 20 // 19) for _ in range(size)]
        digests = [hashlib.sha256(b"%d" % number).digest() for number in numbers]
        made.append((digests, [d for d, number in zip(digests, numbers) if number >= MEMBERS]))
    return made


def milliseconds_a_call(check: Check, work: list[Batch]) -> float:
    began = time.monotonic()
    for count, (digests, absent) in enumerate(itertools.cycle(work), 1):
        assert check(digests) == absent
        if time.monotonic() > began + SECONDS:
            break
    return 1000 * (time.monotonic() - began) / count


def ask_postgres(url: str) -> Check:
    connection = psycopg2.connect(url)
    connection.autocommit = True
    cursor = connection.cursor()
    cursor.execute("PREPARE one (bytea) AS SELECT FROM plain WHERE digest = $1;"
                   "PREPARE many (bytea[]) AS SELECT digest FROM plain WHERE digest = ANY ($1)")

    def check(digests: list[bytes]) -> list[bytes]:
        if len(digests) == 1:
            cursor.execute("EXECUTE one (%s)", digests)
            return [] if cursor.rowcount else digests
        cursor.execute("EXECUTE many (%s)", (digests,))
        found = {bytes(row[0]) for row in cursor.fetchall()}
        return [digest for digest in digests if digest not in found]

    return check


def ask_by_redis(url: str) -> Check:
    client = redis.Redis.from_url(url)

    def check(digests: list[bytes]) -> list[bytes]:
        flags = client.execute_command("SMISMEMBER", "default", *digests)
        return [digest for digest, flag in zip(digests, flags) if not flag]

    return check


def main(address: str, database: str, redis_url: str) -> None:
    with Client(address) as client, Client(address, catalog="attached") as attached:
        with client.lease() as lease:
            ways: dict[str, Check] = {
                "PostgreSQL": ask_postgres(database), "under a lease": lease.missing,
                "`latest`": client.missing, "`latest`, attached": attached.missing,
                "`latest`, by redis-py": ask_by_redis(redis_url),
            }
            for size in (1, 200):
                work = batches(size)
                rounds = [[milliseconds_a_call(check, work) for check in ways.values()]
                          for _ in range(ROUNDS)]
                medians = [statistics.median(times) for times in zip(*rounds)]
                for name, median in zip(ways, medians):
                    print(f"| Python | {size} | {name} | {median:.3f} "
                          f"| {medians[0] / median:.2f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
