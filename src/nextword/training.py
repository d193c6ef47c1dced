"""The training functions that can start from a saved model, and so stand above loading."""

from typing import TYPE_CHECKING, Any

from nextword.core.files import PathLike
from nextword.loading import load_as
from nextword.text.source import Files, Lines

if TYPE_CHECKING:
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
    return train(corpus, lines, settings, base, checkpoint, resume)
