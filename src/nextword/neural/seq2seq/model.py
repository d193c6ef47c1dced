"""A trained sequence-to-sequence model."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from nextword.core.arrays import Array, Doubles
from nextword.core.errors import NextwordError
from nextword.core.extras import require_extra
from nextword.core.options import require_count, takes
from nextword.core.parallel import slices
from nextword.core.progress import log
from nextword.keywords import EvaluateKeywords, PairKeywords, TranslateKeywords
from nextword.lm.scores import perplexity_of, score_columns
from nextword.neural.model import NetworkModel, TrainedNetwork
from nextword.neural.seq2seq.copying.glossary import read_glossary
from nextword.neural.seq2seq.copying.masking import Masker
from nextword.neural.seq2seq.decoding.scoring import force_decode
from nextword.neural.seq2seq.decoding.splitting import SourceSplitter
from nextword.neural.seq2seq.decoding.steps import Decoder
from nextword.neural.seq2seq.decoding.texts import TextDecoder, Translation
from nextword.neural.seq2seq.lengths import LengthLimits
from nextword.neural.seq2seq.options import (
    MOST_HYPOTHESES,
    MOST_SAMPLES,
    MOST_TOKENS,
    EvaluateOptions,
    TranslateOptions,
)
from nextword.neural.seq2seq.sequences import Codec, Sequences, tidied
from nextword.neural.seq2seq.shape import Seq2seqShape
from nextword.records.options import PairOptions
from nextword.records.pairs import Columns, PairLines, Pairs, read_pairs, refuse_unused_columns
from nextword.records.source import Files, Lines, Source, record_batches
from nextword.storage.modelfile import StoredModel
from nextword.storage.settings import from_settings
from nextword.text.tokenizers.registry import stored_tokenizer
from nextword.text.vocabulary import END, UNKNOWN

if TYPE_CHECKING:
    from nextword.neural.seq2seq.evaluation import TranslationEvaluation
    from nextword.neural.seq2seq.network import Seq2seqNetwork

_LINES_PER_BLOCK, _TRANSLATIONS_PER_BLOCK = 8192, 1 << 16


@dataclass(frozen=True)
class PairLayout:
    """The layout of the training pairs. Later files of pairs are assumed to have the same one."""

    swap: bool
    columns: Columns | None
    multiline_targets: bool
    is_table: bool = False
    by_sentence: bool = False
    """Whether the pairs were single sentences and their translations."""


class Translator(NetworkModel[Seq2seqShape, "Seq2seqNetwork"]):
    """Gives P(target | source), and searches for the likeliest target."""

    kind = "seq2seq"
    noun = "a sequence-to-sequence model"
    shape_class = Seq2seqShape
    takes_pairs = True

    def __init__(
        self,
        codec: Codec,
        trained: TrainedNetwork[Seq2seqShape],
        lengths: LengthLimits,
        layout: PairLayout,
        history: dict[str, Any],
    ) -> None:
        super().__init__(codec.tokenizer, codec.vocabulary)
        tokens, outputs = len(codec.vocabulary), len(trained.weights["bias"])
        if not END + 1 < outputs <= tokens:
            raise ValueError("the softmax does not fit the vocabulary")
        if not all(END < token < outputs for token in codec.placeholder_ids):
            raise ValueError("the softmax lacks the placeholders")
        self.codec, self.lengths, self.layout, self.history = codec, lengths, layout, history
        self._start_runner(trained)
        self._decoder = Decoder(self.runner, self.shape)

    def _new_network(self) -> "Seq2seqNetwork":
        from nextword.neural.seq2seq.network import Seq2seqNetwork

        return Seq2seqNetwork(self.shape, len(self.vocabulary), len(self._trained.weights["bias"]))

    @takes(TranslateOptions)
    def translate(self, lines: Lines, **options: Unpack[TranslateKeywords]) -> list[str]:
        """The best translation of each line, in order. The options are `TranslateOptions`."""
        translations = [best for best, *_ in self.n_best(lines, 1, **options)]
        for line, translation in enumerate(translations, 1):
            translation.warn_if_incomplete(line)
        return [translation.text for translation in translations]

    @takes(TranslateOptions)
    def n_best(
        self,
        lines: Lines,
        count: int = 5,
        *,
        attention: bool = False,
        **options: Unpack[TranslateKeywords],
    ) -> list[list[Translation]]:
        """For each line, up to `count` distinct translations, best first, or `count` samples."""
        batches = self.stream(lines=lines, count=count, attention=attention, **options)
        return [translations for batch in batches for translations in batch]

    @takes(TranslateOptions)
    def stream(
        self,
        corpus: Files | None = None,
        *,
        lines: Lines | None = None,
        count: int = 1,
        attention: bool = False,
        **options: Unpack[TranslateKeywords],
    ) -> Iterator[list[list[Translation]]]:
        """Like `n_best`, but yields a block at a time. Piped lines are handled as they arrive."""
        settings = TranslateOptions.from_keywords(options)
        decoder, done = self._text_decoder(settings, count, attention), 0
        batches = record_batches(Source(corpus, lines, settings))
        if isinstance(lines, list | tuple):  # Larger blocks sort into better batches.
            remaining = chain.from_iterable(batches)
            batches = iter(lambda: list(islice(remaining, _LINES_PER_BLOCK)), [])
        size = _TRANSLATIONS_PER_BLOCK // count + 1
        for texts in (batch[part] for batch in batches for part in slices(len(batch), size)):
            with self.runner.using_threads(settings.threads):
                translations = decoder.translate(texts, range(done + 1, done + 1 + len(texts)))
            yield translations
            done += len(texts)

    def count_tokens(self, source: str) -> int:
        """The number of tokens in this source text."""
        return len(self.codec.encode([tidied(source)])[0])

    @takes(PairOptions)
    def log_probs(self, lines: PairLines, **options: Unpack[PairKeywords]) -> Doubles:
        """log P(target | source) of each (source, target), including the target's end token."""
        settings = PairOptions.from_keywords(options)
        pairs = read_pairs(None, None, lines, settings, self.layout.columns)
        return self._score(pairs, settings.threads)["log_prob"]

    @takes(PairOptions)
    def score(
        self,
        source: Files | None = None,
        target: Files | None = None,
        *,
        lines: PairLines | None = None,
        **options: Unpack[PairKeywords],
    ) -> dict[str, Array]:
        """The `log_prob`, `perplexity`, `tokens` and `oov` of each pair's target.

        A file of pairs is laid out as in training, `swap` included. The options are `PairOptions`.
        """
        settings = PairOptions.from_keywords(options)
        return self._score(self._pairs(source, target, lines, settings), settings.threads)

    @takes(EvaluateOptions)
    def evaluate(
        self,
        source: Files | None = None,
        target: Files | None = None,
        *,
        lines: PairLines | None = None,
        **options: Unpack[EvaluateKeywords],
    ) -> "TranslationEvaluation":
        """BLEU, chrF and perplexity, on pairs given as to `score`. It takes `EvaluateOptions`."""
        require_extra("onnx", "sacrebleu")
        from nextword.neural.seq2seq.evaluation import compare

        settings = EvaluateOptions.from_keywords(options)
        given = self._pairs(source, target, lines, settings)
        # As in sacreBLEU, a pair with one blank side counts. A pair with two does not.
        sides = zip(given.sources, given.targets, strict=True)
        pairs = given.select(first.strip() or second.strip() for first, second in sides)
        if blank := len(pairs) - len(given.without_blanks()):
            log.warning(
                f"{blank:,} of the {len(pairs):,} pairs have a blank side, and are counted."
            )
        sources, targets = self._encoded(pairs)
        with self.runner.using_threads(settings.threads):
            found = self._text_decoder(settings, 1, False).translate(pairs.sources, pairs.lines)
            nats = -force_decode(self._decoder, sources, targets).log_probs.sum() / len(targets.ids)
        return compare(
            [best.text for (best,) in found],
            pairs.targets,
            sources.lengths - 1,
            settings.lowercase or self.tokenizer.lowercase,
            perplexity_of(nats),
            len(targets.ids),
        )

    def _score(self, pairs: Pairs, threads: int | None) -> dict[str, Array]:
        sources, targets = self._encoded(pairs)
        with self.runner.using_threads(threads):
            log_probs = force_decode(self._decoder, sources, targets).log_probs
        oov = np.diff(np.searchsorted(np.flatnonzero(targets.ids == UNKNOWN), targets.offsets))
        return score_columns(log_probs, targets.lengths, oov)

    def _text_decoder(
        self, options: TranslateOptions | EvaluateOptions, count: int, attention: bool
    ) -> TextDecoder:
        require_count("n_best", count)
        if not options.sample and count > (widest := options.beam or MOST_HYPOTHESES):
            raise NextwordError(
                f"--n-best is {count}, but the beam holds {widest}. Ask for fewer, or widen --beam."
            )
        if count > MOST_SAMPLES:
            raise NextwordError(
                f"--n-best is {count}, and a line can have at most {MOST_SAMPLES:,} samples. "
                "For more, repeat the line in the input."
            )
        if attention and not self.shape.attention:
            raise NextwordError(
                "This model was trained with --no-attention, so it has no weights to show."
            )
        glossary = (
            None if options.glossary is None else read_glossary(options.glossary, options.encoding)
        )
        if glossary and not self.codec.masker.rules.takes_terms:
            raise NextwordError(
                "This model has not learned to place a glossary's terms. Train a new one with the "
                "subword tokenizer, on a few hundred or more texts and their translations."
            )
        splitter = SourceSplitter(self.codec, self.lengths, self.layout.by_sentence, glossary)
        multiline = self.layout.multiline_targets
        return TextDecoder(self._decoder, splitter, multiline, options, count, attention)

    def _pairs(
        self,
        source: Files | None,
        target: Files | None,
        lines: PairLines | None,
        options: PairOptions,
    ) -> Pairs:
        pairs = read_pairs(source, target, lines, options, self.layout.columns)
        pairs = pairs.swapped_like(self.layout.is_table) if self.layout.swap else pairs
        refuse_unused_columns(options, pairs)
        pairs.show_first()
        return pairs

    def _encoded(self, pairs: Pairs) -> tuple[Sequences, Sequences]:
        sources, targets = self.codec.encode_pairs(pairs.sources, pairs.targets)
        lengths = np.maximum(sources.lengths, targets.lengths) - 1
        if lengths.max(initial=0) > MOST_TOKENS:
            index = int(np.argmax(lengths > MOST_TOKENS))
            raise NextwordError(
                f"{pairs.name}, line {pairs.lines[index]:,}: a text has {lengths[index]:,} tokens, "
                f"and at most {MOST_TOKENS:,} can be scored. Cut the pair into sentences."
            )
        return sources, targets

    def info(self) -> dict[str, Any]:
        return self._network_info() | vars(self.layout) | self.history

    def to_stored(self) -> StoredModel:
        masker = self.codec.masker
        parts = {"lengths": self.lengths, "layout": self.layout}
        settings = {name: vars(part) for name, part in (parts | {"copying": masker.rules}).items()}
        return self._stored_with_network(settings, masker.to_arrays())

    @classmethod
    def from_stored(cls, stored: StoredModel) -> Self:
        settings, layout = stored.settings, stored.settings["layout"]
        tokenizer, vocabulary = stored_tokenizer(stored), cls._stored_vocabulary(stored)
        lengths = from_settings(LengthLimits, settings["lengths"])
        codec = Codec(tokenizer, vocabulary, Masker.from_stored(stored))
        if "by_sentence" not in layout:  # Older formats do not record it.
            is_prose = codec.has_mostly_words() and not layout["multiline_targets"]
            layout = layout | {"by_sentence": is_prose and lengths.suggest_sentences()}
        columns = layout["columns"] and Columns(*layout["columns"])
        return cls(
            codec,
            TrainedNetwork.from_stored(stored, Seq2seqShape),
            lengths,
            from_settings(PairLayout, layout | {"columns": columns}),
            settings["history"],
        )
