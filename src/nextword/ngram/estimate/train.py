"""Training an n-gram model: encode, count, smooth, and drop what is pruned.

It works in memory if that is sure to fit, and otherwise on disk. The model is the same.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from nextword.cluster.scratch import ChunkedArray, scratch_in
from nextword.core.arrays import Ints
from nextword.core.errors import NextwordError
from nextword.core.memory import format_size
from nextword.core.options import takes
from nextword.core.parallel import Threads, thread_count
from nextword.core.progress import log
from nextword.keywords import NgramKeywords
from nextword.ngram.estimate.counting import count_into_trie, in_trie_order
from nextword.ngram.estimate.discounts import discounts_by_order
from nextword.ngram.estimate.memory_budget import MemoryBudget
from nextword.ngram.estimate.on_disk.counting import count_into_files
from nextword.ngram.estimate.on_disk.runner import TaskRunner
from nextword.ngram.estimate.on_disk.smoothing import smooth_files
from nextword.ngram.estimate.rows import Pruning
from nextword.ngram.estimate.smoothing import LmplzSettings, Smoother, smooth
from nextword.ngram.model import NgramModel
from nextword.ngram.options import NgramOptions
from nextword.ngram.trie.count_codes import LARGEST_COUNT
from nextword.ngram.trie.packed import Trie
from nextword.ngram.trie.subset import subset
from nextword.records.source import Files, Lines, Source
from nextword.storage.growing import GrowingArray
from nextword.text.corpus.encoded import Corpus, CorpusLimits, encode_corpus
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.vocabulary import END, Vocabulary

if TYPE_CHECKING:
    from distributed import Client

_PACKING_BYTES = 320  # This is per record, since several runs wait to be written.
_USUAL = LmplzSettings()


@takes(NgramOptions)
def train_ngram(
    corpus: Files | None = None,
    *,
    lines: Lines | None = None,
    scheduler: "str | Client | None" = None,
    **options: Unpack[NgramKeywords],
) -> NgramModel:
    """Train an n-gram model, by default with interpolated modified Kneser-Ney smoothing.

    Give files and folders as `corpus`, or an iterable of strings or of token lists as `lines`.
    With a `scheduler`, a Dask client or an address, that cluster does the work. The options are
    those of `nextword train ngram`, such as `order=3` or `memory="2G"`; `NgramOptions` lists them.
    """
    settings = NgramOptions.from_keywords(options)
    source = Source(corpus, lines, settings)
    if scheduler is None:
        return estimate(source, settings)
    if lines is not None:
        raise NextwordError("Workers read the corpus themselves, so give files, not lines=.")
    return _estimate_on(scheduler, source, settings)


def estimate(
    source: Source,
    options: NgramOptions,
    tokenizer: Tokenizer | None = None,
    lmplz: LmplzSettings = _USUAL,
) -> NgramModel:
    """Train on this machine."""
    budget, wanted = MemoryBudget.of(options), thread_count(options.threads)
    options, limits = replace(options, threads=budget.threads(wanted)), _limits(options, budget)
    known = (tokenizer, Vocabulary.of([])) if tokenizer else None
    corpus = in_trie_order(encode_corpus(source, options, known, limits), options.threads)
    job, words = _Estimator(corpus, options, lmplz), len(corpus.vocabulary)
    del corpus  # The job frees it after counting.
    threads = budget.threads(wanted, words)
    if options.order == 1 or budget.holds(job.counts, options.order, threads):
        return job.in_memory(threads)
    with scratch_in(limits.folder) as scratch:
        log.info(f"To stay within {format_size(budget.cap)}, working in {scratch.folder.parent}")
        runner = TaskRunner(Threads(threads), threads, scratch, budget.task_bytes(threads, words))
        return job.in_files(runner, limits)


def estimate_encoded(corpus: Corpus, options: NgramOptions) -> NgramModel:
    """Train in memory. The corpus's ids may be overwritten."""
    job = _Estimator(in_trie_order(corpus, options.threads), options)
    return job.in_memory(options.threads)


def _estimate_on(scheduler: "str | Client", source: Source, options: NgramOptions) -> NgramModel:
    from nextword.cluster.client import connected
    from nextword.text.corpus.on_cluster import encode_on

    limits = _limits(options, MemoryBudget.of(options))
    with (
        scratch_in(limits.folder) as scratch,
        connected(scheduler, source.paths, scratch.folder) as cluster,
    ):
        budget = MemoryBudget.of(options, cluster.least_memory)
        wanted = cluster.tasks_per_worker
        cluster.tasks_per_worker = budget.threads(wanted)
        corpus, text = encode_on(cluster, scratch, source, options, limits)
        if options.order == 1:  # Unigrams need only the word counts.
            return estimate_encoded(corpus, options)
        corpus = in_trie_order(corpus, options.threads)
        job = _Estimator(corpus, options)
        cluster.tasks_per_worker = budget.threads(wanted, len(corpus.vocabulary))
        task_bytes = budget.task_bytes(cluster.tasks_per_worker, len(corpus.vocabulary))
        runner = TaskRunner(cluster, cluster.threads, scratch, task_bytes)
        return job.in_files(runner, limits, text.stream(corpus))


def _limits(options: NgramOptions, budget: MemoryBudget) -> CorpusLimits:
    return CorpusLimits(budget.id_bytes, options.scratch_folder(), budget.check_words)


class _Estimator:
    def __init__(
        self, corpus: Corpus, options: NgramOptions, lmplz: LmplzSettings = _USUAL
    ) -> None:
        if corpus.counts.sum() > LARGEST_COUNT:
            raise NextwordError(f"A corpus may have up to {LARGEST_COUNT:,} tokens. Use less text.")
        self._corpus, self._options, self._lmplz = corpus, options, lmplz
        self.counts, self._is_adjusted = corpus.counts, options.smoothing == "kneser-ney"
        self._pruning = _pruning(corpus, options, lmplz.allowed)
        self._is_word = self._pruning.is_word if self._pruning else np.ones(len(self.counts), bool)
        self._history: dict[str, Any] = {
            "smoothing": options.smoothing,
            "options": options.record(),
            "corpus": corpus.summary(),
        }

    def in_memory(self, threads: int | None) -> NgramModel:
        order = self._options.order
        counts = count_into_trie(self._corpus, order, threads, self._is_adjusted, self._pruning)
        self._free_the_text()
        smooth(counts, self._smoother(counts.tallies, counts.trie.sizes), threads)
        trie = subset(counts.trie, counts.kept, Threads(threads)) if counts.kept else counts.trie
        return self._model(trie)

    def in_files(
        self, runner: TaskRunner, limits: CorpusLimits, stream: ChunkedArray | None = None
    ) -> NgramModel:
        trie = count_into_files(
            self._corpus.stream if stream is None else stream,
            self.counts,
            self._options.order,
            self._is_adjusted,
            self._pruning,
            runner,
        )
        self._free_the_text()
        smooth_files(trie, self._smoother(trie.tallies, trie.sizes), runner)
        records = GrowingArray(np.uint8, max_bytes=0, folder=limits.folder)
        run_size = runner.task_size(max(trie.sizes), _PACKING_BYTES)
        return self._model(subset(trie, trie.kept, runner.workers, records, run_size, trie.discard))

    def _free_the_text(self) -> None:
        """Make the corpus's memory available for smoothing."""
        self._corpus = replace(self._corpus, stream=np.empty(0, np.int32))

    def _smoother(self, tallies: Ints, sizes: list[int]) -> Smoother:
        discounts = discounts_by_order(tallies, sizes, self._options, self._lmplz.fallback)
        if any(map(any, discounts)):
            self._history["discounts"] = [[round(each, 6) for each in row] for row in discounts]
        return Smoother(self._options, discounts, self._is_word, self._lmplz)

    def _model(self, trie: Trie) -> NgramModel:
        vocabulary = self._corpus.vocabulary
        if self._pruning:
            if trie.sizes[1:2] == [0]:
                raise NextwordError(
                    "Pruning would leave no n-gram but single words. Lower --prune."
                )
            vocabulary = vocabulary.select(np.flatnonzero(self._is_word))
        return NgramModel(
            self._corpus.tokenizer, vocabulary, trie, self._history, self._options.miss_rule
        )


def _pruning(corpus: Corpus, options: NgramOptions, allowed: Vocabulary | None) -> Pruning | None:
    if not any(options.prune) and allowed is None:
        return None
    least = options.thresholds[0]
    is_word = (corpus.counts > least) | (least == 0)  # A listed word may have count 0.
    if allowed is not None:
        is_word &= allowed.encode(corpus.vocabulary.tokens, missing=-1) >= 0
    is_word[: END + 1] = True
    if not is_word[END + 1 :].any():
        raise NextwordError(
            "Pruning would leave no word. The commonest is seen "
            f"{corpus.counts[END + 1 :].max(initial=0):,} times: lower the first threshold"
            f"{', or list more words' * (allowed is not None)}."
        )
    return Pruning(options.thresholds, is_word)
