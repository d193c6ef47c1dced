"""Compare word2vec training, loading and queries with gensim, on a tokenised file."""

import argparse
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from gensim.models import KeyedVectors

import nextword
from benchmarks.harness import NEXTWORD, Table, fresh, run, run_python

SHARED = {"window": 5, "negative": 5, "min_count": 5, "sample": 1e-3}
GENSIM_CBOW = {"sg": 0, "alpha": 0.05}  # Its default rate, 0.025, gives much worse vectors.
HIERARCHICAL = {"hs": 1, "negative": 0}
# Each job has our flags and gensim's keyword arguments.
JOBS = {
    "skipgram": ([], {"sg": 1}),
    "cbow": (["--method", "cbow"], GENSIM_CBOW),
    "skipgram-hierarchical": (["--loss", "hierarchical"], {"sg": 1, **HIERARCHICAL}),
    "cbow-hierarchical": (
        ["--method", "cbow", "--loss", "hierarchical"],
        GENSIM_CBOW | HIERARCHICAL,
    ),
    "skipgram-300": (["--dim", 300], {"sg": 1, "vector_size": 300}),
    "cbow-300": (["--method", "cbow", "--dim", 300], GENSIM_CBOW | {"vector_size": 300}),
}
TRAIN_GENSIM = """
import ast, os, sys
from gensim.models import Word2Vec
keywords, workers = ast.literal_eval(sys.argv[3]), len(os.sched_getaffinity(0))
model = Word2Vec(corpus_file=sys.argv[1], workers=workers, **keywords)
model.wv.save_word2vec_format(sys.argv[2], binary=True)
"""
USE = """
import sys, time
{imports}
started = time.perf_counter()
vectors = {load}(sys.argv[1])
loaded = time.perf_counter()
words = vectors.index_to_key[1000:2000]
{warm_up}
asked = time.perf_counter()
{ask}
print(loaded - started, time.perf_counter() - asked)
"""
USE_OURS = USE.format(
    imports="import nextword.vectors.formats.reader",
    load="nextword.load",
    warm_up="vectors.most_similar_batch(words[:10])",
    ask="vectors.most_similar_batch(words)",
)
USE_GENSIM = USE.format(
    imports="from gensim.models import KeyedVectors",
    load="KeyedVectors.load_word2vec_format",
    warm_up="vectors.most_similar(words[0])",
    ask="[vectors.most_similar(word) for word in words]",
)


def quality(path: Path, questions: list[Path]) -> list[float]:
    """Return gensim's analogy accuracy on the 30,000 most frequent words, then Spearman's rho."""
    vectors = KeyedVectors.load_word2vec_format(path, binary=True)
    analogies, *pairs = questions
    accuracy = vectors.evaluate_word_analogies(analogies, restrict_vocab=30_000)[0]
    scores = [accuracy, *(vectors.evaluate_word_pairs(file)[1][0] for file in pairs)]
    ours = nextword.load(path)
    our_scores = [ours.evaluate(analogies, restrict_vocab=30_000).accuracy]
    our_scores += [ours.evaluate(file).spearman for file in pairs]
    assert max(abs(a - b) for a, b in zip(scores, our_scores, strict=True)) < 2e-4
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("questions", type=Path, nargs="+", help="analogies, then word pair files")
    parser.add_argument(
        "--jobs", nargs="*", choices=[*JOBS, "defaults"], default=[*JOBS, "defaults"]
    )
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    table, scores = Table("gensim"), defaultdict(list)
    training = [*NEXTWORD, "train", "vectors", arguments.corpus, "--tokenizer", "whitespace"]
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs, text = (Path(folder, name) for name in ("ours.bin", "theirs.bin", "text.vec"))
        run(*training, "--epochs", 1, "-o", text)  # This compiles and writes a file to load.
        run_python(USE_OURS, text)
        for _ in range(3):
            mine, other = run_python(USE_OURS, text), run_python(USE_GENSIM, text)
            table.add(
                "Loading a text file, whole process with 1,000 queries", mine.seconds, other.seconds
            )
            works = "Loading a text file", "1,000 neighbour queries"
            for work, *pair in zip(works, mine.output.split(), other.output.split(), strict=True):
                table.add(work, *map(float, pair))
        for job in arguments.jobs:
            flags, keywords = [], {}
            if job != "defaults":
                flags = [f"--{name.replace('_', '-')}={value}" for name, value in SHARED.items()]
                flags, keywords = (
                    [*flags, "--epochs=3", *JOBS[job][0]],
                    SHARED | {"epochs": 3} | JOBS[job][1],
                )
            for seed in range(1, arguments.seeds + 1):
                mine = run(*training, *flags, "--seed", seed, "-o", fresh(ours))
                other = run_python(
                    TRAIN_GENSIM, arguments.corpus, theirs, keywords | {"seed": seed}
                )
                table.add(job, mine.seconds, other.seconds)
                scores[job].append(
                    quality(ours, arguments.questions) + quality(theirs, arguments.questions)
                )
    table.print()
    names = [path.stem for path in arguments.questions]
    print(f"\n| Ours / gensim's | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")
    for job, rows in scores.items():
        means = list(map(statistics.mean, zip(*rows, strict=True)))
        cells = (f"{a:.3f} / {b:.3f}" for a, b in zip(means, means[len(names) :], strict=False))
        print(f"| {job} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
