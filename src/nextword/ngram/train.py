"""Training an n-gram model: encode, count, smooth."""

from typing import Any

from nextword.ngram import kneser_ney
from nextword.ngram.counting import count_ngrams
from nextword.ngram.model import NgramModel
from nextword.ngram.options import NgramOptions
from nextword.ngram.sorting import rows_per_shard
from nextword.ngram.trie import scattered_order
from nextword.text.corpus import encode_corpus
from nextword.text.source import Files, Lines, Source


def train_ngram(
    corpus: Files | None = None, *, lines: Lines | None = None, **options: Any
) -> NgramModel:
    """Train an interpolated modified Kneser-Ney model.

    Give files and folders as `corpus`, or an iterable of strings or of token lists as `lines`.
    The options are those of `nextword train ngram`, such as `order=3` or `tokenizer="chars"`;
    `NgramOptions` lists them.
    """
    settings = NgramOptions.from_keywords(options)
    threads = settings.threads
    encoded = encode_corpus(Source(corpus, lines, settings), settings)
    encoded = encoded.renumbered(scattered_order(encoded.vocabulary), threads)
    tokenizer, vocabulary, summary = encoded.tokenizer, encoded.vocabulary, encoded.summary()
    counts = count_ngrams(encoded, settings.order, rows_per_shard(len(vocabulary)), threads)
    del encoded  # smoothing needs the room
    discounts = kneser_ney.smooth(counts, threads)
    history = {
        "smoothing": "kneser-ney",
        "options": settings.record(),
        "corpus": summary,
        "discounts": discounts,
    }
    return NgramModel(tokenizer, vocabulary, counts.trie, history)
