"""The options of neural training. Unset ones are chosen to suit the corpus and the budget."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nextword.core.options import option
from nextword.neural.training.options import TrainerOptions

Cell = Literal["lstm", "gru", "vanilla"]
Activation = Literal["tanh", "sigmoid", "relu"]


@dataclass(frozen=True, kw_only=True)
class NeuralOptions(TrainerOptions):
    """The options that the fixed-window and the recurrent models share."""

    max_vocab: int | None = option(50_000, "Keep only this many of the commonest words.", least=1)
    valid: Path | None = option(
        None, "Validation text, to pick the best weights. Default: the corpus's end.", stored=False
    )
    hidden: int | None = option(None, "Units in a layer.", least=1, most=1 << 14)
    embedding: int | None = option(None, "The size of a token's embedding.", least=1, most=1 << 14)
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
        None, "Tokens to backpropagate through. The state is kept.", least=1, most=1 << 14
    )
    softmax: Literal["sampled", "exact"] = option(
        "sampled", "The softmax for training on a large vocabulary. Scoring is always exact."
    )
    vectors: Path | None = option(
        None, "Word vectors to start the embeddings from.", stored=False, also="Model"
    )


@dataclass(frozen=True, kw_only=True)
class RnnOptions(NeuralOptions):
    """How to train a recurrent language model."""

    cell: Cell | None = option(None, "The recurrent unit. Default: lstm.")
    attention: bool | None = option(
        None,
        "Attend to the last few thousand tokens. Default: if validation shows a gain.",
        stored=False,
    )


@dataclass(frozen=True, kw_only=True)
class WindowOptions(NeuralOptions):
    """How to train a fixed-window language model."""

    window: int | None = option(None, "Tokens that the model sees.", least=1, most=256)
