"""A server that is late, silent, or of an older release."""

import os
import select
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc

from artifact_bloom import Error
from support import WithAsyncClient, WithClient


class Relay:
    """Passes connections on to the server at PLAIN, once it is opened."""

    def __init__(self) -> None:
        self._listener = socket.socket()
        self._listener.bind(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._silences = 0

    def open(self, after: float = 0) -> None:
        threading.Thread(target=self._accept, args=(after,), daemon=True).start()

    def silence(self) -> None:
        """The connections so far stay open, and carry nothing more."""
        self._silences += 1

    def _accept(self, after: float) -> None:
        time.sleep(after)
        self._listener.listen()
        while True:
            client = self._listener.accept()[0]
            threading.Thread(target=self._pass_on, args=(client,), daemon=True).start()

    def _pass_on(self, client: socket.socket) -> None:
        host, port = os.environ["PLAIN"].split(":")
        silences = self._silences
        with client, socket.create_connection((host, int(port))) as server:
            while True:
                source = select.select([client, server], [], [])[0][0]
                data = source.recv(65536)
                if not data:
                    return
                if silences == self._silences:
                    (server if source is client else client).sendall(data)


class Blocking(WithClient):
    def test_a_server_that_comes_back_is_found_before_grpc_would_look_by_itself(self) -> None:
        relay = Relay()
        relay.open(after=1)
        # grpcio 1.51 looks after an idle channel only every 5 s.
        client = self.connect(relay.address, tls=False, deadline=4.9)
        self.assertFalse(client.exists(self.own(1)[0]))

    def test_a_call_that_an_older_server_lacks_says_what_to_do(self) -> None:
        server = grpc.server(ThreadPoolExecutor(1))
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        self.addCleanup(server.stop, None)
        with self.assertRaisesRegex(Error, "upgrade"):
            self.connect(f"127.0.0.1:{port}", tls=False).exists(self.own(1)[0])


class Asyncio(WithAsyncClient, Blocking):
    pass


class Keepalive(WithClient):
    def test_a_silent_connection_is_replaced_within_the_deadline(self) -> None:
        relay = Relay()
        relay.open()
        client = self.connect(relay.address, tls=False)
        self.assertFalse(client.exists(self.own(1)[0]))
        relay.silence()
        self.assertFalse(client.exists(self.own(1)[0]))
