"""Training word vectors: prepare the corpus and the weights, then run the epochs."""

import math
from functools import partial
from itertools import takewhile
from typing import Any, Unpack

import numpy as np

from nextword.core.arrays import Ints
from nextword.core.errors import NextwordError
from nextword.core.options import takes
from nextword.core.parallel import ordered_map, thread_count
from nextword.core.progress import log, track
from nextword.keywords import VectorKeywords
from nextword.loading.load import load_as
from nextword.records.source import Files, Lines, Source
from nextword.storage.checkpoints import Checkpoints
from nextword.storage.files import PathLike
from nextword.storage.modelfile import StoredModel, array_checksum
from nextword.text.corpus.encoded import ON_DISK, Corpus, encode_corpus
from nextword.vectors.model import WordVectors
from nextword.vectors.options import VectorOptions
from nextword.vectors.subwords import Lengths
from nextword.vectors.train import tables, word2vec
from nextword.vectors.train.composition import damped
from nextword.vectors.train.defaults import with_corpus_defaults, with_model_defaults
from nextword.vectors.train.matrices import Matrices
from nextword.vectors.train.tables import FIRST_WORD

MAX_SOFTMAX_WORDS = 20_000
_PIECE_TOKENS = 256  # Pieces of this size are shuffled.
_PRODUCTS_PER_TASK = 300_000_000  # This keeps a task short.
_FEWEST_TASKS = 16
_LOSSES = {
    "negative": word2vec.NEGATIVE,
    "hierarchical": word2vec.HIERARCHICAL,
    "softmax": word2vec.SOFTMAX,
}


@takes(VectorOptions)
def train_vectors(
    corpus: Files | None = None,
    *,
    lines: Lines | None = None,
    checkpoint: PathLike | None = None,
    resume: bool = False,
    **options: Unpack[VectorKeywords],
) -> WordVectors:
    """Train word vectors with word2vec.

    Give files and folders as `corpus`, or an iterable of strings or of token lists as `lines`.
    The options are those of `nextword train vectors`, such as `dim=300`; `VectorOptions` lists
    them. `init` is a model or its path, to train further. With a `checkpoint` path, the run is
    saved there every minute and on Ctrl-C, and `resume=True` continues it.
    """
    settings = VectorOptions.from_keywords(options)
    base = None if settings.init is None else load_as(WordVectors, settings.init, settings)
    return _train(Source(corpus, lines, settings), settings, base, Checkpoints(checkpoint, resume))


def _train(
    source: Source, options: VectorOptions, base: WordVectors | None, checkpoints: Checkpoints
) -> WordVectors:
    options = with_model_defaults(options, base)
    known = None if base is None else (base.tokenizer, base.vocabulary)
    corpus = encode_corpus(source, options, known, ON_DISK)
    if np.count_nonzero(corpus.counts[FIRST_WORD:]) < 2:
        raise NextwordError(
            f"Fewer than two words reach --min-count {options.min_count}, and vectors need two. "
            "Lower --min-count, or give more text."
        )
    if base is None:  # A listed word that never occurs would keep its random vector.
        corpus = corpus.without_unseen()
    run = _Word2vecRun(corpus, options, base)
    if resumed := checkpoints.begin(run.identity()):
        run.restore(resumed)
        resumed.arrays.clear()  # They have been copied, so free their memory.
    with checkpoints.running():
        while run.epoch < run.epochs:
            run.advance(checkpoints)
            checkpoints.save_if_due(run.snapshot)
    if not any(run.losses):
        raise NextwordError(
            "No word had a neighbour in its line, so there was nothing to learn from. "
            "Give running text, not one word a line."
        )
    return run.vectors()


class _Word2vecRun:
    """The weights, and how far their training has come."""

    def __init__(self, corpus: Corpus, options: VectorOptions, base: WordVectors | None) -> None:
        self.corpus, self.base = corpus, base
        is_tree = options.loss == "hierarchical"
        lengths = base.subwords.lengths if base is not None and base.subwords else None
        lengths = lengths or (Lengths(*options.char_ngrams, True) if options.char_ngrams else None)
        self.weights = weights = Matrices(
            corpus, base, options.dim or 0, is_tree, options.seed, lengths
        )
        tokens = int(weights.counts.sum())
        is_imported = base is not None and base.counts is None
        new_share = 0 if is_imported else corpus.counts[FIRST_WORD:].sum() / tokens
        self.options = options = with_corpus_defaults(options, tokens, new_share)
        settled = options.record()
        self.epochs: int = settled["epochs"]
        self.rate: float = settled["rate"]
        self.negative: int = settled["negative"]
        self.epoch = self.task = self.predictions = 0
        self.loss, self.losses = 0.0, list[float]()

        table, most_targets = self._targets()
        work_per_token = most_targets * weights.width * (settled["window"] + 1)
        piece_tokens = max(1, min(_PIECE_TOKENS, _PRODUCTS_PER_TASK // work_per_token))
        keep_chances = tables.keep_chances(weights.counts, settled["sample"])
        frequencies = corpus.counts * keep_chances.astype(np.float64) * (weights.counts > 0)
        self.setup = word2vec.Setup(
            stream=corpus.stream,
            inputs=weights.flat_inputs,
            outputs=weights.flat_outputs,
            width=weights.width,
            window=settled["window"],
            is_cbow=options.method == "cbow",
            loss=_LOSSES[settled["loss"]],
            keep_chances=keep_chances,
            table=table,
            most_targets=most_targets,
            piece_tokens=piece_tokens,
            parts=damped(weights.parts, frequencies, thread_count(options.threads)),
        )
        self.pieces = math.ceil((len(corpus.stream) - 1) / piece_tokens)
        affordable = _PRODUCTS_PER_TASK // (work_per_token * piece_tokens)
        self.pieces_per_task = max(1, min(affordable, self.pieces // _FEWEST_TASKS))
        self.tasks = math.ceil(self.pieces / self.pieces_per_task)

    def _targets(self) -> tuple[Ints, int]:
        """The loss's table, and the most targets that one prediction has."""
        counts = self.weights.counts
        if self.options.loss == "negative":
            return tables.alias_table(counts), 1 + self.negative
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
        workspace = word2vec.new_workspace(self.setup)
        return word2vec.train_pieces(self.setup, workspace, chosen, self.rate * (1 - done), seed)

    def _mean_loss(self) -> float:
        return self.loss / max(self.predictions, 1)

    def _check_loss(self, loss: float, predictions: int, tolerance: float) -> None:
        """Raise if the loss is over `tolerance` times that of untrained vectors: it diverged."""
        untrained = math.log(2 * len(self.weights.counts))
        if self.options.loss == "negative":
            untrained = (1 + self.negative) * math.log(2)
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
        stored = self.vectors().to_stored()
        progress = {"progress": [self.epoch, self.task, self.loss, self.predictions]}
        arrays = stored.arrays | self.weights.running_arrays()
        return StoredModel(stored.kind, stored.settings | progress, arrays)

    def restore(self, stored: StoredModel) -> None:
        self.weights.restore(stored.arrays)
        self.epoch, self.task, self.loss, self.predictions = stored.settings["progress"]
        self.losses = stored.settings["history"]["losses"]
        log.info(f"Resuming in epoch {min(self.epoch + 1, self.epochs)} of {self.epochs}")

    def vectors(self) -> WordVectors:
        if not self.weights.are_finite():
            raise self._diverged()
        history: dict[str, Any] = {
            "options": self.options.record(),
            "corpus": self.corpus.summary(),
        }
        if self.base is not None:
            history["continued_from"] = self.base.history
        return self.weights.as_vectors(history | {"losses": self.losses})
