"""A model's tokens and their ids."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Self

import numpy as np

from nextword.core.arrays import Array, Bytes, Ids, Ints
from nextword.core.errors import NextwordError, UnwritableError
from nextword.text.hash_table import TokenTable, keys_of
from nextword.text.tokens import Tokens

SPECIAL_TOKENS = ("<unk>", "<s>", "</s>")
UNKNOWN, START, END = range(len(SPECIAL_TOKENS))


def with_nuls_escaped(text: bytes) -> bytes:
    """Write each NUL as `\\x00`. A token cannot hold one, but a word in another tool's file may."""
    return text.replace(b"\0", rb"\x00") if b"\0" in text else text


class Vocabulary:
    """Distinct tokens in id order. For a corpus or language model, special tokens come first."""

    has_spellings = True
    """If this is false, tokens can only be encoded, and anything that lists them fails."""

    def __init__(self, packed: bytes) -> None:
        self.tokens = Tokens.unpack(packed)

    @classmethod
    def of(cls, strings: Iterable[str]) -> Self:
        return cls(Tokens.of(strings).data)

    @classmethod
    def from_array(cls, array: Bytes) -> Self:
        packed = array.tobytes()
        packed.decode()  # Kernels rely on valid UTF-8, so this checks it.
        if not packed.endswith(b"\0"):
            raise ValueError("the vocabulary is cut short")
        return cls(packed)

    def to_array(self) -> Bytes:
        return np.frombuffer(self.tokens.data, np.uint8)

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, token_id: int | np.integer) -> str:
        tokens = self.tokens
        return tokens.data[tokens.starts[token_id] : tokens.stops[token_id]].decode()

    def __iter__(self) -> Iterator[str]:
        return iter(self.tokens.strings())

    def __contains__(self, token: object) -> bool:
        return (
            isinstance(token, str) and bool(token) and self.encode(Tokens.of([token]), -1)[0] >= 0
        )

    @cached_property
    def table(self) -> TokenTable:
        table = TokenTable(len(self))
        table.add(keys_of(self.tokens))
        if table.size != len(self):
            raise NextwordError(
                "The model is damaged: its vocabulary repeats a token. Copy it or train it again."
            )
        return table

    @cached_property
    def _first_bytes(self) -> Bytes:
        return self.to_array().take(self.tokens.starts)

    def encode(self, tokens: Tokens, missing: int = UNKNOWN) -> Ids:
        return self.table.look_up(keys_of(tokens), missing)

    def checked(self, ids: Array) -> Ids:
        """Convert ids to the array type that kernels take, and check that they are in range."""
        ids = np.ascontiguousarray(ids, np.int32)
        ids = ids if ids.flags.writeable else ids.copy()
        if len(ids) and ids.view(np.uint32).max() >= len(self):
            raise IndexError(f"ids must be from 0 to {len(self) - 1}")
        return ids

    def select(self, ids: Array) -> "Vocabulary":
        """A vocabulary of only these tokens, numbered in this order."""
        return Vocabulary(self.tokens.select(ids).pack())

    def renamed(self, new_names: dict[str, str]) -> "Vocabulary":
        packed = b"\0" + self.tokens.data
        for old, new in new_names.items():
            packed = packed.replace(f"\0{old}\0".encode(), f"\0{new}\0".encode())
        return Vocabulary(packed[1:])

    def refuse_white_space(self, file_format: str) -> None:
        """Raise an error if a token has white space, which separates the fields of this format."""
        if space := re.search(rb"[ \t\r\n]", self.tokens.data):
            token = self[int(np.searchsorted(self.tokens.stops, space.start()))]
            raise UnwritableError(
                f"{file_format} cannot hold the token {token!r}, because it has white space in it. "
                "Save as .nw, or replace the white space in such tokens, with _ for example."
            )

    def starting_with(self, prefix: str) -> Ints:
        content, (first, *others) = self.to_array(), Tokens.of([prefix]).data
        ids = np.flatnonzero(self._first_bytes == first) if prefix else np.arange(len(self))
        for offset, byte in enumerate(others[:-1], 1):
            ids = ids[content[self.tokens.starts[ids] + offset] == byte]
        return ids
