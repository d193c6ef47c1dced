"""Training each label's n-gram models. Texts are tokenised once and reused in each fold."""

from collections.abc import Mapping

import numpy as np

from nextword.core.arrays import Array, Ids
from nextword.core.errors import NextwordError
from nextword.lm.model import LanguageModel
from nextword.ngram.estimate.train import estimate_encoded
from nextword.ngram.options import NgramOptions, Smoothing
from nextword.records.options import ReadOptions
from nextword.records.source import Source
from nextword.tasks.classify.options import ClassifierOptions
from nextword.text.corpus.encoded import Corpus
from nextword.text.corpus.numbering import Numbering
from nextword.text.tokenizers.registry import TOKENIZERS
from nextword.text.vocabulary import END, UNKNOWN


class LabelModels:
    def __init__(self, options: ClassifierOptions) -> None:
        self._tokenizer = TOKENIZERS[options.tokenizer](options.lowercase)
        self._order = options.order or (5 if options.tokenizer == "chars" else 2)
        self._threads, self._numbering = options.threads, Numbering()

    def encode(self, texts: list[str]) -> Ids:
        blocks = Source(None, texts, ReadOptions()).sentences("line", keep_blank=False)
        ids = self._numbering.read(blocks, self._tokenizer, self._threads)
        return np.concatenate([np.empty(0, np.int32), *ids])

    def train(self, by_label: Mapping[str, Ids]) -> dict[str, list[LanguageModel]]:
        """Train on one shared vocabulary. Heavy smoothing suits topic or sentiment, which a few
        words reveal, and light smoothing suits style. Calibration then weights the models."""
        is_seen = np.arange(len(self._numbering)) <= END
        for label, ids in by_label.items():
            if not len(ids):
                raise NextwordError(f"The texts of the label {label!r} have too few words.")
            is_seen[ids] = True
        vocabulary = self._numbering.vocabulary().select(np.flatnonzero(is_seen))
        new_ids = np.cumsum(is_seen, dtype=np.int32) - 1

        def model(order: int, smoothing: Smoothing, *sentences: Array) -> LanguageModel:
            stream = np.concatenate([[END], *sentences], dtype=np.int32)
            counts = np.bincount(stream[1:], minlength=len(vocabulary))
            options = NgramOptions(order=order, smoothing=smoothing, threads=self._threads)
            return estimate_encoded(Corpus(stream, vocabulary, counts, self._tokenizer), options)

        # With every word seen as a context, no label gains by backing off where another cannot.
        words = np.arange(END + 1, len(vocabulary))
        words = words if self._tokenizer.splits_words else np.append(words, UNKNOWN)
        contexts = np.column_stack([words, np.full_like(words, END)]).ravel()
        return {
            label: [
                model(1, "additive", text_ids := new_ids.take(ids)),
                model(min(self._order, 2), "additive", text_ids, contexts),
                model(self._order, "witten-bell", text_ids),
            ]
            for label, ids in by_label.items()
        }
