"""White space in an ARPA file: what separates its fields, and how such a character is named."""

from nextword.text.tokenizers import splitting
from nextword.text.tokenizers.base import CharacterTokenizer, Tokenizer
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import Vocabulary

_NAMES = {" ": "<space>", "\t": "<tab>", "\v": "<vertical-tab>", "\f": "<form-feed>"}
_SEPARATORS_TO_NULS = bytes.maketrans(b" \t\r", bytes(3))


def split_fields(lines: bytes) -> Tokens:
    """Split as KenLM does: a vertical tab or a form feed is part of a word. Blank lines stay."""
    if b"\v" in lines or b"\f" in lines:
        fields = splitting.split(lines.translate(_SEPARATORS_TO_NULS), splitting.AT_NULS, True)
        return Tokens(lines, fields.starts, fields.stops)
    return splitting.split(lines, splitting.AT_SPACES, keep_blank=True)


def with_spaces_named(vocabulary: Vocabulary, tokenizer: Tokenizer) -> Vocabulary:
    return vocabulary.renamed(_NAMES) if isinstance(tokenizer, CharacterTokenizer) else vocabulary


def with_spaces_restored(vocabulary: Vocabulary, tokenizer: Tokenizer) -> Vocabulary:
    if not isinstance(tokenizer, CharacterTokenizer):
        return vocabulary
    spaces = {name: space for space, name in _NAMES.items() if space not in vocabulary}
    return vocabulary.renamed(spaces)
