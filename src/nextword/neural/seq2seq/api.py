"""The function that trains a translator. It imports PyTorch only once it runs."""

import os
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

from nextword.core.extras import require_extra
from nextword.core.options import takes
from nextword.keywords import Seq2seqKeywords
from nextword.neural.seq2seq.options import Seq2seqOptions
from nextword.records.pairs import PairLines, pair_files, read_pairs, refuse_unused_columns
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

    Give two aligned files; or a table of pairs, or a list of them; or `lines`, which is a frame or
    `[(source, target), ...]`. Validation pairs are files, `valid`, or `valid_lines`.
    `init`, `checkpoint` and `resume` are as for `train_vectors`.
    """
    started = time.monotonic()
    settings = Seq2seqOptions.from_keywords(options)
    require_extra("neural", "torch")
    settings.prepare_threads()
    paths = [valid] if isinstance(valid, str | os.PathLike) else list(valid or [])
    pairs, valid_pairs = read_pairs(source, target, lines, settings), None
    if paths or valid_lines is not None:
        valid_pairs = read_pairs(*pair_files(paths), valid_lines, settings, pairs.columns)
    refuse_unused_columns(settings, pairs, valid_pairs)
    if settings.swap:
        pairs = pairs.swapped()
        valid_pairs = valid_pairs and valid_pairs.swapped_like(pairs.is_table)
    from nextword.neural.seq2seq.model import Translator
    from nextword.neural.seq2seq.train.recipe import train_translator
    from nextword.neural.training.session import Session

    session = Session(Translator, settings, checkpoint, resume, started)
    return train_translator(session, pairs, valid_pairs, settings)
