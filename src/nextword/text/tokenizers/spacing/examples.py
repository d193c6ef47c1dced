"""Collecting the examples that spacing is learned from: gaps, each with its contexts."""

from itertools import chain

import numpy as np

from nextword.core.arrays import Array, Ids, Ints
from nextword.text.hash_table import TokenTable, keys_of
from nextword.text.tokenizers import splitting
from nextword.text.tokenizers.spacing.contexts import (
    COLUMNS,
    FORM,
    GROUP,
    LEVELS,
    LINE_END,
    LINE_LEVEL,
    describe,
    find_contexts,
    gaps_before,
    new_state,
)
from nextword.text.tokenizers.spacing.rules import APOSTROPHES, INDENTATION
from nextword.text.tokenizers.spacing.sample import APOSTROPHE
from nextword.text.tokens import Tokens

MOST_EXAMPLES = 200_000
_EXAMPLES_PER_PAIR = 5000  # A pair of forms, such as a word and a comma, needs no more than these.
_PAIRS = 1 << 16


class ExampleSet:
    """Answers, each with its contexts from general to specific. Answer 0 is the default."""

    def __init__(self, default: str) -> None:
        self.texts = {default: 0}
        self.contexts: list[Ints] = []  # Each is [examples, levels].
        self.answers: list[Ids] = []

    def __len__(self) -> int:
        return sum(map(len, self.answers))

    def numbers(self, texts: list[str]) -> Ids:
        return np.array([self.texts.setdefault(text, len(self.texts)) for text in texts], np.int32)

    def add(self, contexts: Ints, answers: Ids) -> None:
        room = MOST_EXAMPLES - len(self)
        if room:
            self.contexts.append(contexts[:room])
            self.answers.append(answers[:room])


class ExampleCollector:
    def __init__(self) -> None:
        self.gaps, self.indents, self.apostrophes = ExampleSet(" "), ExampleSet(""), ExampleSet("'")
        self._tokens, self._descriptions = TokenTable(), np.empty((0, COLUMNS), np.int64)
        self._pair_counts = np.zeros(_PAIRS, np.int64)

    def read(self, lines: list[bytes], rule: int) -> None:
        """Read lines of a sample, which the given splitting rule cuts into tokens."""
        data = b"".join(line[: line.index(b"\n") + 1] for line in lines)
        spans = splitting.split(data, rule, keep_blank=True).select(slice(MOST_EXAMPLES))
        tokens, (gap_ids, gaps) = self._described(spans), _gaps(spans)
        has_gap = np.array(list(map(bool, gaps)))[gap_ids]
        contexts = np.empty((len(spans), LEVELS), np.int64)
        find_contexts(new_state(), tokens, np.roll(tokens, -1, 0), np.roll(has_gap, 1), contexts)

        is_token = tokens[:, GROUP] != LINE_END
        follows_token = np.concatenate([[False], is_token[:-1]])
        indents = self.indents.numbers(gaps)[gap_ids[is_token & ~follows_token]]
        self.indents.add(np.full((len(indents), 1), INDENTATION), indents)
        is_needed = is_token & follows_token & self._is_rare(tokens[:, FORM])
        self.gaps.add(contexts[is_needed], self.gaps.numbers(gaps)[gap_ids[is_needed]])
        # The first lines that have any apostrophes are enough to show the usual one.
        if b"'" in data and not len(self.apostrophes):
            positions, styles = _apostrophes(lines, spans)
            levels = np.column_stack([tokens[positions, GROUP], contexts[positions, LINE_LEVEL]])
            self.apostrophes.add(levels ^ APOSTROPHES, self.apostrophes.numbers(styles))

    def _described(self, spans: Tokens) -> Ints:
        ids, new = self._tokens.add(keys_of(spans))
        columns = chain.from_iterable(map(describe, spans.select(new).strings()))
        added = np.fromiter(columns, np.int64).reshape(-1, COLUMNS)
        self._descriptions = np.concatenate([self._descriptions, added])
        return self._descriptions.take(ids, axis=0)

    def _is_rare(self, forms: Ints) -> Array:
        """Whether the earlier lines had few tokens of the same form, after one of the same form."""
        pairs = (251 * np.roll(forms, 1) + forms) & (_PAIRS - 1)
        is_rare: Array = self._pair_counts[pairs] < _EXAMPLES_PER_PAIR
        self._pair_counts += np.bincount(pairs, minlength=_PAIRS)
        return is_rare


def _gaps(spans: Tokens) -> tuple[Ids, list[str]]:
    """The gap before each token, as an index into a list of texts."""
    gaps = gaps_before(spans)
    ids, firsts = TokenTable().add(keys_of(gaps))
    found = (gaps.data[gaps.starts[at] : gaps.stops[at]] for at in firsts)
    return ids, [gap.replace(b"\0", b"").decode() for gap in found]


def _apostrophes(lines: list[bytes], spans: Tokens) -> tuple[list[int], list[str]]:
    """The positions of the tokens that have ', and what the text has in its place.

    The tokenizer turns some ’ into ', but it neither adds nor drops any, so they pair up in order.
    """
    parts = (line.split(b"\n") for line in lines)
    by_line = (listed.decode() or "'" * line.count(b"'") for line, listed in parts)
    written, positions, styles = chain.from_iterable(by_line), [], []
    for position, token in enumerate(spans.strings()):
        if "'" in token or "’" in token:
            pairs = zip(APOSTROPHE.findall(token), written, strict=False)
            if style := "".join(original for kept, original in pairs if kept == "'"):
                positions.append(position)
                styles.append(style if len(set(style)) > 1 else style[0])
    return positions, styles
