"""The interface of a language model, and everything that is built on it."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np

from nextword.core import files
from nextword.core.arrays import Array, Doubles, Floats, Ids, Ints
from nextword.core.errors import NextwordError, excerpt
from nextword.core.options import require_count
from nextword.core.parallel import ordered_map, slices
from nextword.core.progress import log, track
from nextword.lm import blanks, completion, generation, inspection
from nextword.lm.options import SamplingOptions
from nextword.lm.sampling import largest
from nextword.lm.scores import Evaluation, Scores, ScoreSummary, TokenScore, Totals
from nextword.text.model import TextModel
from nextword.text.options import ReadOptions
from nextword.text.source import Block, Files, Lines, Source, token_list_block
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import START, UNKNOWN

Item = TypeVar("Item")
Result = TypeVar("Result")
Text = str | Sequence[str]
"""A string, or its tokens."""
State = Any
"""What a model remembers of the tokens so far. It is never changed in place."""

_TEXTS_PER_BATCH = 128


class LanguageModel(TextModel):
    """Gives the probability of the next token. Logarithms are natural.

    A subclass supplies the four abstract methods. No method changes the model, so threads can
    share one.
    """

    noun = "a language model"
    reads_running_text = False
    """Whether the state carries anything from one sentence into the next."""
    is_normalised = True
    """Whether its scores are probabilities. Stupid backoff's are not."""
    knows_its_tokenizer = True
    """An ARPA file does not."""

    @abstractmethod
    def start_state(self) -> State:
        """The state before a text's first token."""

    @abstractmethod
    def advance(self, state: State, ids: Ids) -> tuple[Doubles, State]:
        """Read on from a state: each id's log-probability, and the state after the last."""

    @abstractmethod
    def score_sentences(self, ids: Ids) -> Doubles:
        """Each id's log-probability, with each sentence, closed by `END`, taken by itself."""

    @abstractmethod
    def next_probabilities(self, state: State) -> Floats:
        """A new array with the probability of every id."""

    def step(self, states: Sequence[State], tokens: Sequence[int]) -> list[State]:
        """Add one token to each of several texts."""
        pairs = zip(states, tokens, strict=True)
        return [self.skip(state, np.array([token], np.int32)) for state, token in pairs]

    def skip(self, state: State, ids: Ids) -> State:
        """`advance`, for when only the state is wanted."""
        return self.advance(state, ids)[1]

    def log_prob_next(self, state: State, token: int) -> float:
        return float(self.advance(state, np.array([token], np.int32))[0][0])

    def outlooks(self, state: State, ids: Ids) -> list[State]:
        """The state before each of a few ids. They need only serve to predict, not to read on."""
        return list(accumulate(ids[:-1, None], self.skip, initial=state))

    def map_blocks(
        self,
        function: Callable[[Item], Result],
        blocks: Iterable[Item],
        threads: int | None,
        read_ahead: bool,
    ) -> Iterator[Result]:
        """Score blocks in order, with this many threads. Without `read_ahead`, one at a time."""
        return ordered_map(function, blocks, threads if read_ahead else 1)

    def best_next(self, state: State, top: int, allow_unknown: bool) -> tuple[Ints, Array]:
        """The likeliest ids that may be offered, likeliest first, and their probabilities."""
        probabilities = self.offered(state, allow_unknown)
        ids = largest(probabilities, top)
        ids = ids[probabilities[ids] > 0]
        return ids, probabilities[ids]

    def log_prob(self, line: Text) -> float:
        """The log-probability of one sentence, its end included."""
        return float(self.log_probs([line])[0])

    def log_probs(self, lines: Lines, *, threads: int | None = None) -> Doubles:
        """`log_prob` of each line, computed in batches on all cores."""
        blocks = self.score(lines=lines, threads=threads)
        return np.concatenate([np.empty(0), *map(Scores.log_probs, blocks)])

    def token_log_probs(self, line: Text) -> list[TokenScore]:
        """Each token of a sentence, with its log-probability and whether it is unknown."""
        (scores,) = self.score(lines=[line])
        return next(scores.by_token())

    def score(
        self, corpus: Files | None = None, *, lines: Lines | None = None, **options: Any
    ) -> Iterator[Scores]:
        """Stream the scores of every line or JSON record. The options are `ReadOptions`."""
        reading = ReadOptions.from_keywords(options)
        source = Source(corpus, lines, reading)
        blocks = source.records(self.tokenizer.unit, self.tokenizer.keeps_text_whole)
        # Reading ahead from a pipe would hold back the answers that its writer may be waiting for.
        read_ahead = not any(map(files.is_streamed, source.paths))
        return self.map_blocks(self.score_block, blocks, reading.threads, read_ahead)

    def evaluate(
        self, corpus: Files | None = None, *, lines: Lines | None = None, **options: Any
    ) -> Evaluation:
        """Perplexity and its relatives, on files or on `lines`. The options are `ReadOptions`."""
        reading = ReadOptions.from_keywords(options)
        source = Source(corpus, lines, reading)
        blocks = source.sentences(self.tokenizer.unit, self.tokenizer.keeps_text_whole)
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
        result = Evaluation.of(totals, self.tokenizer.name, self.reads_running_text)
        return result if self.is_normalised else ScoreSummary.instead_of(result)

    def warn_if_mostly_unknown(self, unknown: int, words: int) -> None:
        if 2 * unknown > words:
            log.warning(
                "Most of these words are unknown to the model. Check that the text has the case "
                f"and language of its corpus, and suits its tokenizer ({self.tokenizer})."
            )

    def predict(
        self,
        context: Text = "",
        top: int = 10,
        *,
        complete: bool = False,
        allow_unknown: bool = False,
    ) -> list[tuple[str, float]]:
        """The likeliest next tokens, with their probabilities.

        With `complete`, the context's last word is taken as partly typed: the results are whole
        words that start with it, and their probabilities given that start. If the context has a
        blank, `___`, they are the words for that place, given the whole sentence.
        """
        require_count("top", top)
        if isinstance(context, str) and blanks.BLANK.search(context):
            return blanks.fill(self, context, top)
        if complete and (found := completion.complete(self, context, top)) is not None:
            return found
        return self.guesses(self.state_after(context), top, allow_unknown)

    def generate(self, prompt: str = "", **options: Any) -> str:
        """The prompt, continued to the end of its sentence. The options are `SamplingOptions`.

        A character model goes on past line ends, up to `max_tokens`.
        """
        return "".join([prompt, *self.stream(prompt, **options)])

    def generate_many(self, count: int, prompt: str = "", **options: Any) -> list[str]:
        """Several texts, drawn side by side, which is far quicker for a neural model."""
        require_count("count", count)
        sampling, state = SamplingOptions.from_keywords(options), self.state_after(prompt)
        drawn: list[list[str]] = [[] for _ in range(count)]
        for batch in slices(count, _TEXTS_PER_BATCH):
            for each in generation.draw(self, state, range(count)[batch], sampling):
                drawn[each.text].append(each.token)
        return [
            "".join([prompt, *generation.continuation(self.tokenizer, prompt, tokens)])
            for tokens in drawn
        ]

    def stream(self, prompt: str = "", **options: Any) -> Iterator[str]:
        """What `generate` adds to the prompt, a token at a time."""
        drawn = generation.draw(
            self, self.state_after(prompt), [0], SamplingOptions.from_keywords(options)
        )
        return generation.continuation(self.tokenizer, prompt, (each.token for each in drawn))

    def surprises(self, text: str, top: int = 5) -> inspection.Surprises:
        """Each token as it is written, with its log-probability and the model's own guesses."""
        require_count("top", top)
        return inspection.Surprises(inspection.read(self, text, top, is_finished=True))

    def guesses(
        self, state: State, top: int, allow_unknown: bool = False
    ) -> list[tuple[str, float]]:
        ids, likelihoods = self.best_next(state, top, allow_unknown)
        return list(zip(map(self.vocabulary.__getitem__, ids), likelihoods.tolist(), strict=True))

    @cached_property
    def pieces(self) -> completion.Pieces:
        return completion.Pieces(self.tokenizer, self.vocabulary)

    def score_block(self, block: Block) -> Scores:
        tokens = self.tokenizer.split(block, keep_blank=True)
        ids = self.vocabulary.encode(tokens)
        return Scores(block, tokens, ids, self.score_sentences(ids))

    def _split_context(self, context: Text) -> Tokens:
        """The tokens of an unfinished text, so without its last end of sentence."""
        if isinstance(context, str):
            block = Block.of_text(context, self.tokenizer.unit)
        elif isinstance(context, Sequence):
            block = token_list_block([context])
        else:
            raise NextwordError(f"Expected a string or a list of tokens, not {excerpt(context)}.")
        return self.tokenizer.split(block, keep_blank=True).select(slice(-1))

    def ids_of(self, context: Text) -> Ids:
        return self.vocabulary.encode(self._split_context(context))

    def state_after(self, context: Text) -> State:
        """The state once an unfinished text has been read."""
        ids = self.ids_of(context)
        if unknown := np.count_nonzero(ids == UNKNOWN):
            log.info(f"The model does not know {unknown} of the {len(ids)} tokens given.")
        return self.skip(self.start_state(), ids)

    def offered(self, state: State, allow_unknown: bool) -> Floats:
        """`next_probabilities`, with zero for what may not be written."""
        probabilities = self.next_probabilities(state)
        probabilities[START] = 0
        probabilities[UNKNOWN] *= allow_unknown
        return probabilities
