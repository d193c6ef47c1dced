"""The options of n-gram training."""

from dataclasses import dataclass

from nextword.core.options import option
from nextword.text.options import CorpusOptions

MAX_ORDER = 255


@dataclass(frozen=True, kw_only=True)
class NgramOptions(CorpusOptions):
    """How to train an n-gram model."""

    order: int = option(
        5, "The longest n-gram. Character models do well at 10 to 20.", least=1, most=MAX_ORDER
    )
