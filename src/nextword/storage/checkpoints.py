"""Checkpoints: a long run saves itself as a model at intervals, and when it is told to stop."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from nextword.core.errors import FileAccessError, NextwordError
from nextword.core.options import flag
from nextword.core.progress import log
from nextword.core.signals import stop_signals
from nextword.storage import files, modelfile, outputs
from nextword.storage.modelfile import StoredModel

SECONDS_BETWEEN = 60.0
_FIRST_FRACTION = 1 / 6  # The first checkpoint comes after this fraction of the interval.


def path_beside(output: Path) -> Path:
    """`model.checkpoint.nw` for `model.nw`, and `model.vec.checkpoint.nw` for `model.vec`."""
    return output.parent / (output.name.removesuffix(".nw") + files.CHECKPOINT_SUFFIX)


class Checkpoints:
    """Manages a run's checkpoint, if it has a path. Of several ranks, only one `is_writer`."""

    def __init__(self, path: files.PathLike | None, resume: bool, is_writer: bool = True) -> None:
        self.path, self._resume = None if path is None else Path(path), resume
        self._is_writer = is_writer
        self.identity: dict[str, Any] = {}
        self.interrupted, self._next_save = False, 0.0
        if self.path is None:
            if resume:
                raise NextwordError("resume=True needs checkpoint=PATH, as the first run had.")
            return
        if not is_writer:
            return
        outputs.check_output(self.path)
        if resume and not self.path.exists():  # The run may have been killed before it saved.
            log.warning(f"There is no checkpoint {self.path}, so training starts anew.")
            self._resume = False
        if self.path.exists() and not resume:
            raise NextwordError(
                f"The checkpoint {self.path} exists already. Add --resume to go on from it, "
                "or move it away to start anew."
            )

    def begin(self, identity: dict[str, Any]) -> StoredModel | None:
        """The checkpoint to resume from, if any. Its `progress` setting says how far it had come.

        `identity` holds the options and a checksum of each input. These must match to resume.
        """
        self.identity = identity
        if not (self._resume and self.path):
            return None
        stored, _ = modelfile.read(self.path, may_map=False)  # This run will replace the file.
        before = stored.settings.get("identity")
        if before is None or before["kind"] != self.identity["kind"]:
            raise NextwordError(f"{self.path} is not a checkpoint of this kind of training.")
        differences = [
            f"{name.removesuffix(' checksum')} is different"
            if name.endswith(" checksum")
            else f"{flag(name)} was {before.get(name)} and is now {value}"
            for name, value in self.identity.items()
            if before.get(name) != value
        ]
        if differences:
            raise NextwordError(
                f"Cannot resume from {self.path}: {'; '.join(differences)}. "
                "Repeat the first command, or move that file away to start anew."
            )
        return stored

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Defer stop signals to the next `save_if_due`, so that no training step is cut short."""

        def on_signal(*_: object) -> None:
            if not self.interrupted:
                self.interrupted, self._next_save = True, time.monotonic()
            elif time.monotonic() > self._next_save + 0.5:  # `timeout` sends one signal twice.
                raise KeyboardInterrupt

        self._next_save = time.monotonic() + _FIRST_FRACTION * SECONDS_BETWEEN
        can_handle = self.path and threading.current_thread() is threading.main_thread()
        stops = stop_signals() if can_handle else ()
        previous = {stop: signal.signal(stop, on_signal) for stop in stops}
        try:
            yield
        finally:
            for stop, handler in previous.items():
                signal.signal(stop, handler)

    def is_due(self) -> bool:
        return self.path is not None and (self.interrupted or time.monotonic() > self._next_save)

    def save(self, stored: StoredModel) -> None:
        if self.path and self._is_writer:
            settings = stored.settings | {"identity": self.identity}
            modelfile.write(self.path, replace(stored, settings=settings))

    def save_if_due(self, snapshot: Callable[[], StoredModel]) -> None:
        if self.is_due():
            self.save_now(snapshot)

    def save_now(self, snapshot: Callable[[], StoredModel]) -> None:
        """Save a checkpoint, and then raise KeyboardInterrupt if a stop signal has arrived."""
        started = time.monotonic()
        try:
            self.save(snapshot())
        except FileAccessError as error:
            if self.interrupted:
                raise
            log.warning(f"Going on without a new checkpoint. {error}")
        if self.interrupted:
            log.warning(f"Saved {self.path}. To go on, repeat the command with --resume.")
            raise KeyboardInterrupt
        finished = time.monotonic()  # A large model is saved less often, to cost 2% at most.
        self._next_save = finished + max(SECONDS_BETWEEN, 50 * (finished - started))
