"""How far through its budget a run is, by steps or by the clock."""

import math
import time
from dataclasses import dataclass

_WARM_UP = 0.03
_SPARE_SECONDS = 0.7  # Starting Python and saving take time that the trainer cannot measure.


def rate_factor(done: float) -> float:
    """The learning rate schedule: a short warm-up, then a linear decay to zero."""
    return min((done + 1e-3) / _WARM_UP, (1 - done) / (1 - _WARM_UP), 1)


@dataclass
class TrainingBudget:
    """A run ends after `steps`, or at `seconds` after `started` if that comes first."""

    steps: int
    seconds: float | None
    started: float
    closing_seconds: float = 0.0
    """The expected duration of the work after the last step."""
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
        """Advance `done`. The share left shrinks with the time left, so it never jumps."""
        if self.seconds is not None:
            deadline = self.started + 0.997 * self.seconds - _SPARE_SECONDS - self.closing_seconds
            now = time.monotonic()
            if now >= deadline:
                self.done = 1
            else:
                passed = now - self._last_seen
                self.done += (1 - self.done) * passed / (deadline - self._last_seen)
            self._last_seen = now
        self.done = max(self.done, step / self.steps)
