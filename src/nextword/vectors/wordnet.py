"""WordNet (Miller 1995), through NLTK: the hand-made kind of word meaning that vectors replaced."""

import contextlib
import io
import warnings
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Any, Unpack

import nltk
import numpy as np
from nltk.corpus.reader import WordNetCorpusReader

from nextword.core.arrays import Doubles
from nextword.core.errors import NextwordError, did_you_mean, excerpt
from nextword.core.options import takes
from nextword.keywords import QuestionKeywords
from nextword.loading.options import LoadOptions
from nextword.records.options import ReadOptions
from nextword.records.questions import Analogies, WordPair, read_questions
from nextword.records.source import Files, Lines, Source
from nextword.storage.model import Model
from nextword.storage.modelfile import StoredModel
from nextword.storage.registry import Format
from nextword.text.tokenizers.base import Tokenizer
from nextword.vectors.evaluation import SimilarityResult
from nextword.vectors.model import UnknownWordError
from nextword.vectors.options import QuestionOptions
from nextword.vectors.spelling import similar_spellings

_SYSTEM_FOLDER = Path("/usr/share/wordnet")
_LEXICOGRAPHER_FILES = 45
_HOW_TO_GET = (
    "Get it with: python -m nltk.downloader wordnet (or Debian's package wordnet-base), or name "
    "the folder that has data.noun, as in wordnet:FOLDER."
)


class _Reader(WordNetCorpusReader):  # type: ignore[misc]
    """Reads a folder on its own. NLTK also wants its own copy, and a file that Debian omits."""

    def map_wn(self, version: str = "wordnet") -> None:
        return None

    def open(self, file: str) -> Any:
        if file == "lexnames":
            return io.StringIO("".join(f"{at} file{at} 0\n" for at in range(_LEXICOGRAPHER_FILES)))
        return super().open(file)


def open_wordnet(path: Path, file_format: Format, options: LoadOptions) -> "WordNet":
    return WordNet(str(path).partition(":")[2])


class WordNet(Model):
    """Two senses have the similarity 1 / (1 + the is-a links between them).

    Two words have that of their nearest senses as nouns or as verbs. Other synonyms have 1.
    """

    kind = "wordnet"
    noun = "WordNet"
    tokenizer = Tokenizer(lowercase=True)

    def __init__(self, folder: str = "") -> None:
        self._folder = folder
        try:
            with warnings.catch_warnings(action="ignore"):
                self._reader = _Reader(_root_of(folder), None)
        except (OSError, LookupError, ValueError) as error:
            place = f"in {folder}" if folder else "on this machine"
            raise NextwordError(
                f"There is no readable copy of WordNet's data {place}. {_HOW_TO_GET}"
            ) from error

    def similarity(self, w1: str, w2: str) -> float:
        """This is NaN unless both can be nouns, or both verbs, or they are synonyms."""
        pairs = product(self._senses(w1), self._senses(w2))
        comparable = ((a, b) for a, b in pairs if a == b or a.pos() == b.pos() in "nv")
        return max((a.path_similarity(b) or 0.0 for a, b in comparable), default=np.nan)

    def similarities(self, pairs: list[WordPair], restrict_vocab: int) -> Doubles:
        return np.array([self.similarity(first, second) for first, second, _ in pairs])

    def most_similar(
        self, positive: Iterable[str] | str, negative: Iterable[str] = (), topn: int = 10
    ) -> list[tuple[str, float]]:
        """Synonyms, then the words one link away, and so on. Common senses come first."""
        word, *others = [positive] if isinstance(positive, str) else positive
        if others or list(negative):
            raise NextwordError(
                "WordNet cannot add or subtract words. Give one word, or use vectors."
            )
        if not (senses := self._senses(word)):
            error = UnknownWordError(f"{excerpt(word)} is not in WordNet.")
            error.suggestions = similar_spellings(word, list(self._reader.all_lemma_names()))
            error.args = (error.args[0] + did_you_mean(word, error.suggestions),)
            raise error
        found, seen, links = {word.lower(): 1.0}, set(senses), 0
        while senses and len(found) <= topn:
            for name in (
                name.replace("_", " ") for sense in senses for name in sense.lemma_names()
            ):
                if name.lower() != word.lower():
                    found.setdefault(name, 1 / (1 + links))
            linked = (each for sense in senses for each in _neighbours_of(sense))
            senses, links = [each for each in dict.fromkeys(linked) if each not in seen], links + 1
            seen.update(senses)
        return list(found.items())[1 : topn + 1]

    @takes(QuestionOptions)
    def evaluate(
        self,
        questions: Files | None = None,
        *,
        lines: Lines | None = None,
        **options: Unpack[QuestionKeywords],
    ) -> SimilarityResult:
        """Correlate its similarities with people's, for pairs of words."""
        source = Source(
            questions, lines, ReadOptions.taken_from(QuestionOptions.from_keywords(options))
        )
        if isinstance(pairs := read_questions(source), Analogies):
            raise NextwordError("WordNet cannot solve analogies. Give pairs of words, with scores.")
        return SimilarityResult.of(pairs, self.similarities(pairs, 0), str(source))

    def _senses(self, word: str) -> list[Any]:
        return list(self._reader.synsets("_".join(word.split())))

    def __str__(self) -> str:
        return f"WordNet {self._reader.get_version() or ''}".strip()

    def info(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "version": self._reader.get_version(),
            "words": len(list(self._reader.all_lemma_names())),
        }

    def to_stored(self) -> StoredModel:
        raise NextwordError("WordNet cannot be saved as a model. Name it as wordnet.")

    def _reduce_by_value(self) -> tuple[Any, ...]:
        return WordNet, (self._folder,)


def _neighbours_of(sense: Any) -> list[Any]:
    above, below = (
        sense.hypernyms() + sense.instance_hypernyms(),
        sense.hyponyms() + sense.instance_hyponyms(),
    )
    return [*sorted(above), *sorted(below)]


def _root_of(folder: str) -> Any:
    if folder:
        root = nltk.data.FileSystemPathPointer(str(Path(folder).expanduser()))
        if root not in nltk.data.path and Path(root, "data.noun").is_file():
            nltk.data.path.append(root.path)  # NLTK reads only the data folders listed there.
        return root
    for name in ("corpora/wordnet", "corpora/wordnet.zip/wordnet/"):
        with contextlib.suppress(LookupError):
            return nltk.data.find(name)
    return _root_of(str(_SYSTEM_FOLDER))
