"""The options that every kind of neural training shares."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nextword.core.errors import NextwordError
from nextword.core.options import option
from nextword.core.resources import DeviceOptions
from nextword.text.options import CorpusOptions

_SECONDS = {"s": 1, "m": 60, "h": 3600}
_DURATION = re.compile(r"(\d+\.?\d*|\.\d+)([smh])")


@dataclass(frozen=True, kw_only=True)
class TrainerOptions(CorpusOptions, DeviceOptions):
    """How long and how to train."""

    time: str | float | None = option(
        None, "Time for the whole run, such as 90s, 10m or 2h. Default: to suit the corpus."
    )
    epochs: int | None = option(None, "Passes over the corpus, in place of --time.", least=1)
    batch: int | None = option(None, "Sequences in a step, over all ranks.", least=1, most=1 << 16)
    optimizer: Literal["adamw", "sgd"] = option("adamw", "The update rule.")
    rate: float | None = option(None, "The peak learning rate; it falls to zero.", least=0)
    weight_decay: float | None = option(None, "Decoupled weight decay.", least=0)
    dropout: float | None = option(None, "The share of units to drop.", least=0, most=0.9)
    clip: float = option(1.0, "Clip the gradient to this norm; 0 turns clipping off.", least=0)
    init: Path | None = option(
        None, "A model to fine-tune. It keeps its shape and vocabulary.", stored=False, also="Model"
    )

    def __post_init__(self) -> None:
        if self.init is not None:
            fixed = "min_count", "max_vocab", "vocab", "subwords"
            self.refuse_given(fixed, "Fine-tuning keeps the vocabulary.")
        super().__post_init__()
        if self.seconds and self.epochs:
            raise NextwordError("--time and --epochs both set the budget. Give only one.")

    def prepare_threads(self) -> None:
        """Call this before PyTorch is imported.

        A run of a fixed length must be repeatable, so it cannot drop threads when the machine is
        busy. Its threads sleep while they wait for each other, which does nearly as well.
        """
        if self.epochs and "torch" not in sys.modules:
            os.environ.setdefault("OMP_WAIT_POLICY", "passive")

    @property
    def seconds(self) -> float | None:
        if self.time is None:
            return None
        seconds = 0 if isinstance(self.time, str) else self.time
        if match := _DURATION.fullmatch(str(self.time)):
            seconds = float(match[1]) * _SECONDS[match[2]]
        if not 0 < seconds < 1e9:
            raise NextwordError(f"--time must be such as 90s, 10m or 2h, not {self.time!r}.")
        return seconds
