"""A pretrained model's tokenizer, with its tokens spelled as subword pieces are here."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, count, islice, tee
from typing import Any

import numpy as np

from nextword.core.arrays import Ints
from nextword.core.errors import NextwordError
from nextword.text.tokenizers import splitting
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokenizers.subword import SPACE_MARK, texts_of_pieces
from nextword.text.vocabulary import END, SPECIAL_TOKENS, Vocabulary

_BYTE = re.compile(r"(<0x[0-9A-F]{2}>)")
_UNPRINTABLE = re.compile(f"[\0-\x1f\x7f\udc80-\udcff{SPACE_MARK}]")
# A byte-level tokenizer writes a printable byte as that character, and any other from U+100 up.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTE_OF = {chr(byte): byte for byte in _PRINTABLE} | dict(
    zip(map(chr, count(0x100)), sorted({*range(256)} - {*_PRINTABLE}), strict=False)
)


@dataclass(frozen=True)
class PretrainedTokenizer(Tokenizer):
    """A line ends with the model's token for a line feed. Its end-of-text token counts as `<unk>`,
    so it keeps its probability but is never written."""

    source: str = ""
    backend: Any = field(default=None, compare=False, repr=False)

    name = "pretrained"
    splits_words = True

    @property
    def split_mode(self) -> int:
        return splitting.AT_NULS

    @cached_property
    def model_ids(self) -> Ints:
        """For each id of the `vocabulary`, the model's."""
        backend = self.backend
        start = backend.eos_token_id if backend.bos_token_id is None else backend.bos_token_id
        line_feed = backend.encode("a\n", add_special_tokens=False)[-1]
        if backend.eos_token_id is None or backend.decode([line_feed]) != "\n":
            raise NextwordError(f"{self.source} has no token for the end of a line, or of a text.")
        specials = [backend.eos_token_id, start, line_feed]
        return np.array([*specials, *sorted(set(backend.get_vocab().values()) - {*specials})])

    @cached_property
    def vocabulary(self) -> Vocabulary:
        tokens = self.backend.convert_ids_to_tokens(self.model_ids[END + 1 :].tolist())
        is_byte_level = not any(token.startswith(SPACE_MARK) for token in tokens)
        spellings = dict.fromkeys(SPECIAL_TOKENS)
        for token in tokens:
            spelling = _spelled(token, is_byte_level)
            while spelling in spellings:  # An added token may have the text of another.
                spelling += "<0x>"
            spellings[spelling] = None
        return Vocabulary.of(spellings)

    @cached_property
    def _separated(self) -> dict[int, str]:
        """The first of the special tokens wins, if the model has one token for several."""
        pairs = zip(self.model_ids.tolist(), self.vocabulary, strict=True)
        return {model_id: spelling + "\0" for model_id, spelling in reversed(list(pairs))}

    def prepare(self, text: str) -> bytes:
        lines = [
            line.rstrip()
            for line in self.normalise(text).encode(errors="replace").decode().split("\n")
        ]
        encoded = self.backend(
            lines, add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        return "\n".join(
            "".join(map(self._separated.__getitem__, ids)) for ids in encoded["input_ids"]
        ).encode()

    def render(self, tokens: Iterable[str], after: str = "") -> Iterator[str]:
        pieces, counts = tee(
            [each for each in _BYTE.split(token.replace("<0x>", "")) if each] for token in tokens
        )
        texts = texts_of_pieces(chain.from_iterable(pieces))
        for index, own in enumerate(counts):
            text = "".join(islice(texts, len(own)))
            yield text if index or after[-1:].strip() else text.removeprefix(" ")

    def __str__(self) -> str:
        return f"of {self.source}" + ", lower case" * self.lowercase


def _spelled(token: str, is_byte_level: bool) -> str:
    """A space is ▁, and a byte that is no printable character is such as <0x0A>."""
    if is_byte_level and _BYTE_OF.keys() >= set(token):
        text = bytes(map(_BYTE_OF.__getitem__, token)).decode(errors="surrogateescape")
    else:
        text = token.replace(SPACE_MARK, " ")

    def as_bytes(match: re.Match[str]) -> str:
        return "".join(map("<0x{:02X}>".format, match[0].encode(errors="surrogateescape")))

    return _UNPRINTABLE.sub(as_bytes, text).replace(" ", SPACE_MARK) or "<0x>"
