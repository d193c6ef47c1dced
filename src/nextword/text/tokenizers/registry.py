"""Building a tokenizer from its name, or from its record in a model file."""

from dataclasses import replace
from itertools import islice
from typing import Any, cast

from nextword.core.errors import NextwordError
from nextword.records.options import Unit
from nextword.storage import files
from nextword.storage.modelfile import StoredModel
from nextword.storage.settings import from_settings
from nextword.text.options import TokenizerOptions
from nextword.text.tokenizers.base import CharacterTokenizer, Tokenizer
from nextword.text.tokenizers.spacing.rules import Spacing
from nextword.text.tokenizers.subword import SentencePieceTokenizer, SubwordTokenizer
from nextword.text.tokenizers.words import WordTokenizer

TOKENIZERS: dict[str, type[Tokenizer]] = {
    kind.name: kind
    for kind in (
        WordTokenizer,
        Tokenizer,
        CharacterTokenizer,
        SubwordTokenizer,
        SentencePieceTokenizer,
    )
}
_LARGEST_PIECES_FILE = 1 << 28


def make_tokenizer(name: str, **settings: Any) -> Tokenizer:
    """Build a tokenizer. If the version of its rules makes no difference, it gets the newest."""
    tokenizer = from_settings(TOKENIZERS[name], settings)
    return tokenizer if tokenizer.depends_on_rules else replace(tokenizer, rules=Tokenizer.rules)


def chosen_tokenizer(options: TokenizerOptions, default: str, unit: Unit = "line") -> Tokenizer:
    """The tokenizer that the options ask for. A `subword` one has no pieces yet."""
    choice, rules = options.tokenizer or default, options.tokenizer_rules or Tokenizer.rules
    settings: dict[str, Any] = {"lowercase": options.lowercase, "unit": unit, "rules": rules}
    if isinstance(choice, str):
        return make_tokenizer(choice, **settings)
    if options.normalize and unit == "line":
        settings["unit"] = "document"
    tokenizer = make_tokenizer(SentencePieceTokenizer.name, normalize=options.normalize, **settings)
    content = b"".join(islice(files.read_chunks(choice), _LARGEST_PIECES_FILE // files.BLOCK_BYTES))
    try:
        return cast(SentencePieceTokenizer, tokenizer).with_pieces(content)
    except ValueError:
        raise NextwordError(
            f"--tokenizer {choice} is not a SentencePiece model. Name the .model file that "
            "spm_train wrote, and not its .vocab file."
        ) from None


def stored_tokenizer(stored: StoredModel) -> Tokenizer:
    settings = {"rules": 1, **stored.settings["text"]}  # Formats 1 and 2 do not name their rules.
    tokenizer = make_tokenizer(settings.pop("tokenizer"), **settings)
    if "phrases" in stored.arrays:
        tokenizer = replace(tokenizer, phrases=stored.arrays["phrases"].tobytes())
    if isinstance(tokenizer, SubwordTokenizer):
        return tokenizer.with_pieces(stored.arrays["subword_model"].tobytes())
    if isinstance(tokenizer, WordTokenizer):
        return replace(tokenizer, spacing=Spacing.from_arrays(stored.arrays))
    return tokenizer


def tokenizer_for_import(options: TokenizerOptions) -> Tokenizer:
    """The tokenizer for a file whose format cannot store one."""
    if options.tokenizer == SubwordTokenizer.name:
        raise NextwordError(
            "Only a .nw file can hold a subword tokenizer. Use that file; or name a SentencePiece "
            ".model file; or give text that is cut into pieces, with --tokenizer whitespace."
        )
    return chosen_tokenizer(options, Tokenizer.name)


def import_advice(tokenizer: Tokenizer) -> str:
    """Advice for a user who has saved a model in a format that cannot store its tokenizer."""
    if type(tokenizer) is SubwordTokenizer:
        return "It cannot hold the subword tokenizer: keep a .nw file too, to use it on raw text."
    flags = " --lowercase" * tokenizer.lowercase + " --tokenizer-rules 1" * (tokenizer.rules == 1)
    if isinstance(tokenizer, SentencePieceTokenizer):
        flags += f" --normalize {tokenizer.normalize}" * bool(tokenizer.normalize)
        return f"Read it back with --tokenizer FILE.model{flags}"
    return f"Read it back with --tokenizer {tokenizer.name}{flags}"
