"""The channel to a server, and the retries of calls on it."""

import contextlib
import importlib
import math
import os
import random
import re
import socket
import sys
import threading
import time
import weakref
from typing import Any

import grpc

from ._types import Error, Tls
from ._waiting import Blocking
from .v1 import catalog_pb2_grpc, collection_pb2_grpc, existence_pb2_grpc, lease_pb2_grpc

_LOCAL = re.compile(r"unix:.*|(localhost|127(\.\d+){3}|\[::1\]):\d+")
# A server that shuts down cancels the calls that it has not begun.
_MAY_PASS = ("UNAVAILABLE", "RESOURCE_EXHAUSTED", "CANCELLED")
# Beyond this many seconds, gRPC's own arithmetic on deadlines overflows.
_LONGEST_TIMEOUT = 1e9
# Later versions of gRPC do their work on threads, which a child of fork lacks. Once its parent has
# connected, even its new channels may hang, and ignore their deadlines.
_CAN_CONNECT_AFTER_FORK = [int(part) for part in grpc.__version__.split(".")[:2]] <= [1, 51]
_AFTER_FORK = (
    "gRPC cannot be used after a fork once the parent process has made a call; make the first "
    "call after the fork, or start processes with spawn"
)
_LONGEST_CHECK = 5
_NOT_SERVED = "the server does not have this call; upgrade it to this client's release"


def this_process() -> str:
    """Tells an operator whose lease or collection it is."""
    return f"process {os.getpid()} on {socket.gethostname():.40}"


class RetryBudget:
    """The deadline of one call, with all of its pieces and attempts."""

    def __init__(self, seconds: float, retry_for: float = math.inf) -> None:
        if math.isnan(seconds):
            raise ValueError("the deadline must be a number of seconds")
        now = time.monotonic()
        self._end = now + seconds
        self._last_retry = now + min(seconds, retry_for)
        self._pause = 0.02

    def left(self) -> float:
        return max(self._end - time.monotonic(), 0)

    def timeout(self) -> float | None:
        left = self.left()
        return left if left < _LONGEST_TIMEOUT else None

    def next_pause(self) -> float | None:
        """How long to wait before another attempt, or None if there is no time for one."""
        self._pause = min(2 * self._pause, 1)
        pause = random.uniform(self._pause / 2, self._pause)
        return pause if time.monotonic() + 2 * pause < self._last_retry else None


class RetryBudgetWithFailures(RetryBudget):
    """For work of any length. Only the time since its first failure is limited."""

    def __init__(self, seconds: float) -> None:
        super().__init__(math.inf)
        self._seconds = seconds

    def next_pause(self) -> float | None:
        self._last_retry = min(self._last_retry, time.monotonic() + self._seconds)
        return super().next_pause()


class Stubs:
    """An open channel and its methods."""

    alive: "weakref.WeakSet[Stubs]" = weakref.WeakSet()
    # Those of the parent process. They are kept, since freeing one would disturb its connection.
    inherited: "set[Stubs]" = set()
    has_connected = False
    has_parent_connected = False
    # The process in which gRPC was last seen to work.
    works_in = 0

    def __init__(self, channel: Any) -> None:
        self.channel = channel
        self.ask_health = channel.unary_unary("/grpc.health.v1.Health/Check")
        Stubs.alive.add(self)
        Stubs.has_connected = True
        # The services have no method name in common.
        self.methods: dict[str, Any] = {}
        for stub in (
            existence_pb2_grpc.ExistenceServiceStub, catalog_pb2_grpc.CatalogServiceStub,
            lease_pb2_grpc.LeaseServiceStub, collection_pb2_grpc.CollectionServiceStub,
        ):
            self.methods |= vars(stub(channel))


def _note_fork() -> None:
    Stubs.inherited.update(Stubs.alive)
    Stubs.has_parent_connected = Stubs.has_connected


os.register_at_fork(after_in_child=_note_fork)


def _may_be_forked() -> bool:
    """This holds also if the fork came before this package was imported."""
    forked_without_exec = 0x40
    try:
        with open("/proc/self/stat", "rb") as stat:
            return bool(int(stat.read().rpartition(b")")[2].split()[6]) & forked_without_exec)
    except OSError:
        return True


def _keeps_deadlines(seconds: float) -> bool:
    """Makes a call that can only time out, on a thread that may be left hanging."""
    has_ended = threading.Event()

    def call() -> None:
        with grpc.insecure_channel("unix:/dev/null") as nowhere, contextlib.suppress(grpc.RpcError):
            nowhere.unary_unary("/none/None")(b"", timeout=0.005, wait_for_ready=True)
        has_ended.set()

    threading.Thread(target=call, name="artifact-bloom check of gRPC", daemon=True).start()
    return has_ended.wait(seconds)


def _prepare_grpc(timeout: float | None) -> None:
    """Once in each process, before its first channel."""
    if Stubs.works_in == os.getpid():
        return
    monkey = sys.modules.get("gevent.monkey")
    if monkey is not None and monkey.is_module_patched("threading"):
        # gRPC runs streams on threads, which would otherwise wait for one another for ever.
        importlib.import_module("grpc.experimental.gevent").init_gevent()
    elif not _CAN_CONNECT_AFTER_FORK and _may_be_forked():
        # The parent may have used gRPC through another library.
        seconds = _LONGEST_CHECK if timeout is None else min(timeout, _LONGEST_CHECK)
        if not _keeps_deadlines(seconds):
            if seconds < _LONGEST_CHECK:
                raise Error("DEADLINE_EXCEEDED", "gRPC did not start in time. " + _AFTER_FORK)
            raise RuntimeError(_AFTER_FORK)
    Stubs.works_in = os.getpid()


class Connection:
    """Connects at its first call, so a client that is only made before a fork works after it."""

    def __init__(
        self, waiting: Blocking, address: str, catalog: str, token: str, tls: Tls | bool,
        insecure: bool, deadline: float
    ) -> None:
        self._is_local = _LOCAL.fullmatch(address) is not None
        token = token.strip()
        if not re.fullmatch(r"[!-~]*", token):
            raise ValueError("a token must be printable ASCII, without spaces")
        if token and not (tls or self._is_local or insecure):
            raise ValueError("the token would cross the network in clear; pass tls or insecure")
        self.waiting = waiting
        self.catalog = catalog
        self._deadline = deadline
        self._address = address
        self._tls = tls
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._lock = threading.Lock()
        self._stubs: Stubs | None = None
        self._is_closed = False

    def seconds(self, deadline: float | None = None) -> float:
        """The deadline of a call, which is the client's unless the call has its own."""
        return self._deadline if deadline is None else deadline

    def start(self, method: str, request: Any, timeout: float | None) -> Any:
        """One attempt. Returns what gRPC does: a reply, something to await, or a stream."""
        if self._stubs is None:
            self.check_not_inherited()
            began = time.monotonic()
            _prepare_grpc(timeout)
            timeout = timeout and max(timeout - (time.monotonic() - began), 0)
        return self._connect().methods[method](request, timeout=timeout, metadata=self._metadata)

    async def call(self, method: str, request: Any, budget: RetryBudget) -> Any:
        """For a call that is safe to repeat. `request` may be a function that makes a stream."""
        while True:
            try:
                sent = request() if callable(request) else request
                return await self.waiting.result(self.start(method, sent, budget.timeout()))
            except grpc.RpcError as failure:
                await self.pause_after(failure, budget)

    async def pause_after(self, failure: Any, budget: RetryBudget) -> None:
        """Raises the failure as an Error, unless another attempt may help."""
        code = failure.code().name
        pause = budget.next_pause() if code in _MAY_PASS and not self._is_closed else None
        if pause is None:
            details = _NOT_SERVED if code == "UNIMPLEMENTED" else failure.details()
            raise Error(code, details or "") from None
        pause_end = time.monotonic() + pause
        if code == "UNAVAILABLE":
            await self._help_to_reconnect(pause)
        await self.waiting.sleep(max(pause_end - time.monotonic(), 0))

    def check_not_inherited(self) -> None:
        """Call it before taking a lock, which a thread of the parent process may have held."""
        if not Stubs.has_parent_connected:
            return
        if self._stubs in Stubs.inherited or not _CAN_CONNECT_AFTER_FORK:
            raise RuntimeError(_AFTER_FORK)

    async def close(self) -> None:
        if self._stubs in Stubs.inherited:
            return
        with self._lock:
            self._is_closed = True
            stubs, self._stubs = self._stubs, None
        if stubs is not None:
            await self.waiting.result(stubs.channel.close())

    async def _help_to_reconnect(self, seconds: float) -> None:
        """grpcio 1.51 attends to a channel only while a call waits on it, or else every 5 s."""
        with contextlib.suppress(grpc.RpcError):
            asking = self._connect().ask_health(b"", timeout=seconds, wait_for_ready=True)
            await self.waiting.result(asking)

    def _connect(self) -> Stubs:
        self.check_not_inherited()
        stubs = self._stubs
        if stubs is None:
            with self._lock:
                if self._is_closed:
                    raise ValueError("the client is closed")
                stubs = self._stubs = self._stubs or Stubs(self._open_channel())
        return stubs

    def _open_channel(self) -> Any:
        options = [
            ("grpc.enable_http_proxy", int(not self._is_local)),
            # Neither is used, and each costs time in every call.
            ("grpc.enable_channelz", 0),
            ("grpc.enable_retries", 0),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
            # During a call, a connection that answers no ping is replaced.
            ("grpc.keepalive_time_ms", 5000),
            ("grpc.keepalive_timeout_ms", 10_000),
            ("grpc.http2.ping_timeout_ms", 10_000),
            ("grpc.http2.max_pings_without_data", 0),
            # Otherwise a child of fork would be handed its parent's connection.
            ("grpc.use_local_subchannel_pool", 1),
        ]
        api = self.waiting.api
        if not self._tls:
            return api.insecure_channel(self._address, options)
        pem = self._tls if isinstance(self._tls, Tls) else Tls()
        credentials = grpc.ssl_channel_credentials(pem.authority, pem.key, pem.certificate)
        return api.secure_channel(self._address, credentials, options)
