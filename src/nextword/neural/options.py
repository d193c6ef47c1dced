"""The options of neural training. What is left open is chosen to suit the corpus and the budget."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nextword.core.errors import NextwordError
from nextword.core.options import option
from nextword.text.options import CorpusOptions, DeviceOptions

Cell = Literal["lstm", "gru", "vanilla"]
Activation = Literal["tanh", "sigmoid", "relu"]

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
    clip: float = option(1.0, "Scale down a gradient with a larger norm; 0 never does.", least=0)
    init: Path | None = option(
        None, "A model to fine-tune. It keeps its shape and vocabulary.", stored=False
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.seconds and self.epochs:
            raise NextwordError("--time and --epochs both set the budget. Give only one.")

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


@dataclass(frozen=True, kw_only=True)
class NeuralOptions(TrainerOptions):
    """What the fixed-window and the recurrent models share."""

    max_vocab: int | None = option(50_000, "Keep only this many of the commonest words.", least=1)
    valid: Path | None = option(
        None, "Text to choose the best weights by. Default: the corpus's end.", stored=False
    )
    hidden: int | None = option(None, "Units in a layer.", least=1, most=1 << 14)
    embedding: int | None = option(None, "Numbers in a token's embedding.", least=1, most=1 << 14)
    layers: int | None = option(None, "Hidden layers.", least=1, most=64)
    residual: bool | None = option(
        None, "Add each later layer's input to its output. Default: yes."
    )
    tied: bool | None = option(
        None, "Use the embeddings as output weights too. Default: yes, but not for characters."
    )
    activation: Activation | None = option(
        None, "For a vanilla RNN (default: tanh) or a fixed window (default: relu)."
    )
    steps: int | None = option(
        None, "Tokens to backpropagate through; the state carries on.", least=1, most=1 << 14
    )
    softmax: Literal["sampled", "exact"] = option(
        "sampled", "In training, for a large vocabulary. Scoring is always exact."
    )
    vectors: Path | None = option(None, "Word vectors to start the embeddings from.", stored=False)


@dataclass(frozen=True, kw_only=True)
class RnnOptions(NeuralOptions):
    """How to train a recurrent language model."""

    cell: Cell | None = option(None, "The recurrent unit. Default: lstm.")


@dataclass(frozen=True, kw_only=True)
class WindowOptions(NeuralOptions):
    """How to train a fixed-window language model."""

    window: int | None = option(None, "Tokens that the model sees.", least=1, most=256)
