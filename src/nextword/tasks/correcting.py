"""Spelling correction in context, by a noisy channel (Kernighan et al. 1990; Mays et al. 1991).

Each word competes with the known words near it in spelling. A rival's score is the model's
log-probability of the text around it, less the cost of the slip.
"""

import functools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from nextword.core.arrays import Array, Doubles, Ids
from nextword.core.errors import NextwordError
from nextword.core.parallel import slices
from nextword.lm.sampling import largest
from nextword.loading import ModelOrPath, language_model
from nextword.tasks.misspelling import slip_cost
from nextword.tasks.options import CorrectOptions
from nextword.text.vocabulary import END, UNKNOWN

_MOST_WORDS, _MOST_RIVALS, _LONGEST_WORD = 60_000, 12, 30
_CONTEXT = 4  # tokens on each side
_ROUNDS = 3  # since a change alters its neighbours' context
_WORDS_PER_SEARCH, _LINES_PER_BATCH, _SLOTS_PER_BATCH = 256, 500, 4096

# In nats. An unknown word may be right: it is taken for a rare one, which must also be spelled.
_RARE_WORD, _EACH_LETTER = 9.0, 2.0
_CHARGED_LETTERS = 6  # past that, a new word is mostly made of familiar parts
_TRUST_IN_KNOWN_WORDS, _TRUST_IN_NAMES = 2.5, 9.0
_LEAST_LOG_PROB = -50.0

_CHUNK = re.compile(r"\S+")
_LETTERS = r"[^\W\d_\u2e80-\U0010ffff]+"  # of alphabets, so not Chinese
_WORD = re.compile(f"{_LETTERS}(?:['’]{_LETTERS})*")
_NOT_PROSE = re.compile(r"[\d_@\\<>=]|://|\w\.[a-z]|^/|/.*/")  # an address, a path, a number, code
_SENTENCE_START = re.compile(r"[.!?:\"“]")


class Change(NamedTuple):
    start: int
    stop: int
    written: str
    meant: str


class _Rival(NamedTuple):
    word: str
    token: int
    cost: float


@dataclass
class _Slot:
    """A word of a line that may change."""

    line: int
    span: tuple[int, int]
    place: int
    """Among the batch's tokens."""
    is_name: bool
    rivals: list[_Rival] = field(default_factory=list)
    """The word as written comes first."""
    choice: int = 0


class Corrector:
    """Keeps what it has learned about each word, so reuse one for many texts."""

    def __init__(self, model: ModelOrPath, **options: Any) -> None:
        model = language_model(model)
        if model.tokenizer.splits_words:
            raise NextwordError(
                f"Correction needs a list of words, which a {model.tokenizer.name} model lacks. "
                "Train one with --tokenizer words."
            )
        self._model, self._options = model, CorrectOptions.from_keywords(options)
        # With nothing known before it, a word's probability says how common it is.
        _, state = model.advance(model.start_state(), np.array([UNKNOWN] * _CONTEXT))
        probabilities = model.next_probabilities(state)
        self._log_priors = np.log(np.maximum(probabilities, 1e-30))
        spellings = list(model.vocabulary)
        self._ids: dict[str, int] = {}  # of each word's commonest spelling, by its lower case
        for token in largest(probabilities, len(spellings)).tolist():
            if _WORD.fullmatch(spellings[token]):
                self._ids.setdefault(_folded(spellings[token]), token)
        self._common = list(self._ids)[:_MOST_WORDS]
        self._rivals: dict[str, list[_Rival]] = {}
        self._ids_between = functools.lru_cache(1 << 12)(self._known_ids)
        self._unknown = self._words = 0

    def correct(self, lines: Iterable[str]) -> list[str]:
        """Each line, mended. Case, punctuation and spacing stay as they are."""
        lines = _as_list(lines)
        return list(map(with_changes, lines, self.changes(lines)))

    def changes(self, lines: Iterable[str]) -> list[list[Change]]:
        lines = _as_list(lines)
        batches = (self._changes(lines[part]) for part in slices(len(lines), _LINES_PER_BATCH))
        return list(chain.from_iterable(batches))

    def warn_if_mostly_unknown(self) -> None:
        """Of all the words so far."""
        self._model.warn_if_mostly_unknown(self._unknown, self._words)

    def _changes(self, lines: list[str]) -> list[list[Change]]:
        ids, slots = self._read(lines)
        written = [lines[slot.line][slice(*slot.span)] for slot in slots]
        self._find_rivals(set(map(_folded, written)))
        for slot, word in zip(slots, written, strict=True):
            self._enter_rivals(slot, word, ids)
        waiting = [slot for slot in slots if len(slot.rivals) > 1]
        for _ in range(_ROUNDS):
            changed = np.zeros(len(ids))
            for part in slices(len(waiting), _SLOTS_PER_BATCH):
                self._choose(waiting[part], ids, changed)
            is_near = np.convolve(changed, np.ones(2 * _CONTEXT + 1))[_CONTEXT:]
            waiting = [slot for slot in slots if is_near[slot.place] and len(slot.rivals) > 1]
        changes: list[list[Change]] = [[] for _ in lines]
        for slot, word in zip(slots, written, strict=True):
            if slot.choice:
                meant = _cased_like(word, slot.rivals[slot.choice].word)
                changes[slot.line].append(Change(*slot.span, word, meant))
        return changes

    def _read(self, lines: list[str]) -> tuple[Ids, list[_Slot]]:
        """The ids of the lines, each closed by `END`, with a place kept for each slot's word."""
        ids: list[int] = []
        slots = []
        for index, line in enumerate(lines):
            done = 0
            for word in _prose_words(line):
                before = line[done : word.start()]
                is_name = word[0][0].isupper() and done > 0 and not _SENTENCE_START.search(before)
                ids += [*self._ids_between(before), UNKNOWN]
                slots.append(_Slot(index, word.span(), len(ids) - 1, is_name))
                done = word.end()
            ids += [*self._ids_between(line[done:]), END]
        return np.array(ids, np.int32), slots

    def _known_ids(self, text: str) -> list[int]:
        """Punctuation that the model never saw would only blind it to the words around."""
        return [token for token in self._model.ids_of(text).tolist() if token > END]

    def _find_rivals(self, words: set[str]) -> None:
        new = sorted(words - self._rivals.keys())
        for part in slices(len(new), _WORDS_PER_SEARCH):
            distances = process.cdist(
                new[part],
                self._common,
                scorer=OSA.distance,
                score_cutoff=3,
                dtype=np.uint8,
                workers=-1,
            )
            for word, row in zip(new[part], distances, strict=True):
                near = np.flatnonzero((row > 0) & (row <= _reach(word, word in self._ids)))
                near = near[np.argsort(row[near], kind="stable")[: 5 * _MOST_RIVALS]]
                rivals = [
                    _Rival(other, self._ids[other], slip_cost(word, other))
                    for other in map(self._common.__getitem__, near)
                ]
                rivals.sort(key=lambda rival: rival.cost - self._log_priors[rival.token])
                self._rivals[word] = rivals[:_MOST_RIVALS]

    def _enter_rivals(self, slot: _Slot, word: str, ids: Ids) -> None:
        folded = _folded(word)
        owner = self._ids.get(folded.removesuffix("'s"), UNKNOWN)  # it stands in for a possessive
        token = ids[slot.place] = self._ids.get(folded, owner)
        self._words, self._unknown = self._words + 1, self._unknown + (token == UNKNOWN)
        is_marked = folded not in self._ids and "'" in folded  # doesn't must not become does
        if is_marked or not (word[1:].islower() or word.isupper() or len(word) == 1):  # iPhone
            return
        if token == UNKNOWN:
            cost = (
                self._log_priors[UNKNOWN]
                + _RARE_WORD
                + _EACH_LETTER * min(len(word), _CHARGED_LETTERS)
            )
        elif self._options.real_words:
            cost = -_TRUST_IN_KNOWN_WORDS
        else:
            return
        is_name = slot.is_name or (len(word) > 1 and word.isupper())
        cost -= self._options.caution + _TRUST_IN_NAMES * is_name
        slot.rivals = [_Rival(folded, token, cost), *self._rivals[folded]]

    def _choose(self, slots: list[_Slot], ids: Ids, changed: Doubles) -> None:
        """Let each slot take its best rival, given the rest, and mark the tokens that changed."""
        sizes = np.array([len(slot.rivals) for slot in slots])
        rivals = [rival for slot in slots for rival in slot.rivals]
        places = np.repeat([slot.place for slot in slots], sizes)
        log_probs = self._log_probs_around(ids, places, np.array([rival.token for rival in rivals]))
        scores = np.split(log_probs - [rival.cost for rival in rivals], np.cumsum(sizes)[:-1])
        gains = [
            float(own.max() - own[slot.choice]) for slot, own in zip(slots, scores, strict=True)
        ]
        for at in np.argsort(gains)[::-1]:  # of two neighbours, one may do for both
            slot = slots[at]
            if gains[at] > 0 and not changed[max(slot.place - 1, 0) : slot.place + 2].any():
                slot.choice, changed[slot.place] = int(scores[at].argmax()), 1
                ids[slot.place] = slot.rivals[slot.choice].token

    def _log_probs_around(self, ids: Ids, places: Array, tokens: Array) -> Doubles:
        """For each token in its place: the log-probability of it and of the next few."""
        offsets = np.arange(-_CONTEXT, _CONTEXT + 2)
        around = places[:, None] + offsets
        windows = np.where(around >= 0, ids.take(around, mode="clip"), END)
        windows[:, _CONTEXT], windows[:, -1] = tokens, END
        log_probs = self._model.score_sentences(windows.ravel()).reshape(windows.shape)
        ends_before = np.cumsum(windows[:, _CONTEXT - 1 : -2] == END, axis=1, dtype=np.int8)
        is_counted = ends_before == ends_before[:, :1]  # the next line says nothing
        sums: Doubles = np.maximum(log_probs[:, _CONTEXT:-1], _LEAST_LOG_PROB).sum(
            1, where=is_counted
        )
        return sums


def correct(model: ModelOrPath, lines: Iterable[str], **options: Any) -> list[str]:
    """Each line with its spelling mended. `CorrectOptions` lists the options."""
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
            words = _WORD.finditer(line, *chunk.span())
            yield from (
                w for w in words if len(w[0]) <= _LONGEST_WORD and w[0].lower() != w[0].upper()
            )


def _reach(word: str, is_known: bool) -> int:
    """The most edits between a word and its rivals."""
    if is_known:
        return 1 if len(word) < 5 else 2
    return 2 if len(word) < 7 else 3


def _folded(word: str) -> str:
    return word.lower().replace("’", "'")


def _cased_like(written: str, word: str) -> str:
    word = word.replace("'", "’") if "’" in written else word
    if len(written) > 1 and written.isupper():
        return word.upper()
    return word.capitalize() if written[0].isupper() else word
