import contextlib
import importlib.util
import re
import subprocess
import sys

import pytest

import nextword
from helpers import COMMAND, posix_only, reversal_pairs

if not importlib.util.find_spec("fastapi"):
    collect_ignore_glob = ["test_*"]

TEXT = [
    *["The students opened their books, and read."] * 4,
    *["The students opened their exams."] * 2,
    "The king and the queen met a man and a woman.",
    "我们喜欢学习语言模型。",
]


@pytest.fixture(scope="session")
def markup():
    """A word that the models know, and that would run a script if it were taken as HTML."""
    return "<img/src=x/onerror=alert(1)>"


@pytest.fixture(scope="session")
def folder(tmp_path_factory, markup):
    """A model of each kind."""
    pytest.importorskip("torch")
    folder = tmp_path_factory.mktemp("served")
    nextword.train_ngram(lines=TEXT, order=3).save(folder / "words.nw")
    nextword.train_ngram(lines=TEXT, order=6, tokenizer="chars").save(folder / "chars.nw")
    nextword.train_ngram(lines=TEXT, smoothing="stupid-backoff").save(folder / "scores.nw")
    nextword.train_rnn(lines=TEXT * 20, epochs=4, hidden=32).save(folder / "lstm.nw")
    marked = [*TEXT * 5, *[f"the {markup} $x$"] * 9]
    nextword.train_ngram(lines=marked, tokenizer="whitespace").save(folder / "<b>odd.nw")
    vectors = nextword.train_vectors(lines=marked, tokenizer="whitespace", min_count=1, dim=8)
    vectors.save(folder / "vectors.nw")
    pairs = reversal_pairs(seed=0, count=1500, letters="abcd")
    options = {"epochs": 3, "hidden": 64, "tokenizer": "whitespace"}
    nextword.train_seq2seq(lines=pairs, **options).save(folder / "reverse.nw")
    trees = ["(0 (1 not) (2 good))", "(2 (1 not) (0 bad))", "(2 (1 so) (2 good))"] * 20
    nextword.train_tree(lines=trees, hidden=16, epochs=5, rate=0.02).save(folder / "tree.nw")
    labelled = [{"text": f"a {word} film", "label": word} for word in ("fine", "dull")] * 5
    nextword.train_classifier(lines=labelled).save(folder / "labels.nw")
    return folder


@pytest.fixture(scope="session")
def serving(folder):
    """Runs the real command, and gives its address and its process."""

    @contextlib.contextmanager
    def serving(*arguments):
        with subprocess.Popen(
            [*COMMAND, "serve", "--port", "0", *arguments],
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        ) as process:
            try:
                yield re.search(r"http://\S+", process.stdout.readline())[0], process
            finally:
                process.terminate()
                notes = process.communicate(timeout=20)[1]
                sys.stderr.write(notes)
        assert "Traceback" not in notes
        assert process.returncode == 0

    return serving


@pytest.fixture(scope="session")
def url(serving):
    names = "words", "lstm", "chars", "<b>odd", "scores", "vectors", "reverse", "tree", "labels"
    with serving(*(f"{name}.nw" for name in names)) as (url, _):
        yield url


def pytest_collection_modifyitems(items):
    for item in items:
        if "serving" in item.fixturenames:
            item.add_marker("slow")
            item.add_marker(posix_only)
