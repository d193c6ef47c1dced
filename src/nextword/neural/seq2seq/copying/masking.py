"""Putting placeholders into a source and its target, and taking them out of a translation."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import regex

from nextword.core.arrays import Array
from nextword.core.unicode import normalize
from nextword.neural.seq2seq.copying.glossary import Glossary
from nextword.neural.seq2seq.copying.spans import SpanKind, find_spans, kind_of
from nextword.neural.seq2seq.options import PLACEHOLDERS
from nextword.storage.modelfile import StoredModel
from nextword.storage.settings import from_settings
from nextword.text.tokens import Tokens

# The network could not read these, so their placeholders replace them and do not just follow them.
_HIDDEN_KINDS = ("address", "unspaced", "symbol", "foreign")
_PLACEHOLDER = regex.compile(f"[{PLACEHOLDERS}]")
_SPACES = regex.compile(r"[^\S\n]+")


class _Span(NamedTuple):
    start: int
    stop: int
    copy: str
    """What a translation that copies it will have."""
    is_required: bool
    is_hidden: bool


@dataclass(frozen=True)
class MaskedSource:
    text: str
    """The source with its placeholders."""
    rewritten: list[str]
    """The formats of numbers that are copied in parts."""
    placeholders: dict[str, str] = field(default_factory=dict)
    """The placeholder of each text that may be copied."""
    required: list[str] = field(default_factory=list)
    """The texts that must be copied. Those beyond the last placeholder have none."""
    hidden: dict[str, str] = field(default_factory=dict)
    """The placeholders that replace their spans, each with the text that it hides."""

    @cached_property
    def copies(self) -> dict[str, str]:
        return {placeholder: copy for copy, placeholder in self.placeholders.items()}

    def mask_target(self, target: str) -> str:
        """Replace each span that was copied from the source by its placeholder."""
        if not self.placeholders:
            return target
        composed = normalize("NFC", target)
        spans = (
            span for span in find_spans(composed, self.rewritten) if span[0] in self.placeholders
        )
        edits = ((span.start(), span.end(), self.placeholders[span[0]]) for span in spans)
        return _replaced(composed, edits)

    def missing_from(self, target: str) -> list[str]:
        """The required texts that a translation, with its placeholders, has too few times."""
        if not self.required:
            return []
        written = {span[0] for span in find_spans(target, self.rewritten)}
        return [
            copy
            for copy in self.required
            if (
                target.count(placeholder) < self.text.count(placeholder)
                if (placeholder := self.placeholders.get(copy))
                else copy not in written
            )
        ]

    def remask(self, target: str) -> str:
        """Mask a translation as a reference would be, even if it spelled a copy out."""
        required = self.required[: len(PLACEHOLDERS)]
        visible = {ord(at): copy for at, copy in self.copies.items() if copy not in required}
        return self.mask_target(target.translate(visible))

    def restore(self, target: str) -> str:
        """Replace each placeholder by its text."""
        return target.translate({ord(at): copy for at, copy in self.copies.items()})


@dataclass(frozen=True)
class CopyRules:
    """What the training pairs showed about each kind of rare span."""

    required: list[SpanKind]
    optional: list[SpanKind]
    rewritten: list[str]
    """The formats of numbers that the targets change, such as 0.0.0 for dates."""
    has_placeholders: bool
    """If false, nothing is copied, and the rules only tell what a translation has lost."""
    takes_terms: bool
    """Whether the network has learned to place a glossary's terms."""


@dataclass(frozen=True)
class Masker:
    rules: CopyRules = field(default_factory=lambda: CopyRules([], [], [], False, False))
    familiar: frozenset[str] = frozenset()
    """The spans, in lower case, that the network has seen often enough to translate by itself."""

    @cached_property
    def alphabet(self) -> frozenset[str]:
        return frozenset(chain.from_iterable(self.familiar))

    @cached_property
    def rewrites_numbers(self) -> bool:
        """Whether the training sources had numbers, and their targets did not copy them."""
        return "number" not in self.rules.required and any(map(str.isdecimal, self.familiar))

    def mask(self, source: str, glossary: Glossary | None = None) -> MaskedSource:
        rules = self.rules
        if rules.has_placeholders:
            source = _PLACEHOLDER.sub("\ufffd", normalize("NFC", source))
        if glossary:  # A term of several words has single spaces.
            source = _SPACES.sub(" ", source)
        if not (spans := sorted(self._spans(source, glossary))):
            return MaskedSource(source, rules.rewritten)
        required = list(dict.fromkeys(span.copy for span in spans if span.is_required))
        copies = dict.fromkeys([*required, *(span.copy for span in spans)])
        # Each source starts at another placeholder, so that all of them are trained equally.
        first = zlib.crc32(source.lower().encode(errors="replace")) % len(PLACEHOLDERS)
        available = (PLACEHOLDERS[first:] + PLACEHOLDERS[:first]) * rules.has_placeholders
        placeholders = dict(zip(copies, available, strict=False))
        edits, hidden = [], {}
        for start, stop, copy, _, is_hidden in spans:
            if placeholder := placeholders.get(copy):
                edits.append((start if is_hidden else stop, stop, placeholder))
                if is_hidden:
                    hidden[placeholder] = source[start:stop]
        return MaskedSource(
            _replaced(source, edits), rules.rewritten, placeholders, required, hidden
        )

    def _spans(self, source: str, glossary: Glossary | None) -> Iterator[_Span]:
        matches, in_terms = list(find_spans(source, self.rules.rewritten)), set[int]()
        if glossary:  # No term may cut an address or a number apart.
            whole = (match for match in matches if match.lastgroup in ("address", "number"))
            inside = {at for match in whole for at in range(match.start() + 1, match.end())}
            for start, stop, target in glossary.find(source):
                if start not in inside and stop not in inside:
                    in_terms.update(range(start, stop))
                    yield _Span(start, stop, target, is_required=True, is_hidden=True)
        for match in matches:
            if match[0].lower() not in self.familiar and in_terms.isdisjoint(range(*match.span())):
                kind = kind_of(match[0], self.alphabet)
                if (is_required := kind in self.rules.required) or kind in self.rules.optional:
                    is_hidden = is_required and kind in _HIDDEN_KINDS
                    yield _Span(match.start(), match.end(), match[0], is_required, is_hidden)

    def to_arrays(self) -> dict[str, Array]:
        return {"familiar_spans": np.frombuffer(Tokens.of(sorted(self.familiar)).data, np.uint8)}

    @classmethod
    def from_stored(cls, stored: StoredModel) -> Self:
        if "copying" not in stored.settings:
            return cls()
        familiar = frozenset(Tokens.unpack(stored.arrays["familiar_spans"].tobytes()).strings())
        return cls(from_settings(CopyRules, stored.settings["copying"]), familiar)


def _replaced(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """Apply (start, stop, replacement) edits, which are in order."""
    parts, done = [], 0
    for start, stop, replacement in edits:
        parts += [text[done:start], replacement]
        done = stop
    return "".join(parts) + text[done:]
