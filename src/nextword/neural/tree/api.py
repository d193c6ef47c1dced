"""The function that trains a recursive network. It imports PyTorch only once it runs."""

import time
from typing import TYPE_CHECKING, Unpack

from nextword.core.extras import require_extra
from nextword.core.options import takes
from nextword.keywords import TreeKeywords
from nextword.neural.tree.options import TreeOptions
from nextword.records.source import Files, Lines, Source
from nextword.storage.files import PathLike

if TYPE_CHECKING:
    from nextword.neural.tree.model import TreeModel


@takes(TreeOptions)
def train_tree(
    trees: Files | None = None,
    *,
    lines: Lines | None = None,
    valid_lines: Lines | None = None,
    checkpoint: PathLike | None = None,
    resume: bool = False,
    **options: Unpack[TreeKeywords],
) -> "TreeModel":
    """Train a recursive network, and a parser for raw text, on trees such as (3 (2 a) (3 film)).

    The inputs are as for `train_rnn`.
    """
    started, settings = time.monotonic(), TreeOptions.from_keywords(options)
    source, valid = Source(trees, lines, settings), None
    if settings.valid is not None or valid_lines is not None:
        valid = Source(settings.valid, valid_lines, settings)
    require_extra("neural", "torch")
    settings.prepare_threads()
    from nextword.neural.training.session import Session
    from nextword.neural.tree.model import TreeModel
    from nextword.neural.tree.recipe import train_recursive_network

    return train_recursive_network(
        Session(TreeModel, settings, checkpoint, resume, started), source, valid, settings
    )
