"""The training functions that can start from a saved model, and so stand above loading."""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from nextword.core.checkpoints import Checkpoints
from nextword.core.errors import NextwordError
from nextword.core.extras import require_extra
from nextword.core.files import PathLike
from nextword.core.ranks import own_rank
from nextword.loading import load_as
from nextword.neural.options import NeuralOptions, RnnOptions, WindowOptions
from nextword.neural.seq2seq.options import Seq2seqOptions
from nextword.text.options import TokenizerOptions
from nextword.text.pairs import PairLines, read_pairs
from nextword.text.source import Files, Lines, Source

if TYPE_CHECKING:
    from nextword.neural.model import NeuralModel
    from nextword.neural.seq2seq.model import Translator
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


def train_seq2seq(
    source: Files | None = None,
    target: Files | None = None,
    *,
    lines: PairLines | None = None,
    valid: PathLike | Sequence[PathLike] | None = None,
    valid_lines: PairLines | None = None,
    checkpoint: PathLike | None = None,
    resume: bool = False,
    **options: Any,
) -> "Translator":
    """Train a sequence-to-sequence model, such as a translator.

    Give two aligned files, or one file of pairs (TSV, CSV or JSON Lines), or
    `lines=[(source, target), ...]`. Validation pairs are one or two files, `valid`, or
    `valid_lines`. `init`, `checkpoint` and `resume` are as for `train_vectors`. The other options
    are those of `nextword train seq2seq`, such as `time="5m"`; `Seq2seqOptions` lists them.
    """
    started = time.monotonic()
    settings = Seq2seqOptions.from_keywords(options)
    require_extra("neural", "torch")
    checkpoints = Checkpoints(checkpoint, resume, own_rank().leads)
    paths = [valid] if isinstance(valid, str | os.PathLike) else list(valid or [])
    if len(paths) > 2:
        raise NextwordError("--valid takes one file of pairs, or a source and a target file.")
    valid_source, valid_target, *_ = [*paths, None, None]
    # --columns is for whichever of the two inputs is one file.
    plain = replace(settings, columns=None)
    is_for_valid = len(paths) == 1
    pairs = read_pairs(
        source, target, lines, plain if is_for_valid and (target or not source) else settings
    )
    valid_pairs = None
    if paths or valid_lines is not None:
        reading = settings if is_for_valid else plain
        valid_pairs = read_pairs(valid_source, valid_target, valid_lines, reading, pairs.columns)
    if settings.swap:
        pairs, valid_pairs = (
            pairs.swapped(),
            valid_pairs and valid_pairs.swapped_like(pairs.is_table),
        )
    from nextword.neural.seq2seq.model import Translator
    from nextword.neural.seq2seq.train import train

    base = None if settings.init is None else load_as(Translator, settings.init, settings)
    return train(pairs, valid_pairs, settings, base, checkpoints, started)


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
    checkpoints = Checkpoints(checkpoint, resume, own_rank().leads)
    return train(source, valid, settings, base, vectors, checkpoints, started)
