"""From source texts to ranked translations."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from nextword.core.arrays import Floats, Ints
from nextword.core.errors import NextwordError
from nextword.core.progress import log
from nextword.display.html import heat_map
from nextword.lm.sampling import random_generators
from nextword.neural.devices import map_batches
from nextword.neural.inference import inference
from nextword.neural.seq2seq import search
from nextword.neural.seq2seq.lengths import LengthLimits
from nextword.neural.seq2seq.network import Seq2seqNetwork
from nextword.neural.seq2seq.options import SearchOptions
from nextword.neural.seq2seq.scoring import force_decode
from nextword.neural.seq2seq.sequences import LINE_BREAK, Codec, Sequences, batches_by_length
from nextword.text.tokenizers.chinese import is_wide
from nextword.text.vocabulary import END, UNKNOWN

_DEFAULT_BEAM = 5
_ROWS_PER_BATCH, _SOURCE_TOKENS_PER_BATCH = 512, 8192


@dataclass(frozen=True)
class Alignment:
    """`weights[t, s]` is how much attention target token `t` paid to source token `s`."""

    source: list[str]
    target: list[str]
    weights: Floats

    def _repr_html_(self) -> str:
        return heat_map(self.source, self.target, self.weights)


@dataclass(frozen=True)
class Translation:
    text: str
    log_prob: float
    """log P(text | source), including the end token."""
    tokens: int
    score: float
    """The ranking score: `log_prob`, normalised for length."""
    attention: list[Alignment] = field(default_factory=list)
    """The alignments, if requested. There is one for each piece that the source was cut into."""

    def to_dict(self) -> dict[str, Any]:
        attention = [vars(each) | {"weights": each.weights.tolist()} for each in self.attention]
        plain = {name: value for name, value in vars(self).items() if name != "attention"}
        return plain | ({"attention": attention} if attention else {})


@dataclass(frozen=True)
class TextDecoder:
    network: Seq2seqNetwork
    codec: Codec
    lengths: LengthLimits
    allows_line_breaks: bool
    options: SearchOptions
    count: int
    """The number of translations for each source."""
    keep_attention: bool

    def translate(self, texts: list[str], lines: Sequence[int]) -> list[list[Translation]]:
        sources = self.codec.encode_sources(texts)
        if 2 * self.codec.is_foreign[sources.ids].sum() > len(sources.ids):
            log.warning("Most of this text is unknown to the model. Check its language.")
        groups = [
            list(self.lengths.pieces(sources[index], self.codec.spellings)) if text.strip() else []
            for index, text in enumerate(texts)
        ]
        for line, pieces in zip(lines, groups, strict=True):
            if len(pieces) > 1:
                log.warning(
                    f"Line {line:,} has {sum(map(len, pieces)):,} tokens, far more than this "
                    f"model learned from, so it is translated in {len(pieces):,} pieces."
                )
        piece_lines = np.array(lines, np.int64)[_group_indices(groups)]
        parts = Sequences.of(list(chain.from_iterable(groups)))
        limits = self.lengths.target_limits(parts.lengths)
        if self.options.max_tokens:
            limits[:] = self.options.max_tokens
        chosen = self._search(parts, limits, piece_lines)
        if not all(chosen):
            raise NextwordError("This model's scores overflow. Train it again, at a lower --rate.")
        stopped = piece_lines[np.array([best.tokens for best, *_ in chosen]) > limits]
        if len(stopped) and not self.options.max_tokens:
            log.warning(
                f"{len(stopped):,} of the translations, first that of line {stopped[0]:,}, stopped "
                "at the limit on their length. --max-tokens sets it."
            )
        ranked = iter(self._with_attention(parts, chosen) if self.keep_attention else chosen)
        return [self._joined(list(islice(ranked, len(pieces)))) for pieces in groups]

    def _search(self, sources: Sequences, limits: Ints, lines: Ints) -> list[list[Translation]]:
        options = self.options
        beam = 1 if options.sample else options.beam or max(_DEFAULT_BEAM, self.count)
        banned = [UNKNOWN] if self.allows_line_breaks else [UNKNOWN, LINE_BREAK]

        @inference
        def translate(batch: Ints) -> list[list[Translation]]:
            start = partial(
                search.Hypotheses, self.network, *sources.padded(batch), limits[batch], banned
            )
            if not options.sample:
                found = search.beam_search(start(), beam, options.length_penalty)
                return self._best(sources.select(batch), found)
            randoms = self._randoms(lines, batch)
            rounds = [search.draw(start(), options, randoms) for _ in range(self.count)]
            return self._scored(sources.select(batch), list(zip(*rounds, strict=True)))

        order, size = np.argsort(-sources.lengths, kind="stable"), max(1, _ROWS_PER_BATCH // beam)
        parts = batches_by_length(order, sources.lengths, size, _SOURCE_TOKENS_PER_BATCH)
        results = map_batches(translate, [order[part] for part in parts], self.network.bias.device)
        in_order = list(chain.from_iterable(results))
        return [in_order[place] for place in np.argsort(order)]

    def _randoms(self, lines: Ints, batch: Ints) -> list[np.random.Generator]:
        """One generator per line and piece, so that samples do not depend on the batching."""
        piece_numbers = batch - np.searchsorted(lines, lines[batch])
        keys = (lines[batch] << 32) + piece_numbers
        return list(random_generators(self.options.seed, keys.tolist()).values())

    def _scored(
        self, sources: Sequences, found: Sequence[Sequence[search.Hypothesis]]
    ) -> list[list[Translation]]:
        """Turn hypotheses into translations, and rescore any that the tokenizer would split in
        another way. So a text has one score, which is the one that `Translator.log_probs` gives."""
        candidates = list(chain.from_iterable(found))
        texts = [self.codec.decode(each.ids) for each in candidates]
        targets = self.codec.encode(texts)
        log_probs = np.array([each.log_prob for each in candidates])
        is_resplit = [targets[at].tolist() != each.ids for at, each in enumerate(candidates)]
        resplit = np.flatnonzero(is_resplit)
        their_sources = sources.select(_group_indices(found)[resplit])
        log_probs[resplit] = force_decode(
            self.network, their_sources, targets.select(resplit)
        ).log_probs
        scores = log_probs / targets.lengths**self.options.length_penalty
        lengths = targets.lengths.tolist()
        scored = map(Translation, texts, log_probs.tolist(), lengths, scores.tolist())
        return [list(islice(scored, len(group))) for group in found]

    def _best(
        self, sources: Sequences, found: list[list[search.Hypothesis]]
    ) -> list[list[Translation]]:
        """The best translations. The others are decoded only if rescoring changes the best ones."""
        best = self._scored(sources, [group[: self.count] for group in found])
        changed = np.flatnonzero(
            [
                any(new.log_prob != old.log_prob for new, old in zip(scored, group, strict=False))
                for scored, group in zip(best, found, strict=True)
            ]
        )
        runners_up = [found[at][self.count :] for at in changed]
        others = self._scored(sources.select(changed), runners_up)
        for at, more in zip(changed, others, strict=True):
            distinct = {each.text: each for each in best[at] + more}.values()
            best[at] = sorted(distinct, key=lambda each: -each.score)[: self.count]
        return best

    def _with_attention(
        self, parts: Sequences, chosen: list[list[Translation]]
    ) -> list[list[Translation]]:
        translations = list(chain.from_iterable(chosen))
        texts = [each.text for each in translations]
        sides = parts.select(_group_indices(chosen)), self.codec.encode(texts)
        weights = force_decode(self.network, *sides, keep_attention=True).attention
        for at, translation in enumerate(translations):
            source, target = (
                [self.codec.spellings[token] for token in (*side[at], END)] for side in sides
            )
            translation.attention.append(Alignment(source, target, weights[at]))
        return chosen

    def _joined(self, pieces: list[list[Translation]]) -> list[Translation]:
        """Join the best translations of all the pieces, then the second best, and so on."""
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


def _group_indices(groups: Sequence[Sequence[object]]) -> Ints:
    """For each member of each group, the group's index."""
    return np.repeat(np.arange(len(groups)), list(map(len, groups)))
