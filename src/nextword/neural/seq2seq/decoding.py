"""From source texts to ranked translations."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import numpy as np
import torch

from nextword.core.arrays import Floats, Ints
from nextword.core.progress import log, track
from nextword.lm.sampling import separate_randoms
from nextword.neural.seq2seq import search
from nextword.neural.seq2seq.lengths import Lengths
from nextword.neural.seq2seq.network import Network
from nextword.neural.seq2seq.options import SearchOptions
from nextword.neural.seq2seq.scoring import force
from nextword.neural.seq2seq.sequences import LINE_BREAK, Codec, Sequences, batches_by_length
from nextword.text.chinese import is_wide
from nextword.text.vocabulary import END, UNKNOWN

_DEFAULT_BEAM = 5
_ROWS_PER_BATCH, _SOURCE_TOKENS_PER_BATCH = 512, 8192


@dataclass(frozen=True)
class Alignment:
    """`weights[t, s]` is how much attention target token `t` paid to source token `s`."""

    source: list[str]
    target: list[str]
    weights: Floats


@dataclass(frozen=True)
class Translation:
    text: str
    log_prob: float
    """log P(text | source), the end included."""
    tokens: int
    score: float
    """What translations are ranked by: `log_prob`, normalised for length."""
    attention: list[Alignment] = field(default_factory=list)
    """If asked for. There is one, unless a long source was translated in pieces."""

    def to_dict(self) -> dict[str, Any]:
        attention = [vars(each) | {"weights": each.weights.tolist()} for each in self.attention]
        plain = {name: value for name, value in vars(self).items() if name != "attention"}
        return plain | ({"attention": attention} if attention else {})


@dataclass(frozen=True)
class Decoder:
    network: Network
    codec: Codec
    lengths: Lengths
    writes_lines: bool
    """Whether a translation may have line breaks."""
    options: SearchOptions
    count: int
    """Translations to give for each source."""
    keep_attention: bool

    @torch.inference_mode()
    def translate(self, texts: list[str], first_line: int) -> list[list[Translation]]:
        sources = self.codec.encode(texts)
        groups = [
            list(self.lengths.pieces(sources[index], self.codec.spellings)) if text.strip() else []
            for index, text in enumerate(texts)
        ]
        for line, pieces in enumerate(groups, first_line):
            if len(pieces) > 1:
                log.warning(
                    f"Line {line:,} has {sum(map(len, pieces)):,} tokens, far more than this "
                    f"model learned from, so it is translated in {len(pieces):,} pieces."
                )
        lines = np.repeat(np.arange(len(texts)) + first_line, list(map(len, groups)))
        parts = Sequences.of(list(chain.from_iterable(groups)))
        ranked = iter(self._ranked(parts, self._search(parts, lines)))
        return [self._joined(list(islice(ranked, len(pieces)))) for pieces in groups]

    def _search(self, sources: Sequences, lines: Ints) -> list[list[search.Found]]:
        options = self.options
        beam = 1 if options.sample else options.beam or max(_DEFAULT_BEAM, self.count)
        limits = self.lengths.target_limits(sources.lengths)
        if options.max_tokens:
            limits[:] = options.max_tokens
        banned = [UNKNOWN] if self.writes_lines else [UNKNOWN, LINE_BREAK]
        order = np.argsort(-sources.lengths, kind="stable")
        size = max(1, _ROWS_PER_BATCH // beam)
        parts = list(batches_by_length(order, sources.lengths, size, _SOURCE_TOKENS_PER_BATCH))
        found: list[list[search.Found]] = [[] for _ in order]
        for part in track(parts, "Translating", len(parts)) if len(parts) > 1 else parts:
            batch = order[part]
            randoms = self._randoms(lines, batch)
            for _ in range(self.count if options.sample else 1):
                start = search.Hypotheses(
                    self.network, *sources.padded(batch), limits[batch], banned
                )
                if options.sample:
                    results = search.draw(start, options, randoms)
                else:
                    results = search.beam_search(start, beam, options.length_penalty)
                for source, result in zip(batch, results, strict=True):
                    found[source] += result
        return found

    def _randoms(self, lines: Ints, batch: Ints) -> list[np.random.Generator]:
        """By line and piece, so that a seed gives the same text however the input arrives."""
        if not self.options.sample:
            return []
        keys = lines[batch] << 32 | batch - np.searchsorted(lines, lines[batch])
        return list(separate_randoms(self.options.seed, keys.tolist()).values())

    def _ranked(
        self, sources: Sequences, found: list[list[search.Found]]
    ) -> list[list[Translation]]:
        """Search can spell a text in other pieces than the tokenizer would. Those are scored anew,
        so that a text has one score, which is the one that `Translator.log_probs` gives."""
        owners = np.repeat(np.arange(len(found)), list(map(len, found)))
        candidates = list(chain.from_iterable(found))
        texts = [self.codec.decode(each.ids) for each in candidates]
        targets = self.codec.encode(texts)
        log_probs = np.array([each.log_prob for each in candidates])
        differ = [at for at, each in enumerate(candidates) if targets[at].tolist() != each.ids]
        if differ:
            pairs = sources.select(owners[differ]), targets.select(np.array(differ))
            log_probs[differ] = force(self.network, *pairs).log_probs
        scores = log_probs / targets.lengths**self.options.length_penalty

        chosen: list[dict[object, int]] = [{} for _ in found]
        for at in range(len(texts)) if self.options.sample else np.argsort(-scores, kind="stable"):
            if len(own := chosen[owners[at]]) < self.count:
                own.setdefault(at if self.options.sample else texts[at], at)
        kept = np.array([at for own in chosen for at in own.values()], np.int64)
        alignments = self._alignments(sources.select(owners[kept]), targets.select(kept))
        columns = log_probs.tolist(), targets.lengths.tolist(), scores.tolist()
        return [
            [
                Translation(
                    texts[at], *(column[at] for column in columns), list(islice(alignments, 1))
                )
                for at in own.values()
            ]
            for own in chosen
        ]

    def _alignments(self, sources: Sequences, targets: Sequences) -> Iterator[Alignment]:
        if self.keep_attention:
            attention = force(self.network, sources, targets, keep_attention=True).attention
            for at in range(len(sources)):
                source, target = (
                    [self.codec.spellings[token] for token in (*side[at], END)]
                    for side in (sources, targets)
                )
                yield Alignment(source, target, attention[at])

    def _joined(self, pieces: list[list[Translation]]) -> list[Translation]:
        """The best of every piece together, then the second best of every piece, and so on."""
        if len(pieces) < 2:
            return pieces[0] if pieces else [Translation("", 0.0, 0, 0.0)]
        joined = []
        for parts in zip(*pieces, strict=False):
            text = "".join(part.text + " " * (not is_wide(part.text[-1:])) for part in parts)
            log_prob = sum(part.log_prob for part in parts)
            tokens = sum(part.tokens for part in parts)
            score = log_prob / tokens**self.options.length_penalty
            attention = [each for part in parts for each in part.attention]
            joined.append(Translation(text.rstrip(" "), log_prob, tokens, score, attention))
        return joined
