"""Compare n-gram training, reading and scoring with KenLM, on tokenised files."""

import argparse
import json
import re
import tempfile
from pathlib import Path

from benchmarks.harness import NEXTWORD, Run, Table, fresh, run, run_python

SCORE_LINES = """
import sys, time
lines = open(sys.argv[2], encoding="utf-8").read().splitlines()
{load}
started = time.perf_counter()
{score}
print((time.perf_counter() - started) / len(lines) * 1e6)
"""
LOAD_OURS = "import nextword; model = nextword.load(sys.argv[1])"
LOAD_KENLM = "import kenlm; model = kenlm.Model(sys.argv[1])"
PREDICT = """
contexts = [" ".join(line.split()[: 1 + index % 7]) for index, line in enumerate(lines[:5000])]
lines = contexts; model.predict("a"); started = time.perf_counter()
for context in contexts: model.predict(context, top=10)
"""


def training(train: Path, *flags: object) -> list[object]:
    return [*NEXTWORD, "train", "ngram", train, "--tokenizer", "whitespace", *flags]


def query_perplexity(query: Run) -> float:
    return float(re.search(r"\t(.+)", query.output)[1])


def measure(
    table: Table, train: Path, test: Path, raw: Path | None, order: int, work: Path
) -> None:
    arpa, probing, model = work / "kenlm.arpa", work / "kenlm.probing", work / "model.nw"
    lmplz = run(
        "lmplz", "-o", order, "-S", "4G", "-T", work, "--text", train, "--arpa", fresh(arpa)
    )
    build = run("build_binary", arpa, fresh(probing))
    trained = run(*training(train, "--order", order, "-o", fresh(model)))
    table.add("Text to a saved model", trained.seconds, lmplz.seconds + build.seconds)
    exported = run(*training(train, "--order", order, "-o", fresh(work / "model.arpa")))
    table.add("Text to ARPA", exported.seconds, lmplz.seconds)
    converted = run(*NEXTWORD, "convert", arpa, fresh(work / "converted.nw"))
    table.add("Reading an ARPA file", converted.seconds, build.seconds)

    ours = run(*NEXTWORD, "eval", model, test, "--json")
    theirs = run("query", "-v", "summary", probing, stdin=test)
    table.add("`eval`", ours.seconds, theirs.seconds)
    table.add("Perplexity", json.loads(ours.output)["perplexity"], query_perplexity(theirs), "")

    def score(load: str, code: str, path: Path):
        return run_python(SCORE_LINES.format(load=load, score=code), path, test)

    loop = score(LOAD_KENLM, "[model.score(line) for line in lines]", probing)
    batch = score(LOAD_OURS, "model.log_probs(lines)", model)
    single = score(LOAD_OURS, "[model.log_prob(line) for line in lines]", model)
    table.add("`log_probs(lines)`, whole process", batch.seconds, loop.seconds)
    table.add("`log_probs(lines)`, a line", float(batch.output), float(loop.output), "µs")
    table.add("One `log_prob(line)`", float(single.output), float(loop.output), "µs")
    table.add("`predict`, top 10", float(score(LOAD_OURS, PREDICT, model).output), None, "µs")
    table.add("Peak memory in training", trained.peak_megabytes, lmplz.peak_megabytes, "MB")
    table.add("Model file", model.stat().st_size / 1e6, probing.stat().st_size / 1e6, "MB")

    for tokenizer in ("whitespace", "words") if raw else ():
        flags = ["--order", order, "--tokenizer", tokenizer, "-o", fresh(work / "raw.nw")]
        seconds = run(*NEXTWORD, "train", "ngram", raw, *flags).seconds
        table.add(f"Raw text to a saved model, `{tokenizer}`", seconds, None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--raw", type=Path, help="untokenised text, to time the default tokenizer")
    parser.add_argument("--order", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    table = Table("KenLM")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        inputs = arguments.train, arguments.test, arguments.raw, arguments.order
        # Run one untimed round on a small text, so that the timed rounds do not compile kernels.
        small = work / "small.txt"
        small.write_bytes(arguments.train.read_bytes()[:2_000_000].rpartition(b"\n")[0] + b"\n")
        measure(Table("warm-up"), small, small, small, 3, work)
        for _ in range(arguments.rounds):
            measure(table, *inputs, work)
    table.print()


if __name__ == "__main__":
    main()
