"""The demo's steps, and what it prints."""

import shlex
import time
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from nextword.core.errors import FileAccessError, NextwordError
from nextword.core.extras import install_command
from nextword.core.progress import warnings_only
from nextword.demo import toys
from nextword.demo.corpus import documentation_sentences
from nextword.demo.dates import date_pairs
from nextword.lm.model import LanguageModel
from nextword.neural.lm.api import train_rnn
from nextword.neural.seq2seq.api import train_seq2seq
from nextword.ngram.estimate.train import train_ngram
from nextword.ngram.model import NgramModel
from nextword.storage import outputs
from nextword.storage.model import Model
from nextword.vectors.model import WordVectors
from nextword.vectors.train.run import train_vectors

Pairs = list[tuple[str, str]]

_HOLD_OUT_EVERY = 20
_FEWEST_SENTENCES = 200
_LSTM_SECONDS = 30
_DATE_EPOCHS = 3  # Unlike a time budget, this gives the same result on a busy machine.
_HELD_OUT_DATES = 200


def run_demo(folder: Path, only: Literal["classic", "neural"] | None = None) -> None:
    train, held_out = _write_corpus(folder)
    dates = _write_dates(folder)
    _write_lines(folder / "stories.txt", toys.stories(2000, seed=0))
    _write_lines(folder / "reviews.txt", toys.review_trees(900, seed=0))
    if only != "neural":
        model = _compare_orders(train, held_out)
        model.save(folder / "python-docs.nw")
        _show_predictions(model)
        print("\nText that the model makes up:")
        _show_generation(model)
        _show_vectors(train).save(folder / "python-docs.vectors.nw")
    if only == "classic":
        return
    if only or find_spec("torch"):
        _show_lstm(train, held_out).save(folder / "python-docs.lstm.nw")
        _show_seq2seq(*dates).save(folder / "dates.nw")
    else:
        print(f"\nThe demo trains neural models too, after: {install_command('neural')}")
    _show_next_steps(folder)


def _write_corpus(folder: Path) -> tuple[Path, Path]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileAccessError(
            f"Cannot make the folder {folder}: {error.strerror}. Choose another with -o."
        ) from None
    sentences = documentation_sentences()
    if len(sentences) < _FEWEST_SENTENCES:
        raise NextwordError(
            "This Python was installed without its sources, which the demo learns from. "
            "Train on a text of your own: nextword train ngram corpus.txt -o model.nw"
        )
    held_out = sentences[::_HOLD_OUT_EVERY]
    del sentences[::_HOLD_OUT_EVERY]
    paths = folder / "python-docs.train.txt", folder / "python-docs.test.txt"
    for path, lines in zip(paths, (sentences, held_out), strict=True):
        _write_lines(path, lines)
    print(
        f"The corpus is the documentation inside this Python: {len(sentences):,} sentences "
        f"to learn from,\nand {len(held_out):,} held out.",
        flush=True,
    )
    return paths


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    outputs.write(path, ["".join(line + "\n" for line in lines).encode()])


def _write_dates(folder: Path) -> tuple[Pairs, Pairs]:
    pairs = date_pairs(5000, seed=0)
    parts = {"train": pairs[_HELD_OUT_DATES:], "test": pairs[:_HELD_OUT_DATES]}
    for name, part in parts.items():
        _write_lines(folder / f"dates.{name}.tsv", map("\t".join, part))
    return parts["train"], parts["test"]


def _compare_orders(train: Path, held_out: Path) -> NgramModel:
    train_ngram(train, order=3).evaluate(held_out)  # Warm up, so start-up is not timed.
    print("\nMore context predicts better (lower perplexity), until the text runs out:")
    print("  order    n-grams  perplexity  trained in")
    for order in range(1, 6):
        started = time.perf_counter()
        model = train_ngram(train, order=order)
        seconds = time.perf_counter() - started
        perplexity = model.evaluate(held_out).perplexity
        print(f"  {order:5} {sum(model.trie.sizes):10,} {perplexity:11.1f} {seconds:9.2f} s")
    return model


def _show_predictions(model: NgramModel) -> None:
    print("\nWhat comes next?")
    questions = {"Return True if the": False, "Raise an": False, "Return the number of ch": True}
    for context, complete in questions.items():
        best = model.predict(context, top=4, complete=complete)
        answers = ", ".join(f"{token} {probability:.0%}" for token, probability in best)
        print(f"  {context + ' ' * (not complete) + '...':<28}{answers}")


def _show_generation(model: LanguageModel) -> None:
    for seed, prompt in enumerate(["Return the", "This function", "If the file"]):
        print(" ", model.generate(prompt, temperature=0.8, max_tokens=24, seed=seed))


def _show_vectors(train: Path) -> WordVectors:
    with warnings_only():
        vectors = train_vectors(train, lowercase=True)
    print(f"\nWord vectors ({len(vectors):,} words) put words that are used alike close together:")
    for word in filter(vectors.__contains__, ["integer", "directory", "socket", "raise"]):
        print(f"  {word:<12}{', '.join(near for near, _ in vectors.most_similar(word, topn=6))}")
    return vectors


def _show_lstm(train: Path, held_out: Path) -> LanguageModel:
    print(
        f"\nAn LSTM, trained for {_LSTM_SECONDS} seconds, keeps more than a few words in mind:",
        flush=True,
    )
    with warnings_only():
        model = train_rnn(train, time=_LSTM_SECONDS)
    print(f"  held-out perplexity {model.evaluate(held_out).perplexity:.1f}")
    _show_generation(model)
    return model


def _show_seq2seq(examples: Pairs, held_out: Pairs) -> Model:
    print("\nA sequence-to-sequence model learns to rewrite dates:", flush=True)
    with warnings_only():
        model = train_seq2seq(lines=examples, tokenizer="chars", epochs=_DATE_EPOCHS)
    written, wanted = zip(*held_out, strict=True)
    answers = model.translate(written)
    for date, answer in zip(written[:4], answers, strict=False):
        print(f"  {date:<34}{answer}")
    print(f"  {sum(map(str.__eq__, answers, wanted))} of {len(held_out)} new dates are right.")
    return model


def _show_next_steps(folder: Path) -> None:
    def path(suffix: str) -> str:
        return shlex.quote(str(folder / f"python-docs.{suffix}"))

    print(f"""
Try these models:
  nextword predict {path("nw")} "Return a list of"
  nextword generate {path("nw")} --count 5
  nextword score {path("nw")} {path("test.txt")}
  nextword similar {path("vectors.nw")} file
  nextword serve {shlex.quote(str(folder))}/*.nw

Then your own text, with a sentence or a paragraph on each line:
  nextword train ngram corpus.txt -o model.nw
  nextword eval model.nw test.txt
  nextword convert model.nw model.arpa
  nextword train vectors corpus.txt -o vectors.nw
  nextword train rnn corpus.txt -o lstm.nw --time 5m
  nextword train seq2seq train.de train.en -o de-en.nw --time 5m""")
