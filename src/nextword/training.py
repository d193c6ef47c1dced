"""The training functions that can start from a saved model, and so stand above loading."""

import time
from typing import TYPE_CHECKING, Any

from nextword.core.checkpoints import Checkpoints
from nextword.core.extras import require_extra
from nextword.core.files import PathLike
from nextword.loading import load_as
from nextword.neural.options import NeuralOptions, RnnOptions, WindowOptions
from nextword.text.options import TokenizerOptions
from nextword.text.source import Files, Lines, Source

if TYPE_CHECKING:
    from nextword.neural.model import NeuralModel
    from nextword.vectors.model import WordVectors


def train_vectors(
    corpus: Files | None = None,
    *,
    lines: Lines | None = None,
    checkpoint: PathLike | None = None,
    resume: bool = False,
    **options: Any,
) -> "WordVectors":
    """Train word vectors with word2vec.

    Give files and folders as `corpus`, or an iterable of strings or of token lists as `lines`.
    The options are those of `nextword train vectors`, such as `dim=300`; `VectorOptions` lists
    them. `init` is a model or its path, to go on from. With a `checkpoint` path, the run is saved
    there every minute and on Ctrl-C, and `resume=True` picks it up.
    """
    from nextword.vectors.model import WordVectors
    from nextword.vectors.options import VectorOptions
    from nextword.vectors.train import train

    settings = VectorOptions.from_keywords(options)
    base = None if settings.init is None else load_as(WordVectors, settings.init, settings)
    return train(Source(corpus, lines, settings), settings, base, Checkpoints(checkpoint, resume))


def train_rnn(corpus: Files | None = None, **keywords: Any) -> "NeuralModel":
    """Train a recurrent language model.

    `corpus`, `lines`, `init`, `checkpoint` and `resume` are as for `train_vectors`. Validation text
    is a file, `valid`, or an iterable, `valid_lines`. The other options are those of
    `nextword train rnn`, such as `time="5m"` or `cell="gru"`; `RnnOptions` lists them.
    """
    return _train_neural(RnnOptions, corpus, **keywords)


def train_window(corpus: Files | None = None, **keywords: Any) -> "NeuralModel":
    """Train a fixed-window language model. It takes `WindowOptions`, and is else as `train_rnn`."""
    return _train_neural(WindowOptions, corpus, **keywords)


def _train_neural(
    option_class: type[NeuralOptions],
    corpus: Files | None,
    *,
    lines: Lines | None = None,
    valid_lines: Lines | None = None,
    checkpoint: PathLike | None = None,
    resume: bool = False,
    **options: Any,
) -> "NeuralModel":
    started = time.monotonic()  # importing PyTorch is part of the budget
    settings = option_class.from_keywords(options)
    source, valid = Source(corpus, lines, settings), None
    if settings.valid is not None or valid_lines is not None:
        valid = Source(settings.valid, valid_lines, settings)
    require_extra("neural", "torch")
    from nextword.neural.model import NeuralModel
    from nextword.neural.train import StartingVectors, train
    from nextword.vectors.model import WordVectors

    base = None if settings.init is None else load_as(NeuralModel, settings.init, settings)
    vectors = None
    if settings.vectors is not None:
        loaded = load_as(WordVectors, settings.vectors, TokenizerOptions())
        vectors = StartingVectors(loaded.vocabulary, loaded.vectors)
    return train(source, valid, settings, base, vectors, Checkpoints(checkpoint, resume), started)
