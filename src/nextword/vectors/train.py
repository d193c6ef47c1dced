"""Training word vectors: prepare the corpus and the weights, then run the epochs."""

import math
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from nextword.core.arrays import Ints, aligned_zeros
from nextword.core.checkpoints import Checkpoints
from nextword.core.errors import NextwordError
from nextword.core.files import PathLike
from nextword.core.modelfile import StoredModel, array_checksum
from nextword.core.parallel import ordered_map
from nextword.core.progress import log, track
from nextword.core.simd import WIDE
from nextword.text.corpus import Corpus, encode_corpus
from nextword.text.source import Files, Lines, Source
from nextword.vectors import tables, word2vec
from nextword.vectors.defaults import with_defaults
from nextword.vectors.model import WordVectors
from nextword.vectors.options import VectorOptions
from nextword.vectors.tables import FIRST_WORD

MAX_SOFTMAX_WORDS = 20_000
_PIECE_TOKENS = 256  # the unit that is shuffled
_PRODUCTS_PER_TASK = 300_000_000  # some tens of milliseconds
_FEWEST_TASKS = 16
_LOSSES = {
    "negative": word2vec.NEGATIVE,
    "hierarchical": word2vec.HIERARCHICAL,
    "softmax": word2vec.SOFTMAX,
}


def train(
    corpus: Files | None,
    lines: Lines | None,
    options: VectorOptions,
    base: WordVectors | None,
    checkpoint: PathLike | None,
    resume: bool,
) -> WordVectors:
    known = None if base is None else (base.tokenizer, base.vocabulary)
    encoded = encode_corpus(Source(corpus, lines, options), options, known, on_disk=True)
    if np.count_nonzero(encoded.counts[FIRST_WORD:]) < 2:
        raise NextwordError(
            f"Only one word reaches --min-count {options.min_count}, and vectors need two. "
            "Lower --min-count, or give more text."
        )
    if base is None:  # a listed word that never occurs would keep its random vector
        encoded = encoded.without_unseen()
    run = _Run(encoded, with_defaults(options, encoded.counts, base), base)
    checkpoints = Checkpoints(None if checkpoint is None else Path(checkpoint), run.identity())
    if resume:
        run.restore(checkpoints.resume())
    with checkpoints.running():
        while run.epoch < run.epochs:
            run.advance(checkpoints)
            checkpoints.save_if_due(run.snapshot)
    return run.result()


class _Run:
    """The weights, and how far their training has come."""

    def __init__(self, corpus: Corpus, options: VectorOptions, base: WordVectors | None) -> None:
        assert options.dim and options.epochs and options.loss  # noqa: PT018
        assert options.rate is not None and options.sample is not None  # noqa: PT018
        self.corpus, self.options, self.base = corpus, options, base
        self.dim, self.epochs, self.rate = options.dim, options.epochs, options.rate
        self.epoch = self.task = self.predictions = 0
        self.loss, self.losses = 0.0, list[float]()

        size, width = len(corpus.vocabulary), math.ceil(self.dim / WIDE) * WIDE
        inputs, outputs = aligned_zeros(size * width), aligned_zeros(size * width)
        self.inputs, self.outputs = (
            flat.reshape(size, width)[:, : self.dim] for flat in (inputs, outputs)
        )
        self._initialise()
        table, most_targets = self._targets()
        work_per_token = most_targets * width * (options.window + 1)
        piece_tokens = max(1, min(_PIECE_TOKENS, _PRODUCTS_PER_TASK // work_per_token))
        self.setup = word2vec.Setup(
            stream=corpus.stream,
            inputs=inputs,
            outputs=outputs,
            width=width,
            window=options.window,
            is_cbow=options.method == "cbow",
            loss=_LOSSES[options.loss],
            keep_chances=tables.keep_chances(corpus.counts, options.sample),
            table=table,
            most_targets=most_targets,
            piece_tokens=piece_tokens,
        )
        self.pieces = math.ceil((len(corpus.stream) - 1) / piece_tokens)
        affordable = _PRODUCTS_PER_TASK // (work_per_token * piece_tokens)
        self.pieces_per_task = max(1, min(affordable, self.pieces // _FEWEST_TASKS))
        self.tasks = math.ceil(self.pieces / self.pieces_per_task)

    def _initialise(self) -> None:
        random = np.random.default_rng(self.options.seed)
        self.inputs[:] = (2 * random.random(self.inputs.shape, np.float32) - 1) / self.dim
        if self.base is not None:
            known = slice(FIRST_WORD, FIRST_WORD + len(self.base))
            self.inputs[known] = self.base.vectors
            if self.base.context_vectors is not None and self.options.loss != "hierarchical":
                self.outputs[known] = self.base.context_vectors

    def _targets(self) -> tuple[Ints, int]:
        """The loss's table, and the most targets that one prediction has."""
        counts = self.corpus.counts
        if self.options.loss == "negative":
            return tables.alias_table(counts), 1 + self.options.negative
        if self.options.loss == "hierarchical":
            return tables.huffman_links(counts)
        if (words := len(counts) - FIRST_WORD) > MAX_SOFTMAX_WORDS:
            raise NextwordError(
                f"The exact softmax is limited to {MAX_SOFTMAX_WORDS:,} words, and this vocabulary "
                f"has {words:,}. Use --max-vocab, or --loss negative or hierarchical."
            )
        return counts, words

    def advance(self, checkpoints: Checkpoints) -> None:
        """Train to the end of this epoch, or until a checkpoint is due."""
        random = np.random.default_rng([self.options.seed, self.epoch + 1])
        seed = int(random.integers(1 << 62))
        starts = 1 + random.permutation(self.pieces) * self.setup.piece_tokens
        first = self.task
        tasks = takewhile(
            lambda task: task == first or not checkpoints.is_due(), range(first, self.tasks)
        )
        results = ordered_map(partial(self._train, starts, seed), tasks, self.options.threads)
        title = f"Epoch {self.epoch + 1} of {self.epochs}"
        for loss, predictions in track(
            results, lambda: f"{title}: loss {self._mean_loss():.3f}", self.tasks, first
        ):
            self.loss, self.predictions = self.loss + loss, self.predictions + predictions
            self.task += 1
            self._check_loss(loss, predictions, 20)
        if self.task == self.tasks:
            self._check_loss(self.loss, self.predictions, 3)
            log.info(f"{title}: loss {self._mean_loss():.4f}")
            self.losses.append(self._mean_loss())
            self.epoch, self.task, self.loss, self.predictions = self.epoch + 1, 0, 0.0, 0

    def _train(self, starts: Ints, seed: int, task: int) -> tuple[float, int]:
        first = task * self.pieces_per_task
        chosen = starts[first : first + self.pieces_per_task]
        done = (self.epoch + (first + np.arange(len(chosen))) / self.pieces) / self.epochs
        scratch = word2vec.new_scratch(self.setup)
        return word2vec.train_pieces(self.setup, scratch, chosen, self.rate * (1 - done), seed)

    def _mean_loss(self) -> float:
        return self.loss / max(self.predictions, 1)

    def _check_loss(self, loss: float, predictions: int, tolerance: float) -> None:
        """Untrained vectors lose at most this much, so several times more means divergence."""
        is_sampled = self.options.loss == "negative"
        untrained = math.log(
            2 ** (1 + self.options.negative) if is_sampled else 2 * len(self.inputs)
        )
        if not loss <= tolerance * untrained * predictions:
            raise self._diverged()

    def _diverged(self) -> NextwordError:
        return NextwordError(
            f"Training diverged at a rate of {self.rate:g}, and nothing was saved. "
            f"Try a lower one, such as --rate {min(self.rate / 4, 0.025):g}."
        )

    def identity(self) -> dict[str, Any]:
        return {
            "kind": WordVectors.kind,
            **self.options.record(),
            **self.corpus.identity(),
            "--init checksum": None if self.base is None else array_checksum(self.base.vectors),
        }

    def snapshot(self) -> StoredModel:
        stored = self.result(is_final=False).to_stored()
        progress = [self.epoch, self.task, self.loss, self.predictions]
        return StoredModel(
            stored.kind,
            stored.settings | {"progress": progress},
            stored.arrays
            | {"running_inputs": self.inputs.copy(), "running_outputs": self.outputs.copy()},
        )

    def restore(self, stored: StoredModel) -> None:
        self.inputs[:], self.outputs[:] = (
            stored.arrays["running_inputs"],
            stored.arrays["running_outputs"],
        )
        self.epoch, self.task, self.loss, self.predictions = stored.settings["progress"]
        self.losses = stored.settings["history"]["losses"]
        log.info(f"Resuming in epoch {min(self.epoch + 1, self.epochs)} of {self.epochs}")

    def result(self, is_final: bool = True) -> WordVectors:
        if not (np.isfinite(self.inputs).all() and np.isfinite(self.outputs).all()):
            raise self._diverged()
        if is_final and not any(self.losses):
            raise NextwordError(
                "No word had a neighbour in its line, so there was nothing to learn from. Give "
                "running text, not one word a line; for a tiny corpus, try --sample 0."
            )
        counts = self.corpus.counts.copy()
        if self.base is not None and self.base.counts is not None:
            counts[FIRST_WORD : FIRST_WORD + len(self.base)] += self.base.counts
        ranked = FIRST_WORD + np.argsort(-counts[FIRST_WORD:], kind="stable")
        if self.base is not None and self.base.counts is None:  # its own order is all it knows
            ranked.sort()
        history = {
            "options": self.options.record(),
            "corpus": self.corpus.summary(),
            "losses": self.losses,
        }
        if self.base is not None:
            history["continued_from"] = self.base.history
        has_context = is_final and self.options.loss != "hierarchical"
        return WordVectors(
            self.corpus.vocabulary.select(ranked),
            self.inputs[ranked],
            self.corpus.tokenizer,
            counts=counts[ranked],
            context_vectors=self.outputs[ranked] if has_context else None,
            history=history,
        )
