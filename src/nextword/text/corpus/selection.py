"""Choosing which tokens of a corpus form its vocabulary."""

import os
import re
from pathlib import Path

import numpy as np

from nextword.core.arrays import Ints
from nextword.core.errors import NextwordError
from nextword.records.decoding import read_text
from nextword.text.options import CorpusOptions
from nextword.text.tokenizers.base import CharacterTokenizer, Tokenizer
from nextword.text.tokenizers.subword import SubwordTokenizer
from nextword.text.vocabulary import END, SPECIAL_TOKENS

_SPECIALS = len(SPECIAL_TOKENS)
_WORD_AND_NUMBER = re.compile(r"\s*(?:\S+[ \t]+\d+[ \t]*\n\s*)++", re.ASCII)
_EPSILONS = {"<eps>", "<epsilon>"}
_DISAMBIGUATION_SYMBOL = re.compile(r"#\d+|#nonterm[_:].+")


def word_list(options: CorpusOptions, tokenizer: Tokenizer) -> list[str] | None:
    """The words of --vocab. A file may give each a number, as Kaldi's and count lists do."""
    if options.vocab is None:
        if isinstance(tokenizer, SubwordTokenizer) and tokenizer.model:
            return tokenizer.pieces
        return None
    if isinstance(options.vocab, str | os.PathLike):
        words = _words_in("".join(read_text(Path(options.vocab), options.encoding)))
    else:
        words = list(filter(None, map(str, options.vocab)))
    if isinstance(tokenizer, CharacterTokenizer):
        words.append(" ")
    return tokenizer.normalise("\n".join(words)).split("\n") if words else []


def _words_in(text: str) -> list[str]:
    """The words of a list. Kaldi's also holds symbols for its transducers, which are no words."""
    if _WORD_AND_NUMBER.fullmatch(text):
        fields = re.findall(r"\S+", text, re.ASCII)
        words, numbers = fields[::2], fields[1::2]
        is_symbol_table = "#0" in words and len(set(numbers)) == len(numbers)
    else:
        words, is_symbol_table = Tokenizer().tokenize(text), False
    if is_symbol_table or not _EPSILONS.isdisjoint(words):
        return [w for w in words if w not in _EPSILONS and not _DISAMBIGUATION_SYMBOL.fullmatch(w)]
    return words


def chosen_words(counts: Ints, fixed: int, list_end: int | None, options: CorpusOptions) -> Ints:
    """The ids to keep: the first `fixed`, then words by frequency. Listed words need not occur."""
    candidates = counts[fixed:list_end]
    ranked = np.argsort(-candidates, kind="stable")
    if options.min_count and options.min_count > 1:
        ranked = ranked[candidates[ranked] >= options.min_count]
    chosen = np.concatenate([np.arange(fixed), fixed + ranked[: options.max_vocab]])
    if counts[chosen[_SPECIALS:]].any() or not counts[_SPECIALS:].any():
        return chosen
    if not candidates.any():
        raise NextwordError("No word in --vocab occurs in the corpus. Check the list and its case.")
    raise NextwordError(
        f"No word reaches --min-count {options.min_count}: the corpus has "
        f"{counts.sum() - counts[END]:,} tokens and {len(candidates):,} distinct words, "
        f"and the highest count is {candidates.max()}. Lower --min-count, or give more text."
    )
