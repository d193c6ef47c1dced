"""How far through its budget a run is, by steps or by the clock."""

import math
import time
from dataclasses import dataclass

_WARM_UP = 0.03
_SPARE_SECONDS = 0.7  # starting Python and saving, which the trainer does not see


def rate_factor(done: float) -> float:
    """A short warm-up, then an even fall to zero."""
    return min((done + 1e-3) / _WARM_UP, (1 - done) / (1 - _WARM_UP), 1)


@dataclass
class TrainingBudget:
    """A run ends after `steps`, or sooner if it is to take at most `seconds` from `started`."""

    steps: int
    seconds: float | None
    started: float
    closing_seconds: float = 0.0
    """What the work after the last step is expected to take."""
    done: float = 0.0
    _last_seen: float = 0.0

    def begin(self, done: float = 0, seconds_spent: float = 0) -> None:
        self.done, self.started = done, self.started - seconds_spent
        self._last_seen = time.monotonic()

    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def seconds_left(self) -> float:
        at_this_pace = self.elapsed() * (1 - self.done) / self.done
        return max(0, min(at_this_pace, (self.seconds or math.inf) - self.elapsed()))

    def update(self, step: int) -> None:
        """The share that is left shrinks as the time that is left does, so it never jumps."""
        if self.seconds is not None:
            deadline = self.started + 0.997 * self.seconds - _SPARE_SECONDS - self.closing_seconds
            now = time.monotonic()
            if now >= deadline:
                self.done = 1
            else:
                self.done += (
                    (1 - self.done) * (now - self._last_seen) / (deadline - self._last_seen)
                )
            self._last_seen = now
        self.done = max(self.done, step / self.steps)
