"""The functions that train neural language models. They import PyTorch only once they run."""

import time
from typing import TYPE_CHECKING, Unpack

from nextword.core.extras import import_name, require_extra
from nextword.core.options import takes
from nextword.keywords import RnnKeywords, WindowKeywords
from nextword.neural.lm.options import NeuralOptions, RnnOptions, WindowOptions
from nextword.records.source import Files, Lines, Source
from nextword.storage.files import PathLike
from nextword.storage.registry import KINDS

if TYPE_CHECKING:
    from nextword.neural.lm.model import NeuralModel


@takes(RnnOptions)
def train_rnn(
    corpus: Files | None = None,
    *,
    lines: Lines | None = None,
    valid_lines: Lines | None = None,
    checkpoint: PathLike | None = None,
    resume: bool = False,
    **options: Unpack[RnnKeywords],
) -> "NeuralModel":
    """Train a recurrent language model.

    `corpus`, `lines`, `init`, `checkpoint` and `resume` are as for `train_vectors`. Validation text
    is a file, `valid`, or an iterable, `valid_lines`.
    """
    settings = RnnOptions.from_keywords(options)
    return _train("rnn", settings, corpus, lines, valid_lines, checkpoint, resume)


@takes(WindowOptions)
def train_window(
    corpus: Files | None = None,
    *,
    lines: Lines | None = None,
    valid_lines: Lines | None = None,
    checkpoint: PathLike | None = None,
    resume: bool = False,
    **options: Unpack[WindowKeywords],
) -> "NeuralModel":
    """Train a fixed-window language model. The inputs are as for `train_rnn`."""
    settings = WindowOptions.from_keywords(options)
    return _train("window", settings, corpus, lines, valid_lines, checkpoint, resume)


def _train(
    kind: str,
    options: NeuralOptions,
    corpus: Files | None,
    lines: Lines | None,
    valid_lines: Lines | None,
    checkpoint: PathLike | None,
    resume: bool,
) -> "NeuralModel":
    started = time.monotonic()  # Importing PyTorch is part of the time budget.
    source, valid = Source(corpus, lines, options), None
    if options.valid is not None or valid_lines is not None:
        valid = Source(options.valid, valid_lines, options)
    require_extra("neural", "torch")
    options.prepare_threads()
    model_class = import_name(KINDS[kind].model)
    from nextword.neural.lm.recipe import train_language_model
    from nextword.neural.training.session import Session

    session = Session(model_class, options, checkpoint, resume, started)
    return train_language_model(session, source, valid, options)
