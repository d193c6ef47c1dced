"""How words are written in ARPA and KenLM files: their encoding, and their white space."""

from pathlib import Path

from nextword.core.errors import NextwordError
from nextword.core.progress import log
from nextword.text.tokenizers import splitting
from nextword.text.tokenizers.base import CharacterTokenizer, Tokenizer
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import SPECIAL_TOKENS, UNKNOWN, Vocabulary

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


def decoded_words(path: Path, written: Vocabulary, encoding: str) -> Vocabulary:
    """KenLM never decodes a word, so a byte that is not valid is escaped, not refused."""
    packed = written.tokens.data
    try:
        text = packed.decode(encoding)
    except UnicodeDecodeError as error:
        text = packed.decode(encoding, "backslashreplace")
        word = text.split("\0")[text.count("\0", 0, len(packed[: error.start].decode(encoding)))]
        log.warning(
            f"{path} has words that are not valid {encoding}, such as {word:.60}, which is read "
            "with its bad bytes escaped. If the file has another encoding, name it, as in: "
            f"nextword convert {path} model.nw --encoding latin-1"
        )
    decoded = Vocabulary(text.encode(errors="backslashreplace"))
    if decoded.tokens.data != packed and (
        len(set(decoded)) != len(written) or decoded[UNKNOWN] != SPECIAL_TOKENS[UNKNOWN]
    ):
        raise NextwordError(
            f"The words of {path} cannot be told apart when they are read as {encoding}. "
            "Name another encoding with --encoding, such as latin-1."
        )
    return decoded
