"""Spelling correction in context, by a noisy channel (Kernighan et al. 1990; Mays et al. 1991).

A word's candidates are the known words with similar spelling. A candidate's score is the model's
log-probability of the text around it, minus the cost of the edits.
"""

import functools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple, Unpack

import numpy as np

from nextword.core.arrays import Array, Doubles, Ids, Ints
from nextword.core.errors import NextwordError
from nextword.core.options import takes
from nextword.core.parallel import slices
from nextword.keywords import CorrectKeywords
from nextword.lm.model import LanguageModel
from nextword.loading.load import ModelOrPath, load_as
from nextword.tasks.correct.lexicon import MOST_CANDIDATES, WORD, Lexicon, folded
from nextword.tasks.correct.options import CorrectOptions
from nextword.text.vocabulary import END, UNKNOWN

_LONGEST_WORD = 30
_CONTEXT = 4  # This many tokens are used on each side.
_ROUNDS = 3  # A change alters its neighbours' context, so several rounds are needed.
_LINES_PER_BATCH, _SLOTS_PER_BATCH, _CACHED_WORDS = 500, 4096, 1 << 17

# Costs are in nats. An unknown word may be right, so it costs a rare word plus its letters.
_RARE_WORD, _EACH_LETTER = 9.0, 2.0
_CHARGED_LETTERS = 6  # A longer new word is mostly made of familiar parts.
_KNOWN_WORD_BONUS, _NAME_BONUS = 2.5, 9.0
_LEAST_LOG_PROB = -50.0

_CHUNK = re.compile(r"\S+")
# This matches addresses, paths, numbers and code.
_NOT_PROSE = re.compile(r"[\d_@\\<>=]|://|\w\.[a-z]|^/|/.*/")
_SENTENCE_START = re.compile(r"[.!?:\"“]")


class Change(NamedTuple):
    start: int
    stop: int
    written: str
    meant: str


class _Choices(NamedTuple):
    """The word as written, then its candidates. Padding has an infinite cost."""

    words: list[str]
    tokens: Ints
    costs: Doubles


class _Slot(NamedTuple):
    """A word of a line that may change."""

    line: int
    written: re.Match[str]
    position: int
    """The index among the batch's tokens."""
    choices: _Choices


class Corrector:
    """A spelling corrector. It caches each word's candidates, so reuse it for many texts."""

    @takes(CorrectOptions)
    def __init__(self, model: ModelOrPath, **options: Unpack[CorrectKeywords]) -> None:
        model = load_as(LanguageModel, model)
        if model.tokenizer.splits_words:
            raise NextwordError(
                f"Correction needs a list of words, which a {model.tokenizer.name} model lacks. "
                "Train one with --tokenizer words."
            )
        self._model, self._options = model, CorrectOptions.from_keywords(options)
        # After a context of unknown words, probabilities reflect word frequency.
        _, state = model.advance(model.start_state(), np.array([UNKNOWN] * _CONTEXT))
        self._lexicon = Lexicon(model.vocabulary, model.next_probabilities(state))
        cached = functools.lru_cache(_CACHED_WORDS)
        self._candidates = cached(self._lexicon.candidates)
        self._choices = cached(self._list_choices)
        self._ids_between = functools.lru_cache(1 << 12)(self._known_ids)
        self._unknown = self._words = 0

    def correct(self, lines: Iterable[str]) -> list[str]:
        """Return the corrected lines. Case, punctuation and spacing stay as they are."""
        lines = _as_list(lines)
        return list(map(with_changes, lines, self.changes(lines)))

    def changes(self, lines: Iterable[str]) -> list[list[Change]]:
        lines = _as_list(lines)
        batches = (self._changes(lines[part]) for part in slices(len(lines), _LINES_PER_BATCH))
        return list(chain.from_iterable(batches))

    def warn_if_mostly_unknown(self) -> None:
        """Warn if most of the words seen so far were unknown."""
        self._model.warn_if_mostly_unknown(self._unknown, self._words)

    def _changes(self, lines: list[str]) -> list[list[Change]]:
        ids, slots = self._read(lines)
        changes: list[list[Change]] = [[] for _ in lines]
        for slot, choice in zip(slots, self._choose(ids, slots).tolist(), strict=True):
            if choice:
                meant = _cased_like(slot.written[0], slot.choices.words[choice])
                changes[slot.line].append(Change(*slot.written.span(), slot.written[0], meant))
        return changes

    def _read(self, lines: list[str]) -> tuple[Ids, list[_Slot]]:
        """Return the ids, with `END` after each line, and the words that may change."""
        ids: list[int] = []
        slots = []
        for index, line in enumerate(lines):
            done = 0
            for word in _prose_words(line):
                before = line[done : word.start()]
                is_name = word[0][0].isupper() and done > 0 and not _SENTENCE_START.search(before)
                token, choices = self._choices(word[0], is_name)
                ids += [*self._ids_between(before), token]
                self._words, self._unknown = self._words + 1, self._unknown + (token == UNKNOWN)
                if choices:
                    slots.append(_Slot(index, word, len(ids) - 1, choices))
                done = word.end()
            ids += [*self._ids_between(line[done:]), END]
        return np.array(ids, np.int32), slots

    def _known_ids(self, text: str) -> list[int]:
        """Drop unknown tokens such as unseen punctuation, which would only hide the context."""
        return [token for token in self._model.ids_of(text).tolist() if token > END]

    def _list_choices(self, word: str, is_name: bool) -> tuple[int, _Choices | None]:
        """Return a word's id, and its choices or None if it must not change."""
        plain, known = folded(word), self._lexicon.ids
        stem = known.get(plain.removesuffix("'s"), UNKNOWN)  # An unknown possessive uses its stem.
        token = known.get(plain, stem)
        is_marked = plain not in known and "'" in plain  # "doesn't" must not become "does".
        # An example is "iPhone".
        is_mixed = not (word[1:].islower() or word.isupper() or len(word) == 1)
        if is_marked or is_mixed or (token != UNKNOWN and not self._options.real_words):
            return token, None
        cost = -_KNOWN_WORD_BONUS
        if token == UNKNOWN:
            spelling = _EACH_LETTER * min(len(word), _CHARGED_LETTERS)
            cost = self._lexicon.log_priors[UNKNOWN] + _RARE_WORD + spelling
        is_name = is_name or (len(word) > 1 and word.isupper())
        cost -= self._options.caution + _NAME_BONUS * is_name
        candidates = self._candidates(plain)
        tokens, costs = np.full(1 + MOST_CANDIDATES, token), np.full(1 + MOST_CANDIDATES, np.inf)
        count = 1 + len(candidates.words)
        tokens[1:count], costs[0], costs[1:count] = candidates.tokens, cost, candidates.costs
        words = [plain, *candidates.words]
        return token, _Choices(words, tokens, costs) if candidates.words else None

    def _choose(self, ids: Ids, slots: list[_Slot]) -> Ints:
        """Pick each slot's best choice with the others fixed. Repeat where a neighbour changed."""
        positions = np.array([slot.position for slot in slots], np.int64)
        chosen, pending = np.zeros(len(slots), np.int64), np.arange(len(slots))
        for _ in range(_ROUNDS):
            changed = np.zeros(len(ids))
            for part in slices(len(pending), _SLOTS_PER_BATCH):
                batch = pending[part]
                scores = self._scores(ids, positions[batch], [slots[at].choices for at in batch])
                gains = scores.max(1) - scores[np.arange(len(batch)), chosen[batch]]
                for row in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]:
                    at, position = batch[row], positions[batch[row]]
                    # Skip a word whose neighbour just changed, since one fix may be enough.
                    if not changed[max(position - 1, 0) : position + 2].any():
                        chosen[at], changed[position] = scores[row].argmax(), 1
                        ids[position] = slots[at].choices.tokens[chosen[at]]
            is_near = np.convolve(changed, np.ones(2 * _CONTEXT + 1))[_CONTEXT:]
            pending = np.flatnonzero(is_near[positions])
        return chosen

    def _scores(self, ids: Ids, positions: Ints, choices: list[_Choices]) -> Doubles:
        _, tokens, costs = zip(*choices, strict=True)
        scores: Doubles = -np.array(costs)  # [positions, choices]
        filled = np.nonzero(scores > -np.inf)
        scores[filled] += self._log_probs_around(
            ids, positions[filled[0]], np.array(tokens)[filled]
        )
        return scores

    def _log_probs_around(self, ids: Ids, positions: Array, tokens: Array) -> Doubles:
        """Sum the log-probabilities of each token, at its position, and of the next few."""
        offsets = np.arange(-_CONTEXT, _CONTEXT + 2)
        around = positions[:, None] + offsets
        windows = np.where(around >= 0, ids.take(around, mode="clip"), END)
        windows[:, _CONTEXT], windows[:, -1] = tokens, END
        log_probs = self._model.score_sentences(windows.ravel()).reshape(windows.shape)
        ends_before = np.cumsum(windows[:, _CONTEXT - 1 : -2] == END, axis=1, dtype=np.int8)
        is_counted = ends_before == ends_before[:, :1]  # Ignore tokens of the next line.
        floored = np.maximum(log_probs[:, _CONTEXT:-1], _LEAST_LOG_PROB)
        sums: Doubles = floored.sum(1, where=is_counted)
        return sums


@takes(CorrectOptions)
def correct(
    model: ModelOrPath, lines: Iterable[str], **options: Unpack[CorrectKeywords]
) -> list[str]:
    """Correct the spelling of each line. `CorrectOptions` lists the options."""
    corrector = Corrector(model, **options)
    corrected = corrector.correct(lines)
    corrector.warn_if_mostly_unknown()
    return corrected


def with_changes(line: str, changes: list[Change]) -> str:
    kept = zip([0, *(change.stop for change in changes)], [*changes, None], strict=True)
    return "".join(
        line[done : change.start] + change.meant if change else line[done:] for done, change in kept
    )


def _as_list(lines: Iterable[str]) -> list[str]:
    listed = [] if isinstance(lines, str) else list(lines)
    if isinstance(lines, str) or not all(isinstance(line, str) for line in listed):
        raise NextwordError("Expected a list of strings. Put a single line in a list: [text].")
    return listed


def _prose_words(line: str) -> Iterator[re.Match[str]]:
    for chunk in _CHUNK.finditer(line):
        if not _NOT_PROSE.search(chunk[0]) and unicodedata.is_normalized("NFC", chunk[0]):
            for word in WORD.finditer(line, *chunk.span()):
                if len(word[0]) <= _LONGEST_WORD and word[0].lower() != word[0].upper():
                    yield word


def _cased_like(written: str, word: str) -> str:
    word = word.replace("'", "’") if "’" in written else word
    if len(written) > 1 and written.isupper():
        return word.upper()
    return word.capitalize() if written[0].isupper() else word
