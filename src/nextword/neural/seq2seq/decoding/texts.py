"""From source texts to ranked translations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, groupby, islice, repeat
from typing import Any

import numpy as np

from nextword.core.arrays import Ints
from nextword.core.errors import NextwordError, excerpt
from nextword.core.progress import log, track
from nextword.lm.sampling import random_generators
from nextword.neural.seq2seq.decoding import search
from nextword.neural.seq2seq.decoding.alignment import Alignment
from nextword.neural.seq2seq.decoding.scoring import force_decode
from nextword.neural.seq2seq.decoding.splitting import SourcePart, SourceSplitter
from nextword.neural.seq2seq.decoding.steps import Decoder, source_batches
from nextword.neural.seq2seq.options import SearchOptions
from nextword.neural.seq2seq.sequences import LINE_BREAK, Codec, Sequences
from nextword.text.tokenizers.chinese import is_wide
from nextword.text.tokenizers.subword import SubwordTokenizer
from nextword.text.vocabulary import END, UNKNOWN

_DEFAULT_BEAM = 5
_ROWS_PER_BATCH, _SOURCE_TOKENS_PER_BATCH = 256, 8192


@dataclass(frozen=True)
class Translation:
    text: str
    log_prob: float
    """log P(text | source), including the end token."""
    tokens: int
    score: float
    """The ranking score: `log_prob`, normalised for length."""
    attention: list[Alignment] = field(default_factory=list)
    """The alignments, if requested. There is one for each part that the source was cut into."""
    missing: list[str] = field(default_factory=list)
    """The numbers, addresses and terms that should be in the text, and are not."""

    def to_dict(self) -> dict[str, Any]:
        attention = [vars(each) | {"weights": each.weights.tolist()} for each in self.attention]
        fields = vars(self) | {"attention": attention}
        return {name: value for name, value in fields.items() if value != []}

    def warn_if_incomplete(self, line: int) -> None:
        if self.missing:
            lost = ", ".join(map(excerpt, self.missing))
            log.warning(f"Line {line:,}: the translation lacks {lost}.")


@dataclass(frozen=True)
class TextDecoder:
    decoder: Decoder
    splitter: SourceSplitter
    allows_line_breaks: bool
    options: SearchOptions
    count: int
    """The number of translations for each source."""
    keep_attention: bool

    @property
    def codec(self) -> Codec:
        return self.splitter.codec

    def translate(self, texts: list[str], lines: Sequence[int]) -> list[list[Translation]]:
        groups = self.splitter.split(texts, lines)
        parts = [part for part in chain.from_iterable(groups) if not isinstance(part, str)]
        chosen = self._translate_parts(parts)
        ranked = iter(self._with_attention(parts, chosen) if self.keep_attention else chosen)
        return [self._joined(group, ranked) for group in groups]

    def _translate_parts(self, parts: list[SourcePart]) -> list[list[Translation]]:
        """The texts of the results still have their placeholders."""
        sources, lines = _sequences(parts), np.array([part.line for part in parts], np.int64)
        limits = self.splitter.lengths.target_limits(sources.lengths)
        if self.options.max_tokens:
            limits[:] = self.options.max_tokens
        chosen = self._search(parts, sources, limits, lines)
        if not all(chosen):
            raise NextwordError("This model's scores overflow. Train it again, at a lower --rate.")
        stopped = lines[np.array([best.tokens for best, *_ in chosen]) > limits]
        if len(stopped) and not self.options.max_tokens:
            log.warning(
                f"{len(stopped):,} of the translations, first that of line {stopped[0]:,}, stopped "
                "at the limit on their length. --max-tokens sets it."
            )
        return chosen

    def _search(
        self, parts: list[SourcePart], sources: Sequences, limits: Ints, lines: Ints
    ) -> list[list[Translation]]:
        options, quotas = self.options, self.splitter.quotas(parts)
        beam = 1 if options.sample else options.beam or max(_DEFAULT_BEAM, self.count)
        banned = [UNKNOWN] if self.allows_line_breaks else [UNKNOWN, LINE_BREAK]

        def translate(batch: Ints) -> list[list[Translation]]:
            arguments = (
                self.decoder.start(sources, batch),
                limits[batch],
                banned,
                quotas.select(batch),
            )
            start = partial(search.Hypotheses, self.decoder, *arguments)
            own = [parts[at] for at in batch]
            if not options.sample:
                return self._best(own, search.beam_search(start(), beam, options.length_penalty))
            randoms = self._randoms(lines, batch)
            rounds = [search.draw(start(), options, randoms) for _ in range(self.count)]
            return self._scored(own, list(zip(*rounds, strict=True)))

        size = max(1, _ROWS_PER_BATCH // beam)
        batches = source_batches(sources, sources.lengths, size, _SOURCE_TOKENS_PER_BATCH)
        results = self.decoder.runner.map(translate, batches)
        results = track(results, "Translating", len(batches)) if len(batches) > 1 else results
        found = dict(zip(chain.from_iterable(batches), chain.from_iterable(results), strict=True))
        return [found[at] for at in range(len(parts))]

    def _randoms(self, lines: Ints, batch: Ints) -> list[np.random.Generator]:
        """One generator per line and piece, so that samples do not depend on the batching."""
        piece_numbers = batch - np.searchsorted(lines, lines[batch])
        keys = (lines[batch] << 32) + piece_numbers
        return list(random_generators(self.options.seed, keys.tolist()).values())

    def _scored(
        self, parts: list[SourcePart], found: Sequence[Sequence[search.Hypothesis]]
    ) -> list[list[Translation]]:
        """Turn hypotheses into translations, and rescore any that the tokenizer would split in
        another way. So a part has one score, which is the one that `Translator.log_probs` gives."""
        candidates = list(chain.from_iterable(found))
        owners = [parts[at] for at in _group_indices(found)]
        texts = [
            part.masked.remask(self.codec.decode(each.ids))
            for part, each in zip(owners, candidates, strict=True)
        ]
        targets = self.codec.encode(texts)
        log_probs = np.array([each.log_prob for each in candidates])
        is_resplit = [targets[at].tolist() != each.ids for at, each in enumerate(candidates)]
        resplit = np.flatnonzero(is_resplit)
        their_sources = _sequences([owners[at] for at in resplit])
        log_probs[resplit] = force_decode(
            self.decoder, their_sources, targets.select(resplit)
        ).log_probs
        scores = log_probs / targets.lengths**self.options.length_penalty
        lengths = targets.lengths.tolist()
        scored = map(Translation, texts, log_probs.tolist(), lengths, scores.tolist())
        return [list(islice(scored, len(group))) for group in found]

    def _best(
        self, parts: list[SourcePart], found: list[list[search.Hypothesis]]
    ) -> list[list[Translation]]:
        """The best translations. The others are decoded only if rescoring changes the best ones."""
        best = self._scored(parts, [group[: self.count] for group in found])
        changed = np.flatnonzero(
            [
                any(new.log_prob != old.log_prob for new, old in zip(scored, group, strict=False))
                for scored, group in zip(best, found, strict=True)
            ]
        )
        runners_up = [found[at][self.count :] for at in changed]
        others = self._scored([parts[at] for at in changed], runners_up)
        for at, more in zip(changed, others, strict=True):
            distinct = {each.text: each for each in best[at] + more}.values()
            best[at] = sorted(distinct, key=lambda each: -each.score)[: self.count]
        return best

    def _with_attention(
        self, parts: list[SourcePart], chosen: list[list[Translation]]
    ) -> list[list[Translation]]:
        translations = list(chain.from_iterable(chosen))
        owners = [parts[at] for at in _group_indices(chosen)]
        sides = _sequences(owners), self.codec.encode([each.text for each in translations])
        weights = force_decode(self.decoder, *sides, keep_attention=True).attention
        for at, translation in enumerate(translations):
            source, target = (
                [self.codec.spellings[token] for token in (*side[at], END)] for side in sides
            )
            translation.attention.append(
                Alignment.of_pieces(source, target, weights[at], owners[at].masked)
                if isinstance(self.codec.tokenizer, SubwordTokenizer)
                else Alignment(source, target, weights[at])
            )
        return chosen

    def _joined(
        self, parts: list[SourcePart | str], ranked: Iterator[list[Translation]]
    ) -> list[Translation]:
        """Join the best translations of all the parts, then the second best, and so on."""
        if all(isinstance(part, str) for part in parts):
            return [Translation(_spaced(list(map(str, parts))), 0.0, 0, 0.0)]
        choices = [
            repeat(Translation(part, 0.0, 0, 0.0)) if isinstance(part, str) else next(ranked)
            for part in parts
        ]
        joined = []
        for row in zip(*choices, strict=False):
            text, missing = _restored(parts, [each.text for each in row])
            log_prob, tokens = sum(each.log_prob for each in row), sum(each.tokens for each in row)
            score = log_prob / tokens**self.options.length_penalty
            attention = [alignment for each in row for alignment in each.attention]
            joined.append(Translation(text, log_prob, tokens, score, attention, missing))
        return joined


def _restored(parts: list[SourcePart | str], texts: list[str]) -> tuple[str, list[str]]:
    """Join the parts' translations and restore their placeholders. Also return what they lack."""
    sources = [None if isinstance(part, str) else part.masked for part in parts]
    sentences, missing = list[str](), list[str]()
    for _, group in groupby(zip(sources, texts, strict=True), lambda pair: id(pair[0])):
        (masked, *_), translations = zip(*group, strict=True)
        text = _spaced(list(translations))
        sentences.append(masked.restore(text) if masked else text)
        missing += masked.missing_from(text) if masked else []
    return _spaced(sentences), missing


def _spaced(texts: list[str]) -> str:
    return "".join([*(text + " " * (not is_wide(text[-1:])) for text in texts[:-1]), *texts[-1:]])


def _sequences(parts: list[SourcePart]) -> Sequences:
    return Sequences.of([part.ids for part in parts])


def _group_indices(groups: Sequence[Sequence[object]]) -> Ints:
    """For each member of each group, the group's index."""
    return np.repeat(np.arange(len(groups)), list(map(len, groups)))
