"""Time n-gram training under a memory cap: against KenLM, on ten times the text, and on a cluster.

    python -m benchmarks.scaling train.txt [--memory 400M] [--rounds 2] [kenlm growth cluster]

`kenlm` needs KenLM's `lmplz` and `build_binary` on the path. `growth` needs about 250 bytes of disk
for each word of the text. It runs on Linux.
"""

import argparse
import filecmp
import os
import random
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.harness import NEXTWORD, Run, Table, fresh, run
from benchmarks.ngram import training

COPIES = 10
RENAMED_SHARE = 0.3


def train(corpus: Path, model: Path, *options: object) -> Run:
    return run(*training(corpus, "-o", fresh(model), *options))


def kenlm(corpus: Path, memory: str, folder: Path, table: Table) -> None:
    ours = train(corpus, folder / "capped.nw", "--memory", memory)
    free = train(corpus, folder / "free.nw")
    assert filecmp.cmp(folder / "capped.nw", folder / "free.nw", shallow=False)
    arpa = fresh(folder / "kenlm.arpa")
    lmplz = run("lmplz", "-o", 5, "-S", memory, "-T", folder, "--text", corpus, "--arpa", arpa)
    binary = run("build_binary", arpa, fresh(folder / "kenlm.bin"))
    table.add(f"Under {memory}, against KenLM", ours.seconds, lmplz.seconds + binary.seconds)
    table.add("Under the cap, against no cap", ours.seconds, free.seconds)
    table.add(
        "Peak private memory, against lmplz", ours.private_megabytes, lmplz.private_megabytes, "MB"
    )
    table.add(
        "Peak resident memory, against lmplz", ours.peak_megabytes, lmplz.peak_megabytes, "MB"
    )


def growth(corpus: Path, memory: str, folder: Path, table: Table) -> None:
    if not (larger := folder / "larger.txt").exists():
        with ProcessPoolExecutor(1) as pool:  # Otherwise the next run's peak would include this.
            pool.submit(write_copies, corpus, larger).result()
    once = train(corpus, folder / "once.nw", "--memory", memory)
    many = train(larger, folder / "many.nw", "--memory", memory, "--json")
    print(many.output)
    table.add(f"The text, against {COPIES} times as much", once.seconds, many.seconds)
    table.add(
        "Peak private memory of the two", once.private_megabytes, many.private_megabytes, "MB"
    )
    table.add("Peak resident memory of the two", once.peak_megabytes, many.peak_megabytes, "MB")


def write_copies(corpus: Path, output: Path) -> None:
    """Write copies that swap words of similar frequency and add new words, to get new n-grams."""
    lines = [line.split() for line in corpus.read_bytes().splitlines()]
    words = [word for word, _ in Counter(word for line in lines for word in line).most_common()]
    with output.open("wb") as file:
        for copy in range(COPIES):
            rng = random.Random(copy)
            places = sorted(range(len(words)), key=lambda rank: (rank + 9) * rng.uniform(1, 2))
            coined = (rank > 5000 and rng.random() < RENAMED_SHARE for rank in range(len(words)))
            new = (
                words[place] + b"~%d" % copy * own
                for place, own in zip(places, coined, strict=True)
            )
            renamed = dict(zip(words, new if copy else words, strict=True)).__getitem__
            file.writelines(b" ".join(map(renamed, line)) + b"\n" for line in lines)


def cluster(corpus: Path, memory: str, folder: Path, table: Table) -> None:
    from distributed import LocalCluster

    environment = dict(os.environ)
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0") as dask:
        for name in os.environ.keys() - environment:  # Dask sets these only for its workers.
            del os.environ[name]
        options = "--memory", memory, "--scheduler", dask.scheduler_address
        train(corpus, folder / "cluster.nw", *options)  # This makes the workers load their kernels.
        theirs = train(corpus, folder / "cluster.nw", *options)
        ours = train(corpus, folder / "capped.nw", "--memory", memory)
        assert filecmp.cmp(folder / "capped.nw", folder / "cluster.nw", shallow=False)
        table.add("Two threads, against two workers", ours.seconds, theirs.seconds)
        sift = *NEXTWORD, "filter", folder / "capped.nw", corpus, "--max-perplexity", 10, "-o"
        theirs = run(*sift, fresh(folder / "kept.txt"), *options[2:])
        table.add(
            "The same for filter", run(*sift, fresh(folder / "kept.txt")).seconds, theirs.seconds
        )


def main() -> None:
    parts = {part.__name__: part for part in (kenlm, growth, cluster)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--memory", default="400M")
    parser.add_argument("--rounds", type=int, default=2)
    given = parser.parse_intermixed_args()
    table = Table("The other")
    for name in given.parts:
        with tempfile.TemporaryDirectory() as folder:
            train(given.corpus, Path(folder, "compiled.nw"), "--memory", given.memory)
            for _ in range(given.rounds):
                parts[name](given.corpus, given.memory, Path(folder), table)
    table.print()


if __name__ == "__main__":
    main()
