"""Time each small call against the same call in gensim or the kenlm module, in one process.

python -m benchmarks.calls vectors.bin model.arpa test.txt
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import kenlm
from gensim.models import KeyedVectors

import nextword
import nextword.compat.kenlm
from benchmarks.harness import Table

# Each function takes the vectors of either tool, and a list of words.
VECTOR_CALLS: dict[str, Callable] = {
    "`word in vectors`": lambda vectors, words: words[0] in vectors,
    "`vectors[word]`": lambda vectors, words: vectors[words[0]],
    "`vectors[words]`": lambda vectors, words: vectors[words],
    "`similarity`": lambda vectors, words: vectors.similarity(*words[:2]),
    "`n_similarity`": lambda vectors, words: vectors.n_similarity(words[:10], words[10:]),
    "`get_mean_vector`": lambda vectors, words: vectors.get_mean_vector(words),
    "`doesnt_match`": lambda vectors, words: vectors.doesnt_match(words[:5]),
    "`most_similar`": lambda vectors, words: vectors.most_similar(words[0]),
    "An analogy": lambda vectors, words: vectors.most_similar(words[:2], words[2:3]),
}


def by_states(module, model, line: str) -> None:
    before, after = module.State(), module.State()
    model.BeginSentenceWrite(before)
    for word in line.split():
        model.BaseScore(before, word, after)
        before, after = after, before


# Each function takes either module, a model from that module, and a line.
SENTENCE_CALLS: dict[str, Callable] = {
    "`score`": lambda _, model, line: model.score(line),
    "`score`, without the boundaries": lambda _, model, line: model.score(line, False, False),
    "`perplexity`": lambda _, model, line: model.perplexity(line),
    "`full_scores`": lambda _, model, line: list(model.full_scores(line)),
    "`BaseScore`, through a line": by_states,
}


def microseconds(call: Callable, owners: Sequence[object], items: Sequence[object]) -> float:
    for item in items:  # Warm the caches first, so that neither tool has an advantage.
        call(*owners, item)
    started = time.perf_counter()
    for item in items:
        call(*owners, item)
    return (time.perf_counter() - started) / len(items) * 1e6


def beside_gensim(path: Path, rounds: int) -> None:
    table = Table("gensim")
    both = nextword.load(path), KeyedVectors.load_word2vec_format(path, binary=True)
    groups = [both[0].index_to_key[start : start + 20] for start in range(0, 10_000, 20)]
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(rounds):
            for name, call in VECTOR_CALLS.items():
                table.add(name, *(microseconds(call, [each], groups) for each in both), "µs")
            for file in (Path(folder, "vectors.vec"), Path(folder, "vectors.bin")):
                ours = microseconds(both[0].save, [], [file])
                theirs = microseconds(
                    lambda to: both[1].save_word2vec_format(to, binary=to.suffix == ".bin"),
                    [],
                    [file],
                )
                table.add(f"Writing `{file.suffix}`", ours / 1e3, theirs / 1e3, "ms")
    table.print()


def beside_kenlm(path: Path, lines: list[str], rounds: int) -> None:
    table = Table("kenlm")
    both = [(module, module.Model(str(path))) for module in (nextword.compat.kenlm, kenlm)]
    for _ in range(rounds):
        for name, call in SENTENCE_CALLS.items():
            table.add(name, *(microseconds(call, each, lines) for each in both), "µs")
    table.print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vectors", type=Path, help="in word2vec's binary format")
    parser.add_argument("arpa", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    beside_gensim(given.vectors, given.rounds)
    beside_kenlm(given.arpa, given.test.read_text("utf-8").splitlines()[:50_000], given.rounds)


if __name__ == "__main__":
    main()
