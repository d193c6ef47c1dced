"""Learning from the training pairs which kinds of span are copied."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import chain
from typing import get_args

from nextword.neural.seq2seq.copying.masking import CopyRules, Masker
from nextword.neural.seq2seq.copying.spans import (
    SpanKind,
    find_spans,
    format_of,
    has_letters,
    kind_of,
)

# A span is familiar once it is in this many sources. If its targets mostly copy it, the limit is
# higher, because a placeholder copies it more reliably.
_FAMILIAR, _FAMILIAR_IF_COPIED = 3, 20
# These are shares of the rare spans of a kind. A summary may leave things out, so it needs more.
_REQUIRED_IN_TRANSLATION, _REQUIRED_OTHERWISE, _OPTIONAL, _NAMES_COPIED = 0.5, 0.95, 0.05, 0.3
_NEVER_REQUIRED = {"name", "word"}  # Only the network can tell a name from a rare word.
_FEWEST_IN_A_FORMAT = 4
_PRIOR_SPANS = 5  # A translation is assumed to copy a kind, with the weight of this many spans.


@dataclass(frozen=True)
class _CopyCounts:
    """How many spans of each kind one side has, and how many of them the other side has too."""

    familiar: frozenset[str]
    has_capitals: bool
    """Whether this side's writing could show which words are names."""
    seen: dict[SpanKind, float]
    copied: dict[SpanKind, float]

    def share(self, kind: SpanKind, prior: float) -> float:
        return (self.copied[kind] + prior * _PRIOR_SPANS) / (self.seen[kind] + _PRIOR_SPANS)


def learn_masker(
    sources: list[str], targets: list[str], is_translation: bool, has_placeholders: bool
) -> tuple[Masker, bool]:
    """Also return whether the pairs keep names as they are."""
    prior = float(is_translation)
    least = _REQUIRED_IN_TRANSLATION if is_translation else _REQUIRED_OTHERWISE
    in_sources, in_targets, in_both = _count_spans(sources, targets, [])
    if rewritten := _rewritten_formats(in_sources, in_both, least):
        in_sources, in_targets, in_both = _count_spans(sources, targets, rewritten)
    counts, reverse = _by_kind(in_sources, in_both), _by_kind(in_targets, in_both)
    # German gives every noun a capital, so only the other language shows what happens to names.
    cased = [side for side in (counts, reverse) if side.has_capitals]
    keeps_names = any(side.share("name", prior) >= _NAMES_COPIED for side in cased)
    kinds: list[SpanKind] = list(get_args(SpanKind))
    required: list[SpanKind] = [
        k for k in kinds if k not in _NEVER_REQUIRED and counts.share(k, prior) >= least
    ]
    optional = [
        kind
        for kind in kinds
        if kind not in required
        and (
            counts.share(kind, 0) >= _OPTIONAL
            or (keeps_names and kind in ("name", "code", "foreign"))
        )
    ]
    rules = CopyRules(
        required, optional, rewritten, has_placeholders, has_placeholders and is_translation
    )
    return Masker(rules, counts.familiar), keeps_names


def _count_spans(
    sources: list[str], targets: list[str], rewritten: list[str]
) -> list[Counter[str]]:
    """How many sources have each span, how many targets, and how many pairs on both sides."""
    in_sources, in_targets, in_both = Counter[str](), Counter[str](), Counter[str]()
    for pair in zip(sources, targets, strict=True):
        first, second = ({span[0] for span in find_spans(text, rewritten)} for text in pair)
        in_sources.update(first)
        in_targets.update(second)
        in_both.update(first & second)
    return [in_sources, in_targets, in_both]


def _rewritten_formats(seen: Counter[str], copies: Counter[str], least: float) -> list[str]:
    """The formats of numbers, such as dates, that the targets mostly do not keep."""
    shares = defaultdict(list)
    for span, count in seen.items():
        if not has_letters(span) and (written := format_of(span)) not in (span, "0"):
            shares[written].append(copies[span] / count)
    return sorted(
        written
        for written, each in shares.items()
        if len(each) >= _FEWEST_IN_A_FORMAT and sum(each) < least * len(each)
    )


def _by_kind(seen: Counter[str], copies: Counter[str]) -> _CopyCounts:
    totals, copied_totals = _in_lower_case(seen), _in_lower_case(copies)
    familiar = frozenset(
        span
        for span, count in totals.items()
        if count >= (_FAMILIAR_IF_COPIED if 2 * copied_totals[span] > count else _FAMILIAR)
    )
    alphabet = frozenset(chain.from_iterable(familiar))
    words = list(filter(has_letters, seen))
    is_cased = 2 * sum(word.lower() != word.upper() for word in words) > len(words)
    has_capitals = is_cased and any(word != word.lower() for word in words)
    counts = _CopyCounts(
        familiar, has_capitals, *(dict.fromkeys(get_args(SpanKind), 0.0) for _ in range(2))
    )
    for span, count in seen.items():
        kind, is_rare = kind_of(span, alphabet), totals[span.lower()] < _FAMILIAR
        # Rare spans show best what to do with new ones. But a corpus may repeat all its numbers
        # and names, so each of those counts once.
        is_name = kind == "name" and span.lower() not in seen
        weight = 1 if is_rare else (is_name or kind == "number") / count
        counts.seen[kind] += weight * count
        counts.copied[kind] += weight * copies[span]
    return counts


def _in_lower_case(counts: Counter[str]) -> Counter[str]:
    totals = Counter[str]()
    for span, count in counts.items():
        totals[span.lower()] += count
    return totals
