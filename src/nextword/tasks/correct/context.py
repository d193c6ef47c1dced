"""Scoring edits in their context with the language model."""

import numpy as np

from nextword.core.arrays import Doubles, Ids, Ints
from nextword.core.parallel import slices
from nextword.lm.model import LanguageModel
from nextword.tasks.correct.edits import JOIN, Edits
from nextword.tasks.correct.lexicon import Lexicon
from nextword.tasks.correct.passage import EMPTY, Passage
from nextword.text.vocabulary import END

_BEFORE, _AFTER = 3, 2  # This many tokens are read on each side of an edit.
_NO_CONTEXT = 0.05  # The model is mixed with this share of word frequencies alone.
_WINDOWS_PER_BATCH = 1 << 14


class ContextScorer:
    """Measures how much likelier tokens are in their context than without it.

    This ratio does not depend on how much probability the model gives to `<unk>`.
    """

    def __init__(self, model: LanguageModel, lexicon: Lexicon) -> None:
        self._model, self._log_priors = model, lexicon.token_log_priors

    def gains(self, passage: Passage, ids: Ids, edits: Edits) -> Doubles:
        """Return how much better each edit fits its context in `ids` than the written words."""
        is_used = ids != EMPTY
        text, positions = ids[is_used], (np.cumsum(is_used) - 1)[passage.places]
        is_join = edits.kinds == JOIN
        edited = self._fit(text, positions[edits.words], 1 + is_join, edits.tokens)

        spans, span_of_edit = np.unique(2 * edits.words + is_join, return_inverse=True)
        starts, sizes = positions[spans // 2], 1 + spans % 2
        tokens = np.column_stack([text[starts], np.where(sizes == 2, text[starts + 1], EMPTY)])
        return edited - self._fit(text, starts, sizes, tokens)[span_of_edit]

    def _fit(self, text: Ids, starts: Ints, sizes: Ints, tokens: Ids) -> Doubles:
        """Score each row of `tokens` in the place of a span of the text."""
        fit = np.empty(len(starts))
        for part in slices(len(starts), _WINDOWS_PER_BATCH):
            before = _neighbours(text, starts[part] - 1, -np.arange(_BEFORE))[:, ::-1]
            after = _neighbours(text, starts[part] + sizes[part], np.arange(_AFTER))
            ends = np.full((len(before), 1), END, np.int32)
            windows = np.hstack([before, tokens[part], after, ends])
            is_used, gains = windows != EMPTY, np.zeros(windows.shape)
            ids = windows[is_used]
            gains[is_used] = self._model.score_sentences(ids) - self._log_priors[ids]
            ratios = np.exp(gains[:, _BEFORE:-1])
            fit[part] = np.log((1 - _NO_CONTEXT) * ratios + _NO_CONTEXT).sum(1)
        return fit


def _neighbours(text: Ids, firsts: Ints, offsets: Ints) -> Ids:
    """Return the tokens at some offsets from each position, as far as the line goes."""
    tokens = text.take(firsts[:, None] + offsets, mode="clip")
    return np.where(np.logical_or.accumulate(tokens == END, axis=1), np.int32(EMPTY), tokens)
