"""How labels spell a model's tokens: the letters of each label, and a table of words' prefixes."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Array, Floats, Ids, Ints, offsets_of
from nextword.core.errors import NextwordError
from nextword.jit.hashing import mix
from nextword.jit.intrinsics import signed
from nextword.jit.kernels import helper, kernel
from nextword.lm.pieces import JOINERS, is_in_word
from nextword.ngram.model import NgramModel
from nextword.ngram.trie.columns import ABSENT
from nextword.tasks.decode.labels import Alphabet
from nextword.text.scripts import HAN
from nextword.text.tokenizers.subword import SPACE_MARK, SubwordTokenizer
from nextword.text.tokenizers.words import WordTokenizer
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import END, UNKNOWN

SPACE, JOINS_WORD, STANDS_ALONE, IS_IN_PIECE = range(4)
"""The roles of a letter. One that stands alone is a token, as a Chinese character is."""
NEW_WORD_LOG_PROB = -12.0
"""A hotword that the model lacks counts as a rare word."""

_PREFIX = np.dtype([("key", np.int64), ("best", np.float32), ("word", np.int32)])
_HAN = re.compile(f"[{HAN}]")
_LEAST_SPELLED, _SAMPLED_BYTES = 0.05, 20_000
_LEAST_LOG_PROB = -300.0


class SpellingTree(NamedTuple):
    letters: Ids
    roles: Ids
    bounds: Ints
    """Where each label's letters start. The last label is an extra blank."""
    pieces: Ids
    """If the model's tokens are the labels themselves, each label's id. Otherwise `ABSENT`."""
    prefixes: Array
    """A hash table. It has each prefix's best log-probability as a word, and its own id if any."""
    variants: Ids
    """For each word, the next one that differs from it only in case, or `ABSENT`."""
    space: int
    """The id of the space, for a model of characters. Otherwise `ABSENT`."""
    unknown_log_prob: float
    most_lookups: int
    """No label makes the search ask the model more often than this."""


def case_folding(alphabet: Alphabet, model: NgramModel) -> Callable[[str], str]:
    """Case counts only if both the labels and the model have it."""
    words = (
        model.vocabulary.tokens.data[:_SAMPLED_BYTES].decode(errors="ignore").partition("</s>")[2]
    )
    has_case = _has_both_cases("".join(alphabet.texts)) and _has_both_cases(words)
    return str if has_case and not model.tokenizer.lowercase else str.casefold


def lexicon_of(alphabet: Alphabet, model: NgramModel, new_words: list[str]) -> SpellingTree:
    vocabulary, tokenizer, fold = model.vocabulary, model.tokenizer, case_folding(alphabet, model)
    words = vocabulary.tokens.data.decode()
    texts, pieces = [*map(fold, alphabet.texts), ""], _piece_ids(alphabet, model)
    letters = "".join(texts)
    roles = [_role_of(letter, model, pieces[0] != ABSENT) for letter in letters]

    unigrams = model.next_probabilities(model.empty_state())
    with np.errstate(divide="ignore"):
        log_probs = np.log(unigrams).clip(_LEAST_LOG_PROB)
    spelled = codes_of(fold("".join([words, *(word + "\0" for word in new_words)])))
    joins = np.zeros(max(spelled.max(), codes_of(letters).max()) + 1, np.int8)
    joins[codes_of(letters)] = roles
    is_usable = np.zeros(len(vocabulary) + len(new_words), bool)
    size = _find_usable(spelled, joins, is_usable)
    is_usable[: END + 1] = False
    if pieces[0] == ABSENT:
        _check_overlap(alphabet, model, unigrams, is_usable[: len(vocabulary)])
    prefixes = np.zeros(1 << (size + size // 4).bit_length(), _PREFIX)
    variants = np.full(len(vocabulary), ABSENT, np.int32)
    _add_words(spelled, is_usable, log_probs, prefixes, variants)
    has_spaces = tokenizer.is_character_level and " " in vocabulary
    return SpellingTree(
        letters=codes_of(letters),
        roles=np.array(roles, np.int32),
        bounds=offsets_of(np.array(list(map(len, texts)))),
        pieces=pieces,
        prefixes=prefixes,
        variants=variants,
        space=int(vocabulary.encode(Tokens.of(" "))[0]) if has_spaces else ABSENT,
        unknown_log_prob=float(log_probs[UNKNOWN]),
        most_lookups=(2 * max(map(len, texts)) + 1) * (_longest_chain(variants) + 1),
    )


def codes_of(text: str) -> Ids:
    return np.frombuffer(text.encode("utf-32-le", "replace"), np.int32)


def _longest_chain(variants: Ids) -> int:
    length, words = 1, variants
    while len(words := words[words != ABSENT]):
        length, words = length + 1, variants[words]
    return length


def _has_both_cases(text: str) -> bool:
    """A few exceptions do not count, such as N or UNK in a lower-case vocabulary."""
    counts = sum(map(str.islower, text)), sum(map(str.isupper, text))
    return 100 * min(counts) > max(counts)


def _role_of(letter: str, model: NgramModel, has_pieces: bool) -> int:
    if letter.isspace():
        return SPACE
    if has_pieces:
        return IS_IN_PIECE
    is_cut_off = (
        isinstance(model.tokenizer, WordTokenizer)
        and not is_in_word(letter)
        and letter not in JOINERS
    )
    is_token = model.tokenizer.is_character_level or is_cut_off or _HAN.match(letter)
    return STANDS_ALONE if is_token else JOINS_WORD


def _piece_ids(alphabet: Alphabet, model: NgramModel) -> Ids:
    """A model was trained on the recogniser's own pieces if it knows most that mark a word."""
    names = [*alphabet.names, "<unk>"]
    is_marked = np.array([name.startswith((SPACE_MARK, "##")) for name in names])
    for cased in (str, str.lower, str.upper) if alphabet.has_pieces else ():
        ids = model.vocabulary.encode(Tokens.of(cased(name) or "<unk>" for name in names))
        if (ids[is_marked] != UNKNOWN).mean() > 0.8 - 0.6 * (not model.tokenizer.splits_words):
            return ids
    if isinstance(model.tokenizer, SubwordTokenizer):
        raise NextwordError(
            "This model's pieces are not the recogniser's labels. Train one of words, or of "
            "characters, or with the recogniser's own --tokenizer FILE.model."
        )
    return np.full(len(names), ABSENT, np.int32)


def _check_overlap(
    alphabet: Alphabet, model: NgramModel, unigrams: Floats, is_usable: Array
) -> None:
    words, is_chinese = (
        unigrams[END + 1 :],
        2 * len(_HAN.findall(text := "".join(alphabet.texts))) > len(text),
    )
    if is_chinese and 2 * len(re.findall(f"[{HAN}]{{2}}[^\0]*", "\0".join(model.vocabulary))) > len(
        words
    ):
        raise NextwordError(
            "The labels are Chinese characters, but the model's tokens are longer words. "
            "Train it with --tokenizer chars."
        )
    if words[is_usable[END + 1 :]].sum() < _LEAST_SPELLED * words.sum():
        commonest = (model.vocabulary[word] for word in END + 1 + np.argsort(-words)[:5])
        raise NextwordError(
            f"The labels, such as {' '.join(text.replace(' ', '')[:8])}, can spell almost none of "
            f"the model's words, such as {' '.join(commonest)}. Use a model of the recogniser's "
            "language and script."
        )


@helper
def spelled_with(spelling: int, letter: int) -> int:
    """The hash of a prefix with one more letter. That of no letters is zero."""
    return mix(spelling ^ signed(letter) ^ (1 << 40))


@helper
def find_prefix(prefixes: Array, spelling: int) -> int:
    """The slot that has the prefix, or the free one where it belongs."""
    slot = spelling & (len(prefixes) - 1)
    while prefixes[slot]["key"] != spelling and prefixes[slot]["key"]:
        slot = (slot + 1) & (len(prefixes) - 1)
    return slot


@kernel
def _find_usable(spelled: Ids, roles: Array, is_usable: Array) -> int:
    """Mark the words that the labels can spell, and return how many letters they have."""
    word = start = total = joined = 0
    for at in range(len(spelled)):
        if spelled[at]:
            joined += roles[spelled[at]] == JOINS_WORD
            continue
        is_alone = at == start + 1 and roles[spelled[start]] == STANDS_ALONE
        is_usable[word] = is_alone or joined == at - start
        total += (at - start) * is_usable[word]
        word, start, joined = word + 1, at + 1, 0
    return total


@kernel
def _add_words(
    spelled: Ids, is_usable: Array, log_probs: Floats, prefixes: Array, variants: Ids
) -> None:
    """The words after the model's own are hotwords. Those that it lacks get the id of `<unk>`."""
    word = spelling = 0
    for at in range(len(spelled)):
        if not spelled[at]:
            word, spelling = word + 1, 0
        elif is_usable[word]:
            spelling = spelled_with(spelling, spelled[at])
            entry, is_own = prefixes[find_prefix(prefixes, spelling)], word < len(log_probs)
            if not entry["key"]:
                entry["key"], entry["best"], entry["word"] = spelling, -np.inf, ABSENT
            entry["best"] = max(entry["best"], log_probs[word] if is_own else NEW_WORD_LOG_PROB)
            if not spelled[at + 1] and is_own:
                variants[word], entry["word"] = entry["word"], word
            elif not spelled[at + 1]:
                entry["word"] = max(entry["word"], UNKNOWN)
