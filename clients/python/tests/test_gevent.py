"""The client works where gevent has replaced threads with greenlets."""

import os
import subprocess
import sys

from support import WithClient

PROGRAM = """
from gevent import monkey
monkey.patch_all()

import sys
from artifact_bloom import Client

digests = [f"{i:064x}" for i in range(3)]
with Client(sys.argv[1], catalog=sys.argv[2]) as client:
    client.replace(digests[:2])
    with client.lease() as lease:
        lease.upload(digests, lambda digest: None)
    print(list(client.export()) == digests)
"""


class Gevent(WithClient):
    def test_streams_and_leases_work_after_patch_all(self) -> None:
        line = [sys.executable, "-B", "-c", PROGRAM, os.environ["PLAIN"], self.own_catalog()]
        self.assertEqual(subprocess.check_output(line, text=True, timeout=60), "True\n")
