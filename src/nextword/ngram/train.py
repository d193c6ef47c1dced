"""Training an n-gram model: encode, count, smooth, and drop what is pruned."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from nextword.core.errors import NextwordError
from nextword.ngram.counting import Pruning, count_into_trie
from nextword.ngram.discounts import USUAL_FALLBACK, discounts_by_order
from nextword.ngram.model import NgramModel
from nextword.ngram.options import NgramOptions
from nextword.ngram.smoothing import smooth
from nextword.ngram.sorting import rows_per_shard
from nextword.ngram.subset import subset
from nextword.ngram.trie import scattered_order
from nextword.text.corpus import Corpus, encode_corpus
from nextword.text.source import Files, Lines, Source
from nextword.text.vocabulary import END, Vocabulary


def train_ngram(
    corpus: Files | None = None, *, lines: Lines | None = None, **options: Any
) -> NgramModel:
    """Train an n-gram model, by default with interpolated modified Kneser-Ney smoothing.

    Give files and folders as `corpus`, or an iterable of strings or of token lists as `lines`.
    The options are those of `nextword train ngram`, such as `order=3` or `smoothing="katz"`;
    `NgramOptions` lists them.
    """
    settings = NgramOptions.from_keywords(options)
    return estimate(lambda: encode_corpus(Source(corpus, lines, settings), settings), settings)


def estimate(
    read: Callable[[], Corpus],
    options: NgramOptions,
    allowed: Vocabulary | None = None,
    fallback: Sequence[float] = USUAL_FALLBACK,
) -> NgramModel:
    """The corpus is read here, so that it can be freed. Words that are not `allowed` are pruned."""
    corpus = read()
    corpus = corpus.renumbered(scattered_order(corpus.vocabulary), options.threads)
    tokenizer, vocabulary, summary = corpus.tokenizer, corpus.vocabulary, corpus.summary()
    counts = count_into_trie(
        corpus,
        options.order,
        rows_per_shard(len(vocabulary)),
        options.threads,
        is_adjusted=options.smoothing == "kneser-ney",
        pruning=_pruning(corpus, options, allowed),
    )
    if counts.kept[1:] and not counts.kept[1].any():
        raise NextwordError("Pruning would leave no n-gram but single words. Lower --prune.")
    del corpus  # smoothing needs the room
    discounts = discounts_by_order(counts.tallies, counts.trie.sizes, options, fallback)
    smooth(counts, discounts, options)
    trie = counts.trie
    if counts.kept:
        trie = subset(trie, counts.kept, options.threads)
        vocabulary = vocabulary.select(np.flatnonzero(counts.kept[0]))
    history: dict[str, Any] = {
        "smoothing": options.smoothing,
        "options": options.record(),
        "corpus": summary,
    }
    if any(map(any, discounts)):
        history["discounts"] = [[round(each, 6) for each in own] for own in discounts]
    return NgramModel(tokenizer, vocabulary, trie, history, options.miss_rule)


def _pruning(corpus: Corpus, options: NgramOptions, allowed: Vocabulary | None) -> Pruning | None:
    if not any(options.prune) and allowed is None:
        return None
    least = options.thresholds[0]
    is_word = (corpus.counts > least) | (least == 0)  # a listed word may never occur
    if allowed is not None:
        is_word &= allowed.encode(corpus.vocabulary.tokens, missing=-1) >= 0
    is_word[: END + 1] = True
    if not is_word[END + 1 :].any():
        raise NextwordError(
            "Pruning would leave no word. The commonest is seen "
            f"{corpus.counts[END + 1 :].max(initial=0):,} times: lower the first threshold"
            f"{', or list more words' * (allowed is not None)}."
        )
    return Pruning(options.thresholds, is_word)
