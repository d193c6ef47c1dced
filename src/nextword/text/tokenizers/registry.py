"""Building a tokenizer from its name, or from its record in a model file."""

from nextword.core.errors import NextwordError
from nextword.storage.modelfile import StoredModel
from nextword.storage.settings import from_settings
from nextword.text.options import TokenizerOptions
from nextword.text.tokenizers.base import CharacterTokenizer, Tokenizer
from nextword.text.tokenizers.subword import SubwordTokenizer
from nextword.text.tokenizers.words import WordTokenizer

TOKENIZERS: dict[str, type[Tokenizer]] = {
    kind.name: kind for kind in (WordTokenizer, Tokenizer, CharacterTokenizer, SubwordTokenizer)
}


def stored_tokenizer(stored: StoredModel) -> Tokenizer:
    settings = dict(stored.settings["text"])
    tokenizer = from_settings(TOKENIZERS[settings.pop("tokenizer")], settings)
    if isinstance(tokenizer, SubwordTokenizer):
        return tokenizer.with_pieces(stored.arrays["subword_model"].tobytes())
    return tokenizer


def tokenizer_for_import(options: TokenizerOptions) -> Tokenizer:
    """The tokenizer for a file whose format cannot store one."""
    if options.tokenizer == SubwordTokenizer.name:
        raise NextwordError(
            "Only a .nw file can hold a subword tokenizer. Use that file, or give text that is "
            "already cut into pieces, with --tokenizer whitespace."
        )
    return TOKENIZERS[options.tokenizer or Tokenizer.name](options.lowercase)


def import_advice(tokenizer: Tokenizer) -> str:
    """Advice for a user who has saved a model in a format that cannot store its tokenizer."""
    if isinstance(tokenizer, SubwordTokenizer):
        return "It cannot hold the subword tokenizer: keep a .nw file too, to use it on raw text."
    return f"Read it back with --tokenizer {tokenizer.name}{' --lowercase' * tokenizer.lowercase}"
