import itertools
import math
import random
import runpy
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import nextword
from helpers import same_arrays
from nextword.neural.lm.task import RunningTextTask
from nextword.neural.training import budget


def patterns(seed, count, names="abcdef"):
    """The last word repeats the first, which only a model with some memory can know."""
    firsts = random.Random(seed).choices(names, k=count)
    return [f"{first} then and so {first.upper()}" for first in firsts]


LINES, VALID = patterns(0, 900), patterns(1, 60)
QUICK = {"hidden": 32, "epochs": 12, "rate": 0.02, "valid_lines": VALID}
BEST_POSSIBLE = 6 ** (1 / 6)


@pytest.mark.parametrize(
    ("train", "options"),
    [
        (nextword.train_rnn, {}),
        (nextword.train_rnn, {"cell": "gru", "layers": 2, "tied": False, "dropout": 0.1}),
        (
            nextword.train_rnn,
            {
                "cell": "vanilla",
                "rate": 0.01,
                "dropout": 0,
                "weight_decay": 0,
                "steps": 12,
                "epochs": 20,
            },
        ),
        (nextword.train_window, {"window": 5}),
    ],
)
def test_each_model_learns_the_pattern(train, options):
    model = train(lines=iter(LINES), **QUICK | options)
    assert model.evaluate(lines=VALID).perplexity == pytest.approx(BEST_POSSIBLE, rel=0.05)
    assert model.predict("c then and so", top=1)[0][0] == "C"
    log = model.info()["log"]
    assert model.info()["valid_loss"] == min(entry["valid_loss"] for entry in log)
    assert all(entry["largest_gradient_norm"] >= entry["gradient_norm"] > 0 for entry in log)


def test_the_state_carries_across_truncations():
    # Most of these windows cut a line's first word off from its last. Forgetting costs 1.35 times.
    model = nextword.train_rnn(lines=LINES, **QUICK | {"steps": 5, "batch": 16, "dropout": 0})
    assert math.exp(model.info()["log"][-1]["loss"]) < 1.1 * BEST_POSSIBLE


def test_the_best_weights_are_kept():
    backwards = [" ".join(line.split()[::-1]) for line in VALID]
    model = nextword.train_rnn(lines=LINES, **QUICK | {"valid_lines": backwards})
    facts = model.info()
    assert facts["valid_loss"] < facts["log"][-1]["valid_loss"]
    assert model.evaluate(lines=backwards).cross_entropy == pytest.approx(
        facts["valid_loss"], rel=0.02
    )


@pytest.mark.parametrize("tokenizer", ["words", "chars", "subword"])
@pytest.mark.parametrize("train", [nextword.train_rnn, nextword.train_window])
def test_a_corpus_smaller_than_a_batch(train, tokenizer):
    model = train(lines=["hi"], tokenizer=tokenizer, epochs=3)
    assert math.isfinite(model.log_prob("hi 猫"))


def test_training_leaves_pytorchs_globals_alone():
    before = torch.get_rng_state(), torch.get_num_threads()
    nextword.train_rnn(lines=LINES, epochs=1, threads=1).log_probs(LINES, threads=1)
    assert torch.equal(before[0], torch.get_rng_state())
    assert before[1] == torch.get_num_threads()


def test_a_timed_budget_ends_in_time_for_the_closing_work(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(budget.time, "monotonic", lambda: now[0])
    timed = budget.TrainingBudget(steps=10**9, seconds=60, started=95, closing_seconds=4)
    timed.begin()
    shares = []
    while timed.done < 1:
        now[0] += 0.1
        timed.update(len(shares))
        shares.append(timed.done)
    assert 54 < timed.elapsed() < 56
    np.testing.assert_allclose(shares, np.linspace(0, 1, len(shares)), atol=0.01)


def test_a_timed_run_resumes_for_the_time_that_is_left(tmp_path, monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(budget.time, "monotonic", lambda: next(ticks) / 20)
    options = {"lines": LINES, "time": "60s", "hidden": 32, "checkpoint": tmp_path / "run.nw"}
    with monkeypatch.context() as patch:
        at_step([100], lambda loss: signal.raise_signal(signal.SIGINT) or loss, patch)
        with pytest.raises(KeyboardInterrupt):
            nextword.train_rnn(**options)
    model = nextword.train_rnn(resume=True, **options)
    assert 57 < next(ticks) / 20 < 60.5
    assert model.info()["log"][-1]["step"] > 150


def raw_text(seed, count):
    """Common words, and one word in eight that never comes again."""
    rng = random.Random(seed)
    return [" ".join([*rng.choices("abcdefgh", k=6), f"rare{rng.random()}"]) for _ in range(count)]


def test_unknown_words_get_their_share_under_the_sampled_softmax():
    model = nextword.train_rnn(lines=raw_text(0, 3000), hidden=32, epochs=3, tokenizer="whitespace")
    assert len(model.vocabulary) > 2500
    assert dict(model.predict("a b c d e f", allow_unknown=True))["<unk>"] > 0.2


def test_resuming_is_exact_with_a_sampled_softmax_and_a_wide_layer(tmp_path, monkeypatch):
    options = {"lines": raw_text(0, 2400), "hidden": 128, "epochs": 1, "dropout": 0.2}
    unbroken = nextword.train_rnn(**options)
    at_step([30], lambda loss: signal.raise_signal(signal.SIGINT) or loss, monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        nextword.train_rnn(checkpoint=tmp_path / "run.nw", **options)
    resumed = nextword.train_rnn(checkpoint=tmp_path / "run.nw", resume=True, **options)
    assert same_arrays(resumed, unbroken)


@pytest.mark.slow
def test_the_example_shows_what_it_says():
    example = runpy.run_path(str(Path(__file__).parents[3] / "examples/long_range_recall.py"))
    assert example["recall_of"]("vanilla") < 0.5 < 0.7 < example["recall_of"]("lstm")
    assert example["perplexity_at_a_high_rate"](clip=0) > 1000
    assert example["perplexity_at_a_high_rate"](clip=0.25) < 12


def at_step(number, action, monkeypatch):
    loss = RunningTextTask.loss

    def patched(self, step, random):
        value, tokens = loss(self, step, random)
        return action(value) if step in number else value, tokens

    monkeypatch.setattr(RunningTextTask, "loss", patched)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, None])
@pytest.mark.parametrize("train", [nextword.train_rnn, nextword.train_window])
def test_a_resumed_run_ends_with_the_same_weights(train, stop, tmp_path, monkeypatch):
    options = QUICK | {"epochs": 2, "dropout": 0.2, "seed": 3, "checkpoint": tmp_path / "run.nw"}
    unbroken = train(lines=LINES, **options | {"checkpoint": None})

    def interrupt(loss):
        if stop is None:  # as kill -9 would, with no chance to save
            raise KeyboardInterrupt
        signal.raise_signal(stop)
        return loss

    with monkeypatch.context() as patch:
        at_step([20], interrupt, patch)
        patch.setattr("nextword.storage.checkpoints.SECONDS_BETWEEN", 60 if stop else 0)
        with pytest.raises(KeyboardInterrupt):
            train(lines=LINES, **options)
    assert math.isfinite(nextword.load(tmp_path / "run.nw").log_prob(LINES[0]))
    with pytest.raises(nextword.NextwordError, match="--seed was 3 and is now 4"):
        train(lines=LINES, resume=True, **options | {"seed": 4})
    with pytest.raises(nextword.NextwordError, match="the corpus is different"):
        train(lines=LINES[:-1], resume=True, **options)
    assert same_arrays(train(lines=LINES, resume=True, **options), unbroken)


@pytest.mark.parametrize("spoil", [lambda loss: loss * math.nan, lambda loss: (loss * 0).sqrt()])
def test_a_bad_step_is_skipped(spoil, monkeypatch):
    at_step([5, 6, 50], spoil, monkeypatch)
    model = nextword.train_rnn(lines=LINES, **QUICK)
    assert sum(entry["skipped"] for entry in model.info()["log"]) == 3
    assert model.evaluate(lines=VALID).perplexity < 1.1 * BEST_POSSIBLE


def test_lasting_trouble_stops_with_the_last_good_model(tmp_path, monkeypatch):
    at_step(range(120, 10**6), lambda loss: loss * math.inf, monkeypatch)
    with pytest.raises(nextword.NextwordError, match=r"--rate.*run\.nw") as error:
        nextword.train_rnn(lines=LINES, checkpoint=tmp_path / "run.nw", **QUICK)
    assert same_arrays(error.value.model, nextword.load(tmp_path / "run.nw"))
    assert error.value.model.evaluate(lines=VALID).perplexity < 3


def test_fine_tuning(tmp_path):
    base = nextword.train_rnn(lines=LINES, **QUICK)
    base.save(tmp_path / "base.nw")
    narrow = [*patterns(2, 400, "ab"), "novel"]
    tuned = nextword.train_rnn(lines=narrow, init=tmp_path / "base.nw", epochs=10, rate=0.01)
    assert list(tuned.vocabulary) == list(base.vocabulary)
    assert tuned.evaluate(lines=narrow).perplexity < 0.9 * base.evaluate(lines=narrow).perplexity
    with pytest.raises(nextword.NextwordError, match="--hidden is 64, but the model"):
        nextword.train_rnn(lines=narrow, init=base, hidden=64)


@pytest.mark.parametrize("kind", ["rnn", "window", "seq2seq"])
@pytest.mark.parametrize(
    ("name", "value"), [("min_count", 2), ("max_vocab", 9), ("vocab", ["a"]), ("subwords", 300)]
)
def test_fine_tuning_refuses_another_vocabulary(kind, name, value):
    base = Path(__file__).parents[2] / "fixtures" / "version2" / f"{kind}.nw"
    lines = [("a", "b")] if kind == "seq2seq" else ["a b"]
    with pytest.raises(nextword.NextwordError, match=f"Leave out --{name.replace('_', '-')}"):
        getattr(nextword, f"train_{kind}")(lines=lines, init=base, epochs=1, **{name: value})


def test_embeddings_start_from_vectors(tmp_path):
    vectors = nextword.WordVectors(
        ["zz", "so", "then"], np.random.default_rng(0).normal(size=(3, 5))
    )
    vectors.save(tmp_path / "words.vec")
    model = nextword.train_rnn(lines=LINES, vectors=tmp_path / "words.vec", epochs=1, rate=0)
    rows = model.network.embeddings.weight[
        [list(model.vocabulary).index(w) for w in ("so", "then")]
    ]
    ratios = rows.numpy() / vectors[["so", "then"]]
    np.testing.assert_allclose(ratios, ratios[0, 0], rtol=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "10"}, "such as 90s"),
        ({"time": "1m", "epochs": 2}, "only one"),
        ({"activation": "relu"}, "--cell vanilla"),
        ({"device": "cuda:99"}, "Choose from: cpu"),
        ({"window": 3}, "no option 'window'"),
    ],
)
def test_mistaken_options(options, message):
    with pytest.raises(nextword.NextwordError, match=message):
        nextword.train_rnn(lines=LINES, **options)


def test_without_pytorch_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(nextword.NextwordError, match=r'neural extra.*pip install .*"torch>='):
        nextword.train_rnn(lines=LINES)


def test_one_pass_over_the_penn_treebank(data):
    ptb = data / "ptb"
    model = nextword.train_rnn(
        ptb / "train.txt", valid=ptb / "valid.txt", tokenizer="whitespace", epochs=1
    )
    assert model.evaluate(ptb / "valid.txt").perplexity < 185  # Kneser-Ney bigrams: about 200
