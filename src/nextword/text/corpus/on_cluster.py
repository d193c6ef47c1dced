"""Encoding a corpus on a cluster. Only distinct tokens and sampled lines come to this machine."""

import contextlib
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from nextword.cluster.client import Cluster
from nextword.cluster.scratch import ChunkedArray, FileArray, ScratchFolder
from nextword.core.parallel import slices
from nextword.core.progress import track
from nextword.records.shards import Shard, split_files, with_line_numbers
from nextword.records.source import Source
from nextword.text.corpus.encoded import Corpus, CorpusLimits, chosen_corpus, sentences_for
from nextword.text.corpus.numbering import Numbering
from nextword.text.corpus.selection import word_list
from nextword.text.hash_table import keys_of
from nextword.text.options import CorpusOptions
from nextword.text.tokenizers.base import Tokenizer
from nextword.text.tokenizers.fitting import new_tokenizer, spacing_sample
from nextword.text.tokenizers.spacing.sample import SampledLines
from nextword.text.tokens import Tokens
from nextword.text.vocabulary import END


@dataclass(frozen=True)
class SharedText:
    """A corpus's ids, in the scratch folder."""

    cluster: Cluster
    scratch: ScratchFolder
    shards: list[tuple[FileArray, FileArray]]
    """For each shard: its text as local ids, and the map from local ids to merged ids."""

    def stream(self, corpus: Corpus) -> ChunkedArray:
        """Translate the text to the corpus's current ids. It can be called only once."""
        task = partial(_translate_shard, self.scratch, self.scratch.put(corpus.stream))
        pieces = list(track(self.cluster.map(task, self.shards), "Numbering", len(self.shards)))
        for array in chain.from_iterable(self.shards):
            array.delete()
        return ChunkedArray([np.array([END], np.int32), *pieces], np.int32)


def encode_on(
    cluster: Cluster,
    scratch: ScratchFolder,
    source: Source,
    options: CorpusOptions,
    limits: CorpusLimits,
) -> tuple[Corpus, SharedText]:
    """Encode on the workers. The corpus's `stream` is not text: it maps merged ids to final ids."""
    shards = split_files(source.paths, options, options.unit, cluster.threads)
    reading = replace(options, vocab=None, threads=1)
    fit = partial(_fit_tokenizer, reading, scratch.folder)
    paths = [path.resolve() for path in source.paths]
    # Only subwords are fitted on more than the first block.
    (tokenizer,) = (cluster.map if options.tokenizer == "subword" else map)(fit, [paths])
    numbering, saved = Numbering(listed=word_list(options, tokenizer)), []
    task = partial(with_line_numbers, partial(_number_shard, tokenizer, reading, scratch))
    sample = spacing_sample(tokenizer, options)
    for ids, packed, counts, lines in track(cluster.map(task, shards), "Reading", len(shards)):
        if sample:
            sample.add(lines)
        distinct = Tokens.unpack(packed[:].tobytes())
        saved.append((ids, scratch.put(numbering.merge(distinct, keys_of(distinct), counts[:]))))
        limits.check_words(len(numbering), numbering.token_bytes)
    all_ids = np.arange(len(numbering), dtype=np.int32)
    corpus = chosen_corpus(all_ids, numbering, tokenizer, sample, source, options)
    return corpus, SharedText(cluster, scratch, saved)


def _fit_tokenizer(options: CorpusOptions, folder: Path, paths: list[Path]) -> Tokenizer:
    with contextlib.ExitStack() as stack:
        return new_tokenizer(Source(paths, None, options), options, stack, folder)[0]


def _number_shard(
    tokenizer: Tokenizer, options: CorpusOptions, scratch: ScratchFolder, shard: Shard
) -> tuple[FileArray, FileArray, FileArray, SampledLines]:
    """Encode one shard, and write its local ids, its distinct tokens and their counts."""
    numbering, sample = Numbering(), spacing_sample(tokenizer, options)
    blocks = sentences_for(tokenizer, Source.of_parts(shard, options), options)
    parts = numbering.read(blocks, tokenizer, 1, sample)
    ids = scratch.put_all(chain([np.empty(0, np.int32)], parts))
    vocabulary, counts = numbering.finish()
    lines = sample.lines() if sample else {}
    return ids, scratch.put(vocabulary.to_array()), scratch.put(counts), lines


def _translate_shard(
    scratch: ScratchFolder, final_ids: FileArray, shard: tuple[FileArray, FileArray]
) -> FileArray:
    ids, merged_ids = shard
    new_ids = final_ids[:].take(merged_ids[:])
    return scratch.put_all(new_ids.take(ids[part]) for part in slices(len(ids) + 1, 1 << 20))
