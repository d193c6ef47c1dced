"""The small interface that a language model implements, and that all of `lm` uses."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from nextword.core.arrays import Array, Doubles, Floats, Ids, Ints
from nextword.core.errors import NextwordError, excerpt
from nextword.core.parallel import Item, Result, ordered_map
from nextword.core.progress import log
from nextword.lm.pieces import Pieces
from nextword.lm.sampling import largest
from nextword.lm.scores import Scores
from nextword.records.source import Block, token_list_block
from nextword.text.model import TextModel
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import END, START, UNKNOWN

Text = str | Sequence[str]
"""A string, or its tokens."""
State = Any
"""What a model remembers of the tokens so far. It is never changed in place."""


class NextTokenModel(TextModel):
    """Gives the probability of the next token. Logarithms are natural.

    A model supplies the four abstract methods, and may override the seven after them to be faster.
    No method changes the model, so threads can share one.
    """

    noun = "a language model"
    reads_running_text = False
    """Whether the state carries anything from one sentence into the next."""
    is_slow = False
    """Whether scoring a token costs far more than a table lookup, as in a neural network."""
    search_steps = 400
    """How many distributions a search for the rest of a word may compute."""
    is_normalised = True
    """Whether its scores are probabilities. Stupid backoff's are not."""

    @property
    def knows_its_tokenizer(self) -> bool:
        """This is false for an ARPA or KenLM file, which does not store its tokenizer."""
        return True

    @property
    def reach(self) -> int | None:
        """How many earlier tokens a probability can depend on, if that is limited."""
        return None

    @property
    def attention_window(self) -> int | None:
        """How many earlier tokens it attends to. This is None if its kind has no such choice."""
        return None

    def attended(self, state: State) -> Floats:
        """The weights with which it attends to the last tokens, oldest first, if it does."""
        return np.empty(0, np.float32)

    def for_sampling(self, state: State) -> State:
        """The state to draw the next token from. It need not serve for anything else."""
        return state

    @abstractmethod
    def start_state(self) -> State:
        """Return the state before a text's first token."""

    @abstractmethod
    def advance(self, state: State, ids: Ids) -> tuple[Doubles, State]:
        """Return each id's log-probability, starting from `state`, and the final state."""

    @abstractmethod
    def score_sentences(self, ids: Ids) -> Doubles:
        """Return each id's log-probability. Sentences end with `END` and are independent."""

    @abstractmethod
    def next_probabilities(self, state: State) -> Floats:
        """Return a new array with the probability of every id."""

    def step(self, states: Sequence[State], tokens: Sequence[int]) -> list[State]:
        """Add one token to each of several texts."""
        pairs = zip(states, tokens, strict=True)
        return [self.skip(state, np.array([token], np.int32)) for state, token in pairs]

    def skip(self, state: State, ids: Ids) -> State:
        """Work like `advance`, but return only the state."""
        return self.advance(state, ids)[1]

    def log_prob_next(self, state: State, token: int) -> float:
        return float(self.advance(state, np.array([token], np.int32))[0][0])

    def states_before(self, state: State, ids: Ids) -> list[State]:
        """Return the state before each of a few ids, for prediction only, not for `advance`."""
        return list(accumulate(ids[:-1, None], self.skip, initial=state))

    def estimate_after_each(self, state: State, ids: Ids) -> Doubles:
        """For every token, estimate the log-probability of a few `ids` after `state` and it.

        This only selects candidates for exact scoring. The default leaves out the state.
        """
        sentences = np.tile(np.array([END, *ids, END], np.int32), (len(self.vocabulary), 1))
        sentences[END + 1 :, 0] = np.arange(END + 1, len(sentences))
        log_probs = self.score_sentences(sentences.ravel()).reshape(sentences.shape)
        totals: Doubles = log_probs[:, 1:-1].sum(1)
        return totals

    def map_blocks(
        self,
        function: Callable[[Item], Result],
        blocks: Iterable[Item],
        threads: int | None,
        read_ahead: bool,
    ) -> Iterator[Result]:
        """Score blocks in order, with this many threads. Without `read_ahead`, one at a time.

        A slow model also takes one at a time, because its network has threads of its own.
        """

        def run(block: Item) -> Result:
            with self.using_threads(threads):
                return function(block)

        return ordered_map(run, blocks, threads if read_ahead and not self.is_slow else 1)

    def using_threads(self, threads: int | None) -> AbstractContextManager[None]:
        """Limit the threads of this model's network, if it has one, inside this context."""
        return nullcontext()

    def best_next(self, state: State, top: int, allow_unknown: bool) -> tuple[Ints, Array]:
        """Return the likeliest allowed ids, best first, and their probabilities."""
        probabilities = self.allowed_probabilities(state, allow_unknown)
        ids = largest(probabilities, top)
        ids = ids[probabilities[ids] > 0]
        return ids, probabilities[ids]

    def warn_if_mostly_unknown(self, unknown: int, words: int) -> None:
        if 2 * unknown > words:
            log.warning(
                "Most of these words are unknown to the model. Check that the text has the case "
                f"and language of its corpus, and suits its tokenizer ({self.tokenizer})."
            )

    def guesses(
        self, state: State, top: int, allow_unknown: bool = False
    ) -> list[tuple[str, float]]:
        ids, likelihoods = self.best_next(state, top, allow_unknown)
        return list(zip(map(self.vocabulary.__getitem__, ids), likelihoods.tolist(), strict=True))

    @cached_property
    def pieces(self) -> Pieces:
        return Pieces(self.tokenizer, self.vocabulary)

    def score_block(self, block: Block) -> Scores:
        tokens = self.tokenizer.split(block, keep_blank=True)
        ids = self.vocabulary.encode(tokens)
        return Scores(block, tokens, ids, self.score_sentences(ids))

    def _split_context(self, context: Text) -> Tokens:
        """Tokenise an unfinished text, leaving out its last end of sentence."""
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
        """Return the state after an unfinished text."""
        ids = self.ids_of(context)
        if unknown := np.count_nonzero(ids == UNKNOWN):
            log.info(f"The model does not know {unknown} of the {len(ids)} tokens given.")
        return self.skip(self.start_state(), ids)

    def allowed_probabilities(self, state: State, allow_unknown: bool) -> Floats:
        """Return `next_probabilities`, with zero for `<s>` and, unless allowed, `<unk>`."""
        probabilities = self.next_probabilities(state)
        probabilities[START] = 0
        probabilities[UNKNOWN] *= allow_unknown
        return probabilities
