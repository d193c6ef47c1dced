"""Building a tokenizer from its name, or from its record in a model file."""

from dataclasses import replace
from typing import Any

from nextword.core.errors import NextwordError
from nextword.storage.modelfile import StoredModel
from nextword.storage.settings import from_settings
from nextword.text.options import TokenizerOptions
from nextword.text.tokenizers.base import CharacterTokenizer, Tokenizer
from nextword.text.tokenizers.spacing.rules import Spacing
from nextword.text.tokenizers.subword import SubwordTokenizer
from nextword.text.tokenizers.words import WordTokenizer

TOKENIZERS: dict[str, type[Tokenizer]] = {
    kind.name: kind for kind in (WordTokenizer, Tokenizer, CharacterTokenizer, SubwordTokenizer)
}


def make_tokenizer(name: str, **settings: Any) -> Tokenizer:
    """Build a tokenizer. If the version of its rules makes no difference, it gets the newest."""
    tokenizer = from_settings(TOKENIZERS[name], settings)
    return tokenizer if tokenizer.depends_on_rules else replace(tokenizer, rules=Tokenizer.rules)


def stored_tokenizer(stored: StoredModel) -> Tokenizer:
    settings = {"rules": 1, **stored.settings["text"]}  # Formats 1 and 2 do not name their rules.
    tokenizer = make_tokenizer(settings.pop("tokenizer"), **settings)
    if isinstance(tokenizer, SubwordTokenizer):
        return tokenizer.with_pieces(stored.arrays["subword_model"].tobytes())
    if isinstance(tokenizer, WordTokenizer):
        return replace(tokenizer, spacing=Spacing.from_arrays(stored.arrays))
    return tokenizer


def tokenizer_for_import(options: TokenizerOptions) -> Tokenizer:
    """The tokenizer for a file whose format cannot store one."""
    if options.tokenizer == SubwordTokenizer.name:
        raise NextwordError(
            "Only a .nw file can hold a subword tokenizer. Use that file, or give text that is "
            "already cut into pieces, with --tokenizer whitespace."
        )
    name, rules = options.tokenizer or Tokenizer.name, options.tokenizer_rules or Tokenizer.rules
    return make_tokenizer(name, lowercase=options.lowercase, rules=rules)


def import_advice(tokenizer: Tokenizer) -> str:
    """Advice for a user who has saved a model in a format that cannot store its tokenizer."""
    if isinstance(tokenizer, SubwordTokenizer):
        return "It cannot hold the subword tokenizer: keep a .nw file too, to use it on raw text."
    flags = " --lowercase" * tokenizer.lowercase + " --tokenizer-rules 1" * (tokenizer.rules == 1)
    return f"Read it back with --tokenizer {tokenizer.name}{flags}"
