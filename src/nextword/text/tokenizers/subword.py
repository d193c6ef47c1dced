"""The tokenizers that use SentencePiece: with pieces learnt here, or with an existing model."""

import codecs
import contextlib
import io
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, filterfalse
from typing import Any, Self

import numpy as np

from nextword.core.arrays import Array
from nextword.core.parallel import interruptibly
from nextword.text.options import CorpusOptions, Normalizer
from nextword.text.tokenizers import splitting
from nextword.text.tokenizers.base import RawTextTokenizer
from nextword.text.tokenizers.crawl_text import normalized

SPACE_MARK = "▁"
_BYTE_PIECE = re.compile(r"<0x([0-9A-F]{2})>")
_RESERVED_PIECES = 257  # These are <unk> and the 256 bytes.
_SAMPLE_CHARACTERS = 20_000_000  # More text changes the pieces little and costs memory.
_LONGEST_PART = 4000
# A long line is cut before a space where possible, since no piece spans that point.
_PART = re.compile(rf"(?m)\n|.{{1,{_LONGEST_PART}}}(?:$|(?<! )(?= ))|.{{{_LONGEST_PART}}}")


@dataclass(frozen=True)
class SubwordTokenizer(RawTextTokenizer):
    """Byte-pair encoding, with bytes for unseen characters."""

    model: bytes = field(default=b"", repr=False)

    name = "subword"
    splits_words = True

    @property
    def split_mode(self) -> int:
        return splitting.AT_NULS

    def trained(
        self, texts: Iterable[str], size: int, options: CorpusOptions
    ) -> "SubwordTokenizer":
        """A tokenizer fitted to an even sample of blocks that hold `size` characters in all."""
        import sentencepiece

        parts = (part for text in texts for part in self._parts(text) if part != "\n")
        step = math.ceil(size / _SAMPLE_CHARACTERS)
        # SentencePiece reserves this character, and skips a sentence that has it.
        sample = [part.replace("▅", "") for index, part in enumerate(parts) if index % step == 0]
        alphabet = set("".join(sample))
        merged = round(options.pieces_per_root * math.sqrt(size))
        pieces = options.subwords or min(32_000, len(alphabet) + merged)
        model, reserved = io.BytesIO(), list(options.reserved_pieces)
        train = partial(
            sentencepiece.SentencePieceTrainer.train,
            num_threads=1,  # The model records this number, and merging uses only one thread.
            sentence_iterator=iter(sample),
            model_writer=model,
            model_type="bpe",
            vocab_size=max(pieces, len(alphabet) + 1) + _RESERVED_PIECES + len(reserved),
            user_defined_symbols=reserved,
            hard_vocab_limit=False,
            byte_fallback=True,
            normalization_rule_name="identity",
            add_dummy_prefix=False,
            remove_extra_whitespaces=False,
            allow_whitespace_only_pieces=True,
            max_sentence_length=4 * _LONGEST_PART,
            bos_id=-1,
            eos_id=-1,
            minloglevel=2,
        )
        interruptibly(train)
        return self.with_pieces(model.getvalue())

    def with_pieces(self, model: bytes) -> Self:
        """A copy that uses this SentencePiece model. Raise ValueError if it cannot be read."""
        tokenizer = replace(self, model=model)
        with contextlib.suppress(RuntimeError):
            if model and tokenizer.pieces:
                return tokenizer
        raise ValueError("the subword pieces cannot be read")

    @cached_property
    def _processor(self) -> Any:
        import sentencepiece

        return sentencepiece.SentencePieceProcessor(model_proto=self.model)

    @cached_property
    def pieces(self) -> list[str]:
        return list(self._processor.id_to_piece(list(range(len(self._processor)))))

    def prepare(self, text: str) -> bytes:
        encoded = self._processor.encode(self._parts(text), num_threads=1)
        joined = "".join(map(self._separated.__getitem__, chain.from_iterable(encoded)))
        return joined.encode()

    @cached_property
    def _separated(self) -> list[str]:
        """Each piece followed by NUL, except that a line feed's byte piece becomes a line feed."""
        return ["\n" if piece == "<0x0A>" else piece + "\0" for piece in self.pieces]

    def _parts(self, text: str) -> list[str]:
        """Cut text into short parts. A space starts each line, so its first word is like others."""
        clean = self.normalise(text).encode(errors="replace").decode()
        spaced = " " + "\n ".join(map(str.rstrip, clean.split("\n")))
        return [part for part in _PART.findall(spaced) if part != " "]

    def render(self, tokens: Iterable[str], after: str = "") -> Iterator[str]:
        needs_space = bool(after[-1:].strip())
        for index, text in enumerate(texts_of_pieces(tokens)):
            yield text if needs_space or index else text.removeprefix(" ")

    def arrays(self) -> dict[str, Array]:
        return {"subword_model": np.frombuffer(self.model, np.uint8)}


@dataclass(frozen=True)
class SentencePieceTokenizer(SubwordTokenizer):
    """A model that was trained elsewhere. Lines get its own normalisation, and keep its pieces."""

    normalize: Normalizer | None = None

    name = "sentencepiece"

    @cached_property
    def pieces(self) -> list[str]:
        """Control symbols, such as `<pad>`, are left out, because no text gives them."""
        ids = filterfalse(self._processor.is_control, range(len(self._processor)))
        return list(self._processor.id_to_piece(list(ids)))

    def normalise(self, text: str) -> str:
        return normalized(text, self.normalize) if self.normalize else self._cased(text)

    def prepare(self, text: str) -> bytes:
        """An unknown piece keeps its spelling, which a model of `spm_encode`'s output may know."""
        lines = (
            self.normalise(text).encode(errors="replace").decode().replace("\0", " ").split("\n")
        )
        encoded = self._processor.encode(lines, out_type=str, num_threads=1)
        return "\n".join(map("\0".join, encoded)).encode()

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"normalize": self.normalize}

    def __str__(self) -> str:
        return super().__str__() + f", normalised as in {self.normalize}" * bool(self.normalize)


def texts_of_pieces(pieces: Iterable[str]) -> Iterator[str]:
    """Each piece's text. A character that takes several bytes comes with the last of them."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    for piece in pieces:
        byte = _BYTE_PIECE.fullmatch(piece)
        yield decoder.decode(
            bytes.fromhex(byte[1]) if byte else piece.replace(SPACE_MARK, " ").encode()
        )
