"""Listing a corpus's phrases."""

from typing import NamedTuple, Unpack

from nextword.core.options import takes
from nextword.keywords import PhraseKeywords
from nextword.records.source import Files, Lines, Source
from nextword.text.corpus.encoded import ON_DISK, encode_corpus
from nextword.text.corpus.phrases import scored_pairs
from nextword.text.options import CorpusOptions, PhraseOptions


class ScoredPhrase(NamedTuple):
    words: tuple[str, str]
    occurrences: int
    score: float


@takes(PhraseOptions)
def find_phrases(
    corpus: Files | None = None, *, lines: Lines | None = None, **options: Unpack[PhraseKeywords]
) -> list[ScoredPhrase]:
    """The phrases that `train_vectors` would join with `phrases=True`, best first."""
    settings = PhraseOptions.from_keywords({**options, "phrases": True})
    reading = CorpusOptions.taken_from(settings, min_count=1, max_vocab=None)
    text = encode_corpus(Source(corpus, lines, settings), reading, limits=ON_DISK)
    ids, counts, scores = scored_pairs(
        text.stream, text.vocabulary, text.counts, text.tokenizer, settings
    )
    words = text.vocabulary.tokens.select(ids.ravel()).strings()
    return list(
        map(
            ScoredPhrase,
            zip(words[::2], words[1::2], strict=True),
            counts.tolist(),
            scores.tolist(),
        )
    )
