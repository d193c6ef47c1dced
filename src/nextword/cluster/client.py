"""Running tasks on the workers of a Dask cluster, which share storage with this machine."""

import contextlib
import ctypes
import functools
import logging
import operator
import pickle
import pkgutil
import platform
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nextword.core.errors import FileAccessError, NextwordError
from nextword.core.extras import require_extra
from nextword.core.memory import MEGABYTE
from nextword.core.parallel import Item, Result
from nextword.core.progress import log
from nextword.storage import files

if TYPE_CHECKING:
    from distributed import Client, Future, Worker


CONNECTING_SECONDS = 10.0
ANSWERING_SECONDS = SECONDS_WITHOUT_WORKERS = 30.0
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_VERSION = "nextword:__version__"


class Cluster:
    """Runs tasks on Dask workers, after checking that all see the same files and paths."""

    def __init__(self, client: "Client", inputs: Iterable[Path], scratch: Path) -> None:
        self._client, self._address = client, getattr(client.scheduler, "address", "of this client")
        sizes = {path: path.stat().st_size for path in inputs}
        self._requirements = _Requirements(pkgutil.resolve_name(_VERSION), sizes, scratch)
        with self._explaining_errors():
            workers = self._workers().values()
            _within(ANSWERING_SECONDS, self._check_workers)
        self.threads = sum(worker["nthreads"] for worker in workers)
        self.tasks_per_worker: int = max(worker["nthreads"] for worker in workers)
        """The most tasks that may run at once on one worker. Lower it to save memory."""
        limits = filter(None, (worker["memory_limit"] for worker in workers))
        self.least_memory: int | None = min(limits, default=None)
        log.info(f"Workers: {len(workers)}. Threads in all: {self.threads}.")

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield the results in order. The function may be large, so each worker gets it once."""
        submit = self._client.submit
        pickled = pickle.dumps(_CheckedCall(self._requirements, function, self.tasks_per_worker))
        pending: deque[Future[Result]] = deque()
        with self._explaining_errors(), contextlib.ExitStack() as stack:
            task = submit(pickle.loads, pickled, pure=False)
            stack.callback(lambda: [future.release() for future in (task, *pending)])
            for item in items:
                pending.append(submit(operator.call, task, pickle.dumps(item), pure=False))
                if len(pending) > 4 * self.threads:
                    yield self._result(pending.popleft())
            while pending:
                yield self._result(pending.popleft())

    def _check_workers(self) -> None:
        # This uses a standard library function, because a worker may not have nextword.
        versions = self._client.run(pkgutil.resolve_name, _VERSION, on_error="return")
        for name, version in versions.items():
            if not isinstance(version, OSError):  # A worker that has just left is not an error.
                self._requirements.check_version(name, version)
        for outcome in self._client.run(self._requirements.check, on_error="return").values():
            if isinstance(outcome, NextwordError):
                raise outcome

    def _result(self, future: "Future[Result]") -> Result:
        """Wait for a result while workers remain. Dask alone would wait for new ones forever."""
        outcome = _in_background(future.result)
        while not futures.wait([outcome], timeout=2).done:
            self._workers()
        return outcome.result()

    @contextlib.contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            yield
        except KilledWorker as error:
            raise NextwordError(
                "One task has ended every worker that tried it, most likely for want of memory. "
                "Give the workers more, or lower --memory."
            ) from error
        except Exception as error:
            is_lost = isinstance(error, futures.CancelledError | OSError)
            if self._client.status == "running" and not is_lost:
                raise
            raise NextwordError(
                f"Lost touch with the scheduler {self._address} or its workers. Nothing was "
                "written. Check that they run, and start again."
            ) from error

    def _workers(self) -> dict[str, Any]:
        deadline = time.monotonic() + SECONDS_WITHOUT_WORKERS
        while True:
            if self._client.status != "running":
                raise ConnectionError
            info = _within(ANSWERING_SECONDS, lambda: self._client.scheduler_info(n_workers=-1))
            if workers := info["workers"]:
                return dict(workers)
            if time.monotonic() > deadline:
                raise NextwordError(
                    f"The scheduler {self._address} has had no worker for "
                    f"{SECONDS_WITHOUT_WORKERS:g} s. Start some with: dask worker {self._address}"
                )
            time.sleep(0.1)


@contextlib.contextmanager
def connected(scheduler: "str | Client", inputs: list[Path], scratch: Path) -> Iterator[Cluster]:
    """Connect to the scheduler at an address, or use an existing client and leave it open."""
    for path in inputs:
        if not files.can_be_reread(path):
            raise NextwordError(
                f"Workers read the corpus themselves, so it cannot be {files.name_of(path)}. "
                "Save it as a file, on storage that they share."
            )
    require_extra("cluster", "distributed")
    with _client(scheduler) as client:
        yield Cluster(client, [path.resolve() for path in inputs], scratch)


@contextlib.contextmanager
def _client(address: "str | Client") -> Iterator["Client"]:
    from distributed import Client
    from distributed.utils import silence_logging_cmgr

    if isinstance(address, Client):
        yield address
        return
    connect = functools.partial(Client, address, timeout=CONNECTING_SECONDS, set_as_default=False)
    with silence_logging_cmgr(logging.CRITICAL):  # Dask would print tracebacks beside our messages.
        try:
            if not (isinstance(address, str) and address):  # Dask would start a local cluster.
                raise ValueError
            client = _within(1.5 * CONNECTING_SECONDS, connect)
        except (OSError, ValueError) as error:
            raise NextwordError(
                f"Cannot reach a Dask scheduler at {address!r}. Start one with `dask scheduler`, "
                "and give the address that it prints, such as tcp://10.0.0.5:8786, not its "
                "dashboard's."
            ) from error
        try:
            yield client
        finally:
            with contextlib.suppress(OSError):
                _within(CONNECTING_SECONDS, client.close)


def _within(seconds: float, call: Callable[[], Result]) -> Result:
    """Call with a timeout, since Dask waits forever on a host that connects but never replies."""
    return _in_background(call).result(seconds)


def _in_background(call: Callable[[], Result]) -> futures.Future[Result]:
    """Call on a daemon thread, which, unlike a pool's thread, does not delay the process's exit."""
    outcome: futures.Future[Result] = futures.Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


@dataclass(frozen=True)
class _Requirements:
    version: str
    input_sizes: dict[Path, int]
    scratch: Path

    def check_version(self, worker: str, version: object) -> None:
        if version != self.version:
            found = f"nextword {version}" if isinstance(version, str) else "no nextword"
            raise NextwordError(
                f"The worker {worker} has {found}, and this machine has {self.version}. "
                "Install the same version on every worker, and restart them."
            )

    def check(self, dask_worker: "Worker") -> None:
        self.check_version(worker := dask_worker.address, pkgutil.resolve_name(_VERSION))
        for path, size in self.input_sizes.items():
            if not files.is_readable(path, size):
                raise NextwordError(
                    f"The worker {worker} cannot read {path}, or has another file of that name. "
                    "Put the input on storage that every worker sees under the same path."
                )
        if not self.scratch.is_dir():
            raise NextwordError(
                f"The worker {worker} cannot use the scratch folder in {self.scratch.parent}. "
                "Give --scratch a folder that every worker sees under the same path."
            )


@dataclass
class _CheckedCall:
    """Calls a function, checking each worker before its first item, since workers may join late."""

    requirements: _Requirements
    function: Callable[[Any], Any]
    max_concurrent: int
    _checked: str | None = None

    def __call__(self, item: bytes) -> Any:
        from distributed import get_worker

        if (worker := get_worker()).address != self._checked:
            self.requirements.check(worker)
            _reuse_freed_blocks()
            self._checked = worker.address
        try:
            pool = _pool(self.max_concurrent, worker.address)
            return pool.submit(self.function, pickle.loads(item)).result()
        except NextwordError as error:
            place = f"On the worker {worker.address}: " * isinstance(error, FileAccessError)
            message = f"{place}{error}"
        raise NextwordError(message)  # It has no cause, since Dask cannot pickle every exception.


def _reuse_freed_blocks() -> None:
    """Restore the thresholds that glibc reaches by default, so that it reuses freed blocks.

    Dask's setting releases them at once, so each page of a NumPy temporary causes a page fault.
    """
    if platform.libc_ver()[0] == "glibc":
        set_option = ctypes.CDLL(None).mallopt
        set_option(_M_MMAP_THRESHOLD, 32 * MEGABYTE)
        set_option(_M_TRIM_THRESHOLD, 64 * MEGABYTE)


@functools.cache
def _pool(threads: int, worker: str) -> futures.ThreadPoolExecutor:
    """A small pool for our tasks. Each thread keeps the memory that it frees, so few are used."""
    return futures.ThreadPoolExecutor(threads)
