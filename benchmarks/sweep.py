"""Time every job on every kind of text, at three sizes, to find what is slow or grows too fast.

    python -m benchmarks.sweep english.txt chinese.txt [JOB...]

Each file needs 10 MB of raw text. A row shows a call's seconds on a tiny input, a normal input and
one ten times as large. It then shows the last time divided by the normal time, and divided by the
time to count that text's words.
With the job `commands`, it times each command's whole process on a tiny input.
"""

import argparse
import gzip
import io
import json
import logging
import re
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import nextword
from benchmarks.harness import NEXTWORD, run

USUAL_BYTES, TINY_BYTES = 1_000_000, 2000


def shapes(english: Path, chinese: Path) -> dict[str, Callable[[int], list[str]]]:
    def head(path: Path, size: int) -> str:
        with path.open("rb") as file:
            return file.read(size).decode(errors="ignore")

    return {
        "English": lambda size: head(english, size).splitlines(),
        "Chinese": lambda size: head(chinese, size).splitlines(),
        "one line": lambda size: [" ".join(head(english, size).split())],
        "word lines": lambda size: head(english, size).split(),
        "jsonl.gz": lambda size: head(english, size).splitlines(),
    }


@dataclass
class Input:
    lines: list[str]
    folder: Path
    is_json: bool

    def __post_init__(self) -> None:
        self.path, self.options = self.folder / "text", {"field": "text"} if self.is_json else {}
        records = (json.dumps({"text": line}) if self.is_json else line for line in self.lines)
        content = "".join(record + "\n" for record in records).encode()
        self.path.write_bytes(gzip.compress(content, 1) if self.is_json else content)

    def train(self, **options):
        return nextword.train_ngram(self.path, **self.options, **options)

    @cached_property
    def model(self):
        return self.train()

    @cached_property
    def other(self):
        return self.train(order=3, smoothing="witten-bell")

    @cached_property
    def subwords(self):
        return self.train(tokenizer="subword", order=3)

    @cached_property
    def characters(self):
        return self.train(tokenizer="chars", order=6)

    @cached_property
    def lstm(self):
        return nextword.train_rnn(self.path, **self.options, time=2, hidden=128, max_vocab=5000)

    @cached_property
    def phrases(self) -> list[str]:
        """Return one short phrase for every 500 characters, regardless of line lengths."""
        text = " ".join(self.lines)
        return [text[start : start + 60] for start in range(0, len(text), 500)]

    @cached_property
    def vectors(self):
        return nextword.train_vectors(self.path, **self.options, epochs=1, min_count=2)

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        return [(phrase, phrase.upper()) for phrase in self.phrases * 3]

    @cached_property
    def translator(self):
        return nextword.train_seq2seq(lines=self.pairs, time=3, hidden=64)

    @cached_property
    def arpa(self) -> Path:
        self.model.save(self.folder / "model.arpa")
        return self.folder / "model.arpa"

    @cached_property
    def klm(self) -> Path:
        self.model.save(self.folder / "model.klm")
        return self.folder / "model.klm"

    @cached_property
    def compact(self):
        return self.model.quantize(8)

    @cached_property
    def trees(self):
        return nextword.train_tree(lines=tree_lines(self), epochs=1, hidden=32, batch=16)

    @cached_property
    def labelled(self) -> list[tuple[str, str]]:
        pieces = self.lines if len(self.lines) > 20 else "".join(self.lines).split()
        return [(line, "ab"[index % 2]) for index, line in enumerate(pieces)]

    @cached_property
    def classifier(self):
        return nextword.train_classifier(lines=self.labelled[:2000])


def subword_vectors(text: Input) -> None:
    nextword.train_vectors(text.path, **text.options, epochs=1, min_count=2, char_ngrams=(3, 6))


def tree_lines(text: Input) -> list[str]:
    words = (re.findall(r"\w+", phrase) for phrase in text.phrases * 3)
    return [f"({at % 2} (x {' '.join(each)} x) x)" for at, each in enumerate(words)]


def filtering(text: Input, **options) -> None:
    nextword.filter_corpus(text.model, text.path, io.BytesIO(), **text.options, **options)


def predicting(model: str, ending: str = "", **options) -> Callable[[Input], object]:
    """Return a job that always makes twenty calls, so that only the model's size affects it."""
    return lambda text: [
        getattr(text, model).predict(phrase + ending, **options) for phrase in text.phrases[:4] * 5
    ]


def generating(model: str, **options) -> Callable[[Input], object]:
    return lambda text: getattr(text, model).generate_many(20, seed=0, max_tokens=20, **options)


def rescoring(text: Input) -> None:
    references = {str(index): phrase for index, phrase in enumerate(text.phrases)}
    lists = {key: [(own[cut:], -cut) for cut in range(10)] for key, own in references.items()}
    nextword.rescore(text.model, lists, references, dev=(lists, references))


# Each job has an input size, as a fraction of USUAL_BYTES. An untimed first call builds its models.
JOBS: dict[str, tuple[float, Callable[[Input], object]]] = {
    "count words": (1, lambda text: text.train(order=1)),
    "train ngram": (1, lambda text: text.train()),
    "train chars": (1, lambda text: text.train(tokenizer="chars", order=6)),
    "train subword": (1, lambda text: text.train(tokenizer="subword")),
    "train vectors": (1, Input.vectors.func),
    "train subword vectors": (1, subword_vectors),
    "train tree": (0.1, Input.trees.func),
    "phrases": (1, lambda text: nextword.find_phrases(text.path, **text.options)),
    "train rnn": (
        0.03,
        lambda text: nextword.train_rnn(text.path, **text.options, epochs=1, hidden=128, batch=16),
    ),
    "train seq2seq": (
        0.03,
        lambda text: nextword.train_seq2seq(lines=text.pairs, epochs=1, hidden=64, batch=16),
    ),
    "train classifier": (0.3, lambda text: nextword.train_classifier(lines=text.labelled)),
    "count": (
        1,
        lambda text: nextword.count_ngrams(text.path, **text.options).save(text.folder / "counts"),
    ),
    "write ARPA": (1, lambda text: text.model.save(text.folder / "again.arpa")),
    "read ARPA": (1, lambda text: nextword.load(text.arpa)),
    "write KenLM": (1, Input.klm.func),
    "eval KenLM": (1, lambda text: nextword.load(text.klm).evaluate(text.path, **text.options)),
    "eval quantized": (1, lambda text: text.compact.evaluate(text.path, **text.options)),
    "prune": (1, lambda text: text.model.prune(threshold=1e-7)),
    "quantize": (1, lambda text: text.model.quantize(8)),
    "mix": (
        1,
        lambda text: nextword.mix([text.model, text.other], valid=text.path, **text.options),
    ),
    "merge": (1, lambda text: nextword.mix([text.model, text.other], [0.5, 0.5], merge=True)),
    "eval": (1, lambda text: text.model.evaluate(text.path, **text.options)),
    "eval chars": (1, lambda text: text.characters.evaluate(text.path, **text.options)),
    "eval subword": (1, lambda text: text.subwords.evaluate(text.path, **text.options)),
    "eval rnn": (0.05, lambda text: text.lstm.evaluate(text.path, **text.options)),
    "log_probs": (1, lambda text: text.model.log_probs(text.lines)),
    "log_probs rnn": (0.05, lambda text: text.lstm.log_probs(text.lines)),
    "log_probs seq2seq": (0.03, lambda text: text.translator.log_probs(text.pairs)),
    "translate": (0.03, lambda text: text.translator.translate(text.phrases, max_tokens=20)),
    "predict": (1, predicting("model")),
    "complete": (1, predicting("model", complete=True)),
    "complete subword": (1, predicting("subwords", complete=True)),
    "fill a blank": (1, predicting("model", " ___ .")),
    "generate": (1, generating("model")),
    "generate top-k": (1, generating("model", top_k=500)),
    "generate top-p": (1, generating("model", top_p=0.9, temperature=0.8)),
    "generate rnn": (0.05, generating("lstm", top_p=0.9)),
    "neighbours": (1, lambda text: text.vectors.most_similar_batch(list(text.vectors)[:1000])),
    "mean vectors": (1, lambda text: list(map(text.vectors.get_mean_vector, text.phrases))),
    "rescore": (1, rescoring),
    "surprises": (0.01, lambda text: text.model.surprises("\n".join(text.lines))),
    "filter": (1, lambda text: filtering(text, percentile=50)),
    "annotate": (1, lambda text: filtering(text, annotate=True)),
    "classify": (0.3, lambda text: text.classifier.classify(text.lines)),
    "classify trees": (0.03, lambda text: text.trees.classify(text.lines)),
    "correct": (0.03, lambda text: nextword.correct(text.model, text.lines)),
}


def seconds_of(job: Callable[[Input], object], lines: list[str], is_json: bool) -> float:
    with tempfile.TemporaryDirectory() as folder:
        job(text := Input(lines, Path(folder), is_json))
        started = time.perf_counter()
        job(text)
        return time.perf_counter() - started


def commands(lines: list[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        text = Input(lines, folder := Path(name), is_json=False)
        paths = {name: folder / f"{name}.nw" for name in ("model", "lstm", "classifier", "vectors")}
        for name in ("model", "lstm", "classifier"):
            getattr(text, name).save(paths[name])
        for line in (
            "--help",
            "train ngram {text} -o {out}",
            "train vectors {text} --min-count 1 -o {vectors}",
            "train rnn {text} --epochs 1 -o {out}",
            "count {text}",
            "eval {model} {text}",
            "eval {lstm} {text}",
            "score {model} {text}",
            "predict {model} the",
            "generate {model}",
            "similar {vectors} the",
            "filter {model} {text} --annotate",
            "classify {classifier} {text}",
            "correct {model} {text}",
            "compare {model} {text}",
            "prune {model} --threshold 1e-6 -o {out}",
            "mix {model} {model} --valid {text} -o {out}",
            "convert {model} {out}",
            "info {model}",
            "plot vectors {vectors} -o {out}.png",
        ):
            arguments = line.format(text=text.path, out=folder / "out", **paths).split()
            print(f"{min(run(*NEXTWORD, *arguments).seconds for _ in range(3)):6.2f}  {line}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("english", type=Path)
    parser.add_argument("chinese", type=Path)
    parser.add_argument("jobs", nargs="*", default=[*JOBS, "commands"])
    given = parser.parse_args()
    logging.getLogger("nextword").setLevel(logging.ERROR)
    texts = shapes(given.english, given.chinese)
    if "commands" in given.jobs:
        commands(texts["English"](TINY_BYTES))
    for shape, lines_of in texts.items():
        is_json = shape == "jsonl.gz"
        reading = seconds_of(JOBS["count words"][1], lines_of(10 * USUAL_BYTES), is_json)
        for name in filter(JOBS.__contains__, given.jobs):
            share, job = JOBS[name]
            sizes = TINY_BYTES, int(share * USUAL_BYTES), int(10 * share * USUAL_BYTES)
            tiny, usual, large = (seconds_of(job, lines_of(size), is_json) for size in sizes)
            figures = f"{tiny:7.3f}{usual:8.3f}{large:8.3f}{large / usual:6.1f}x"
            print(f"{shape:11}{name:22}{figures}{large / (share * reading):8.1f}x", flush=True)


if __name__ == "__main__":
    main()
