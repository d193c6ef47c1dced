"""Suggestions while typing, and the edit that accepting each one makes."""

from pydantic import BaseModel

from nextword.lm import completion
from nextword.lm.generation import continuation
from nextword.lm.model import LanguageModel
from nextword.text.tokenizers.chinese import is_wide
from nextword.text.vocabulary import END, SPECIAL_TOKENS


class Suggestion(BaseModel):
    token: str
    probability: float
    insert: str
    """The text to append."""
    delete: int = 0
    """The number of trailing spaces to delete first, as before a comma."""


def suggestions(model: LanguageModel, text: str, top: int) -> list[Suggestion]:
    """Complete a partly typed word, or suggest next tokens. Chinese is typed in whole words."""
    tokenizer, last = model.tokenizer, text[-1:]
    is_begun = (last.isalnum() or (last in "'’-" and text[-2:-1].isalnum())) and not is_wide(last)
    wants_words = tokenizer.splits_words and not last.strip()
    if (is_begun or wants_words) and (words := completion.complete(model, text, top)):
        typed = tokenizer.normalise(text[-max(len(word) for word, _ in words) - 8 :])
        return [
            Suggestion(token=word, probability=probability, insert=_untyped(word, typed) + " ")
            for word, probability in words
        ]
    return [_next(model, text, *guess) for guess in model.guesses(model.state_after(text), top)]


def _untyped(word: str, typed: str) -> str:
    return next(word[size:] for size in range(len(word), -1, -1) if typed.endswith(word[:size]))


def _next(model: LanguageModel, text: str, token: str, probability: float) -> Suggestion:
    bare = text if model.tokenizer.is_character_level else text.rstrip(" ")
    added, spaces = "\n", len(text) - len(bare)
    if token != SPECIAL_TOKENS[END]:
        # Add the space before the next word, if any, so that the next suggestions are for it.
        piece, following = continuation(model.tokenizer, bare, [token, "a"])
        added = piece + following[:-1]
    if spaces and added.startswith(" "):
        added, spaces = added[1:], 0
    return Suggestion(token=token, probability=probability, insert=added, delete=spaces)
