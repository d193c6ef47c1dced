"""The function that trains a translator. It imports PyTorch only once it runs."""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from nextword.core.errors import NextwordError
from nextword.core.extras import require_extra
from nextword.core.options import takes
from nextword.keywords import Seq2seqKeywords
from nextword.neural.seq2seq.options import Seq2seqOptions
from nextword.records.pairs import PairLines, read_pairs
from nextword.records.source import Files
from nextword.storage.files import PathLike

if TYPE_CHECKING:
    from nextword.neural.seq2seq.model import Translator


@takes(Seq2seqOptions)
def train_seq2seq(
    source: Files | None = None,
    target: Files | None = None,
    *,
    lines: PairLines | None = None,
    valid: PathLike | Sequence[PathLike] | None = None,
    valid_lines: PairLines | None = None,
    checkpoint: PathLike | None = None,
    resume: bool = False,
    **options: Unpack[Seq2seqKeywords],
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
    paths = [valid] if isinstance(valid, str | os.PathLike) else list(valid or [])
    if len(paths) > 2:
        raise NextwordError("--valid takes one file of pairs, or a source and a target file.")
    valid_source, valid_target, *_ = [*paths, None, None]
    # --columns applies to whichever of the two inputs is a single file.
    plain = replace(settings, columns=None)
    is_for_valid = len(paths) == 1
    reading = plain if is_for_valid and (target or not source) else settings
    pairs = read_pairs(source, target, lines, reading)
    valid_pairs = None
    if paths or valid_lines is not None:
        reading = settings if is_for_valid else plain
        valid_pairs = read_pairs(valid_source, valid_target, valid_lines, reading, pairs.columns)
    if settings.swap:
        pairs = pairs.swapped()
        valid_pairs = valid_pairs and valid_pairs.swapped_like(pairs.is_table)
    from nextword.neural.seq2seq.model import Translator
    from nextword.neural.seq2seq.train.recipe import train_translator
    from nextword.neural.training.session import Session

    session = Session(Translator, settings, checkpoint, resume, started)
    return train_translator(session, pairs, valid_pairs, settings)
