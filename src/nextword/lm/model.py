"""What users call on a language model: scoring, evaluation, prediction and generation."""

from collections import deque
from collections.abc import Iterator
from typing import Unpack

import numpy as np

from nextword.core.arrays import Doubles
from nextword.core.options import require_count, takes
from nextword.core.parallel import slices
from nextword.core.progress import track
from nextword.keywords import ReadKeywords, SamplingKeywords
from nextword.lm import blanks, completion, generation, inspection
from nextword.lm.interface import NextTokenModel, Text
from nextword.lm.options import SamplingOptions
from nextword.lm.scores import Evaluation, Scores, ScoreSummary, TokenScore, Totals
from nextword.records.options import ReadOptions
from nextword.records.source import Block, Files, Lines, Source
from nextword.storage import files

_TEXTS_PER_BATCH = 128
_MOST_WAITING_TOKENS = 1 << 21  # A batch's later texts wait in memory while its first is read.
_RESHAPING_OPTIONS = {"temperature", "top_k", "top_p"}


class LanguageModel(NextTokenModel):
    """A model of text, of any family. Logarithms are natural, and threads can share one model."""

    def log_prob(self, line: Text) -> float:
        """Return the log-probability of one sentence, including its end."""
        return float(self.log_probs([line])[0])

    @takes(ReadOptions)
    def log_probs(self, lines: Lines, **options: Unpack[ReadKeywords]) -> Doubles:
        """Return `log_prob` of each line, computed in batches on all cores."""
        blocks = self.score(lines=lines, **options)
        return np.concatenate([np.empty(0), *map(Scores.log_probs, blocks)])

    def token_log_probs(self, line: Text) -> list[TokenScore]:
        """Return each token of a sentence, its log-probability and whether it is unknown."""
        (scores,) = self.score(lines=[line])
        return next(scores.by_token())

    @takes(ReadOptions)
    def score(
        self,
        corpus: Files | None = None,
        *,
        lines: Lines | None = None,
        **options: Unpack[ReadKeywords],
    ) -> Iterator[Scores]:
        """Stream the scores of every line or JSON record. The options are `ReadOptions`."""
        reading = ReadOptions.from_keywords(options)
        source = Source(corpus, lines, reading)
        blocks = source.records(self.tokenizer.unit, self.tokenizer.keeps_blank_lines)
        # Reading ahead from a pipe would hold back the answers that its writer may be waiting for.
        read_ahead = not any(map(files.is_streamed, source.paths))
        return self.map_blocks(self.score_block, blocks, reading.threads, read_ahead)

    @takes(ReadOptions)
    def evaluate(
        self,
        corpus: Files | None = None,
        *,
        lines: Lines | None = None,
        **options: Unpack[ReadKeywords],
    ) -> Evaluation:
        """Measure perplexity and more, on files or on `lines`. The options are `ReadOptions`."""
        reading = ReadOptions.from_keywords(options)
        source = Source(corpus, lines, reading)
        blocks = source.sentences(self.tokenizer.unit, self.tokenizer.keeps_blank_lines)
        state = self.start_state() if self.reads_running_text else None

        def measure(block: Block) -> Totals:
            nonlocal state
            tokens = self.tokenizer.split(block)
            ids = self.vocabulary.encode(tokens)
            if self.reads_running_text:
                log_probs, state = self.advance(state, ids)
            else:
                log_probs = self.score_sentences(ids)
            return Scores(block, tokens, ids, log_probs).totals(self.tokenizer)

        parts = self.map_blocks(measure, blocks, reading.threads, not self.reads_running_text)
        totals = Totals.sum(track(parts, "Scoring"))
        if totals.tokens == totals.sentences:
            raise source.empty_error()
        self.warn_if_mostly_unknown(totals.oov, totals.tokens - totals.sentences)
        result = Evaluation.of(
            totals, self.tokenizer.name, self.reads_running_text, self.attention_window
        )
        return result if self.is_normalised else ScoreSummary.instead_of(result)

    def predict(
        self,
        context: Text = "",
        top: int = 10,
        *,
        complete: bool = False,
        allow_unknown: bool = False,
    ) -> list[tuple[str, float]]:
        """Return the likeliest next tokens, with their probabilities.

        With `complete`, the context's last word is taken as partly typed: the results are whole
        words that start with it, and their probabilities given that start. If the context has a
        blank, `___`, they are the words that fill it, given the text on both sides.
        """
        require_count("top", top)
        if isinstance(context, str) and blanks.has_blank(context):
            return blanks.fill(self, context, top)
        if complete and (found := completion.complete(self, context, top)) is not None:
            return found
        return self.guesses(self.state_after(context), top, allow_unknown)

    @takes(SamplingOptions)
    def generate(self, prompt: str = "", **options: Unpack[SamplingKeywords]) -> str:
        """Continue the prompt until the model ends its unit: a line, a paragraph or a sentence.

        A character model goes on past line ends, up to `max_tokens`.
        """
        return "".join([prompt, *self.stream(prompt, **options)])

    @takes(SamplingOptions)
    def generate_many(
        self, count: int, prompt: str = "", **options: Unpack[SamplingKeywords]
    ) -> list[str]:
        """Generate several texts in batches, which is faster for a neural model."""
        return ["".join([prompt, *pieces]) for pieces in self.stream_many(count, prompt, **options)]

    @takes(SamplingOptions)
    def stream_many(
        self, count: int, prompt: str = "", **options: Unpack[SamplingKeywords]
    ) -> Iterator[Iterator[str]]:
        """For each text of `generate_many`, yield an iterator like `stream`. Memory is bounded."""
        require_count("count", count)
        sampling, state = SamplingOptions.from_keywords(options), self.state_after(prompt)
        size, is_reshaped = _TEXTS_PER_BATCH, sampling.given().keys() & _RESHAPING_OPTIONS
        if self.tokenizer.is_character_level or is_reshaped:  # Such a text may never end.
            size = min(size, _MOST_WAITING_TOKENS // (sampling.max_tokens + 1) + 1)
        batches = (range(count)[batch] for batch in slices(count, size))
        return (
            generation.continuation(self.tokenizer, prompt, tokens)
            for texts in batches
            for tokens in _by_text(generation.draw(self, state, texts, sampling), texts)
        )

    @takes(SamplingOptions)
    def stream(self, prompt: str = "", **options: Unpack[SamplingKeywords]) -> Iterator[str]:
        """Yield what `generate` adds to the prompt, a token at a time."""
        state = self.state_after(prompt)
        drawn = generation.draw(self, state, [0], SamplingOptions.from_keywords(options))
        return generation.continuation(self.tokenizer, prompt, (each.token for each in drawn))

    def surprises(self, text: str, top: int = 5) -> inspection.Surprises:
        """Return each token as written, with its log-probability and the top predictions."""
        require_count("top", top)
        return inspection.Surprises(inspection.read(self, text, top, is_finished=True))


def _by_text(drawn: Iterator[generation.Drawn], texts: range) -> Iterator[Iterator[str]]:
    """Separate a batch's interleaved tokens into one lazy iterator for each text."""
    waiting: dict[int, deque[str]] = {text: deque() for text in texts}

    def tokens(queue: deque[str]) -> Iterator[str]:
        while True:
            if queue:
                yield queue.popleft()
            elif each := next(drawn, None):
                waiting[each.text].append(each.token)
            else:
                return

    return map(tokens, waiting.values())
