from types import SimpleNamespace

import pytest
import torch

from nextword.neural.devices import using_threads
from nextword.neural.training import threads


@pytest.mark.parametrize(
    ("load", "adapts", "expected"),
    [(0.1, True, 4), (0.7, True, 3), (2, True, 2), (9, True, 1), (2, False, 4)],
)
def test_training_leaves_busy_cores_alone(load, adapts, expected, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(threads, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr(threads, "_others_seconds", lambda: load * clock[0])
    monkeypatch.setattr(threads, "thread_count", lambda _: 4)
    with using_threads(4):
        count, clock[0] = threads.ThreadCount(4, adapts), 1.0
        count.adapt()
        assert torch.get_num_threads() == expected
