"""The training and the validation text of a neural language model, as ids."""

from dataclasses import dataclass

import numpy as np

from nextword.core.arrays import Array, Doubles, Ids, Ints
from nextword.core.progress import log
from nextword.lm.model import LanguageModel
from nextword.neural.lm.options import NeuralOptions
from nextword.records.source import Source
from nextword.text.corpus.encoded import ON_DISK, Corpus, encode_corpus, encode_known
from nextword.text.tokenizers.subword import SubwordTokenizer
from nextword.text.vocabulary import END, UNKNOWN

UNKNOWN_RATE = 0.5
_HELD_OUT_SHARE, _MOST_HELD_OUT, _FEWEST_HELD_OUT = 0.05, 50_000, 20


@dataclass(frozen=True)
class Texts:
    corpus: Corpus
    train: Ids
    valid: Ids
    """The validation ids, preceded by one token of context."""
    counts: Ints
    """The count of each id in the training text."""
    singletons: Array
    """Marks the words seen once. Training sometimes replaces them by <unk>, to model new words."""

    def expected_counts(self) -> Doubles:
        """The expected counts in one epoch, after singletons are replaced by <unk>."""
        counts: Doubles = self.counts - UNKNOWN_RATE * self.singletons
        counts[UNKNOWN] += UNKNOWN_RATE * self.singletons.sum()
        return counts


def read_texts(
    source: Source, valid_source: Source | None, options: NeuralOptions, base: LanguageModel | None
) -> Texts:
    if base is None:
        corpus = encode_corpus(source, options, limits=ON_DISK)
    else:
        corpus = encode_known(source, base.tokenizer, base.vocabulary, options)
    is_open = (
        base is None
        and options.vocab is None
        and not isinstance(corpus.tokenizer, SubwordTokenizer)
    )

    held_out = 0 if valid_source else min(int(_HELD_OUT_SHARE * len(corpus.stream)), _MOST_HELD_OUT)
    cut = len(corpus.stream) - (held_out if held_out >= _FEWEST_HELD_OUT else 0)
    counts = corpus.counts - np.bincount(corpus.stream[cut:], minlength=len(corpus.counts))
    if is_open:  # A word that only the held-out text has is unknown, as it would be in new text.
        kept = np.flatnonzero((counts > 0) | (np.arange(len(counts)) <= END))
        corpus, counts = corpus.renumbered(kept, options.threads), counts[kept]

    if valid_source:
        valid = encode_known(valid_source, corpus.tokenizer, corpus.vocabulary, options).stream
    elif cut < len(corpus.stream):
        log.info(f"Holding out the last {held_out:,} tokens for validation.")
        valid = corpus.stream[cut - 1 :]
    else:
        log.info("The corpus is too small to hold any out, so it is also the validation text.")
        valid = corpus.stream
    singletons = (counts == 1) & (np.arange(len(counts)) > END) & is_open
    return Texts(corpus, corpus.stream[1:cut], valid, counts, singletons)
