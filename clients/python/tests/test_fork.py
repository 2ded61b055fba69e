"""A client after fork either works or raises at once. It never hangs, nor gets another's answer.

gRPC's versions differ here, so tests/clients/clients_test.cc also runs this with a recent one.
"""

import os
import signal
import subprocess
import sys
import unittest
from collections.abc import Callable

import grpc

from artifact_bloom import Client

PRESENT, ABSENT = "f0" * 32, "f1" * 32
WORKED, REFUSED, FAILED = 0, 3, 4


def ask(client: Client) -> None:
    for _ in range(20):
        assert client.exists(PRESENT) and not client.exists(ABSENT)


def in_a_child(work: Callable[[], None]) -> int:
    child = os.fork()
    if child == 0:
        signal.alarm(30)
        outcome = FAILED
        try:
            work()
            outcome = WORKED
        except RuntimeError as refusal:
            outcome = REFUSED if "fork" in str(refusal) else FAILED
        finally:
            os._exit(outcome)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def play(scenario: str) -> int:
    address = os.environ["PLAIN"]
    client = Client(address)
    if scenario == "foreign":
        channel = grpc.insecure_channel(address)
        channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=60)
        return in_a_child(lambda: ask(client))
    if scenario != "unused":
        ask(client)
    if scenario == "closed":
        client.close()
    is_inherited = scenario in ("unused", "inherited")
    outcome = in_a_child(lambda: ask(client if is_inherited else Client(address)))
    if scenario != "closed":
        ask(client)
    return outcome


class Forking(unittest.TestCase):
    def outcome_of(self, scenario: str) -> int:
        with Client(os.environ["PLAIN"]) as client:
            client.add([PRESENT])
        # In a process of its own, where gRPC has not been used yet.
        return subprocess.run([sys.executable, "-B", __file__, scenario], check=False).returncode

    def test_a_client_that_was_only_made_before_works(self) -> None:
        self.assertEqual(self.outcome_of("unused"), WORKED)

    def test_a_client_that_was_used_before_raises(self) -> None:
        self.assertEqual(self.outcome_of("inherited"), REFUSED)

    def test_a_new_client_after_a_closed_one_works_or_raises(self) -> None:
        self.assertIn(self.outcome_of("closed"), (WORKED, REFUSED))

    def test_a_new_client_beside_an_open_one_works_or_raises(self) -> None:
        self.assertIn(self.outcome_of("beside"), (WORKED, REFUSED))

    def test_a_client_after_another_librarys_call_works_or_raises(self) -> None:
        self.assertIn(self.outcome_of("foreign"), (WORKED, REFUSED))


if __name__ == "__main__":
    sys.exit(play(sys.argv[1]))
