"""Suggestions while typing, and the edit that accepting each one makes."""

from pydantic import BaseModel

from nextword.lm import completion
from nextword.lm.model import LanguageModel
from nextword.lm.pieces import is_in_word, trailing_word
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokenizers.segmenting import is_unspaced
from nextword.text.vocabulary import END, SPECIAL_TOKENS


class Suggestion(BaseModel):
    token: str
    probability: float
    insert: str
    """The text to append."""
    delete: int = 0
    """The number of trailing spaces to delete first, as before a comma."""


def suggestions(model: LanguageModel, text: str, top: int) -> list[Suggestion]:
    """Complete a partly typed word, or suggest next tokens."""
    tokenizer = model.tokenizer
    wants_words = tokenizer.splits_words and not text[-1:].strip()
    if (wants_words or _is_begun(model, text)) and (words := completion.complete(model, text, top)):
        return [_completed(tokenizer, text, *each) for each in words]
    guesses = model.guesses(model.state_after(text), top)
    bare = text if tokenizer.is_character_level else text.rstrip(" ")
    pieces = tokenizer.render_choices([token for token, _ in guesses], after=bare)
    return [
        _next(tokenizer, bare, len(text) - len(bare), piece, *guess)
        for piece, guess in zip(pieces, guesses, strict=True)
    ]


def _is_begun(model: LanguageModel, text: str) -> bool:
    """In a script without spaces, nothing marks a word's end, so a known word counts as whole."""
    if not (word := trailing_word(text[-100:])):
        return False
    if not is_unspaced(word[-1]):
        return True
    last = model.tokenizer.tokenize(text.rpartition("\n")[2])[-1]
    return not model.tokenizer.splits_words and last not in model.vocabulary


def _completed(tokenizer: Tokenizer, text: str, word: str, probability: float) -> Suggestion:
    typed = completion.normalise_start(tokenizer, text[-len(word) - 8 :])
    size = next(size for size in range(len(word), -1, -1) if typed.endswith(word[:size]))
    if tokenizer.splits_words:
        gap = "" if is_unspaced(word[-1]) else " "
        return Suggestion(token=word, probability=probability, insert=word[size:] + gap)
    (piece,) = tokenizer.render_choices([word], after=text[: len(text) - size])
    added = piece[-len(word) :][size:]
    added += _gap_after(tokenizer, text + added)
    return Suggestion(token=word, probability=probability, insert=added)


def _next(
    tokenizer: Tokenizer, text: str, spaces: int, piece: str, token: str, probability: float
) -> Suggestion:
    """`text` has lost its trailing `spaces`, and `piece` is what the token adds to it."""
    added = "\n" if token == SPECIAL_TOKENS[END] else piece + _gap_after(tokenizer, text + piece)
    if spaces and added.startswith(" "):
        added, spaces = added[1:], 0
    return Suggestion(token=token, probability=probability, insert=added, delete=spaces)


def _gap_after(tokenizer: Tokenizer, text: str) -> str:
    """The gap before a next word in the same script. With it, the next suggestions are words."""
    letter = next((each for each in reversed(text) if is_in_word(each) and not each.isdigit()), "a")
    return tokenizer.render_choices([letter if is_unspaced(letter) else "a"], after=text)[0][:-1]
