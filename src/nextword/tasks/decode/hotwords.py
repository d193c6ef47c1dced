"""Hotwords, as an automaton that finds them all in one pass (Aho and Corasick 1975).

A hypothesis gets a hotword's bonus letter by letter, so that it stays in the beam until the word is
whole. If the word then turns out to be another, it gives the bonus back.
"""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Doubles, Ids, Ints, offsets_of
from nextword.core.errors import NextwordError, excerpt
from nextword.core.progress import log
from nextword.core.unicode import normalize
from nextword.jit.intrinsics import choose, signed
from nextword.jit.kernels import helper
from nextword.records.decoding import read_text
from nextword.tasks.error_rate import counted_words
from nextword.text.tokenizers.segmenting import is_unspaced


class Automaton(NamedTuple):
    """States are numbered breadth first, so a state's children are adjacent and sorted."""

    first_children: Ints
    letters: Ids
    """The letter that leads to each state."""
    fallbacks: Ints
    earned: Doubles
    """The words of all the hotwords that end at each state."""
    advanced: Doubles
    """The words, or their fractions, of the unfinished hotword that is furthest on."""


def read_hotwords(
    given: os.PathLike[str] | str | Iterable[str] | None, letters: str, fold: Callable[[str], str]
) -> list[str]:
    """Return the distinct phrases that these letters can spell, with their case folded."""
    if isinstance(given, str | os.PathLike):
        if not Path(given).exists():
            raise NextwordError(
                f"There is no file {given} of hotwords. In Python, you can give a list."
            )
        given = "".join(read_text(Path(given), "utf-8")).split("\n")
    phrases = [] if given is None else list(given)
    if not all(isinstance(each, str) for each in phrases):
        raise NextwordError("Each hotword must be a string.")
    known = set(fold(letters)) | {" "}
    tidy = {_respelled(fold(normalize("NFC", each)), known) for each in phrases} - {""}
    if unusable := sorted(each for each in tidy if not known.issuperset(each)):
        log.warning(
            f"The labels cannot spell {len(unusable):,} of the hotwords, such as "
            f"{excerpt(unusable[0])}, so those are left out. Write them as they are spoken."
        )
    return sorted(tidy.difference(unusable))


def _respelled(phrase: str, known: set[str]) -> str:
    """Where the labels lack them, a hyphen becomes a space, and an accent or a dot is dropped."""

    def nearest(letter: str) -> str:
        plain = {"-": " ", "’": "'", ".": ""}.get(letter, normalize("NFD", letter)[0])
        return letter if letter in known else plain

    return " ".join("".join(map(nearest, phrase)).split())


def automaton_of(phrases: list[str]) -> Automaton:
    """A hotword must have a space on each side, unless it is in a script without spaces."""
    sizes = {
        " " * (not is_unspaced(each[0])) + each + " " * (not is_unspaced(each[-1])): len(
            counted_words(each)
        )
        for each in phrases
    }
    advanced = {"": 0.0}
    for pattern, size in sizes.items():
        skipped = pattern.startswith(" ")
        for stop in range(1, len(pattern) + 1):
            share = (stop - skipped) / (len(pattern) - skipped) * (stop < len(pattern))
            advanced[pattern[:stop]] = max(advanced.get(pattern[:stop], 0), size * share)
    prefixes = sorted(advanced, key=lambda prefix: (len(prefix), prefix))
    states = {prefix: state for state, prefix in enumerate(prefixes)}
    fallbacks, earned = [0], [0.0]
    for prefix in prefixes[1:]:
        suffixes = (prefix[start:] for start in range(1, len(prefix) + 1))
        fallbacks.append(states[next(filter(states.__contains__, suffixes))])
        earned.append(sizes.get(prefix, 0) + earned[fallbacks[-1]])
    parents = np.array([states[prefix[:-1]] for prefix in prefixes[1:]], np.int64)
    return Automaton(
        first_children=1 + offsets_of(np.bincount(parents, minlength=len(prefixes))),
        letters=np.array([0, *(ord(prefix[-1]) for prefix in prefixes[1:])], np.int32),
        fallbacks=np.array(fallbacks),
        earned=np.array(earned),
        advanced=np.array([advanced[prefix] for prefix in prefixes]),
    )


@helper
def next_state(automaton: Automaton, state: int, letter: int) -> int:
    while True:
        low, stop = automaton.first_children[state], automaton.first_children[state + 1]
        count = stop - low
        while count > 1:
            half = count >> 1
            low, count = (
                choose(automaton.letters[low + half] <= letter, low + half, low),
                count - half,
            )
        if count and automaton.letters[low] == letter:
            return signed(low)
        if not state:
            return 0
        state = automaton.fallbacks[state]
