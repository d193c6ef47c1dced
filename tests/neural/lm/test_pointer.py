"""Attention over the text so far."""

import random
from dataclasses import replace

import numpy as np
import pytest

import nextword
from helpers import assert_normalised
from nextword.neural.lm.attention.pointer import SCALARS
from nextword.neural.lm.attention.training import _Objective

OBJECTS = "key book lamp coin ring map knife hat".split()  # noqa: SIM905


def stories(seed, count):
    rng = random.Random(seed)

    def story():
        thing, places = (
            rng.choice(OBJECTS),
            rng.choices(["market", "river", "school", "bridge"], k=rng.randint(5, 7)),
        )
        middle = "".join(f"They went to the {each} . " for each in places)
        return f"Tom lost the {thing} . {middle}They found the {thing}"

    return [story() for _ in range(count)]


TRAIN, UNSEEN = stories(0, 2000), stories(1, 60)


@pytest.fixture(scope="module")
def attentive():
    return nextword.train_rnn(lines=TRAIN, epochs=3, hidden=64, threads=1)


def accuracy(model):
    return np.mean(
        [model.predict(line.rpartition(" ")[0], 1)[0][0] == line.split()[-1] for line in UNSEEN]
    )


def test_it_remembers_the_object(attentive):
    plain = nextword.train_rnn(lines=TRAIN, epochs=3, hidden=64, threads=1, attention=False)
    assert accuracy(plain) < 0.4 < 0.9 < accuracy(attentive)
    assert (plain.info()["attention"], attentive.info()["attention"]) == (False, True)
    assert "without attention" in str(plain.evaluate(lines=UNSEEN))
    assert "with attention" in str(attentive.evaluate(lines=UNSEEN))
    assert accuracy(nextword.mix([attentive, plain], [0.8, 0.2])) > 0.9
    *_, last, _ = attentive.surprises(UNSEEN[0])
    assert last.attended[0][0] == 3


def test_it_is_left_out_where_it_cannot_help():
    lines = [" ".join(random.Random(seed).choices("abcdefgh", k=30)) for seed in range(1500)]
    assert nextword.train_rnn(lines=lines, epochs=2, hidden=16).pointer is None


@pytest.mark.parametrize("window", [5, 100, 2048])
def test_every_path_gives_the_same_distribution(attentive, window, monkeypatch):
    monkeypatch.setattr(attentive, "pointer", replace(attentive.pointer, window=window))
    assert_normalised(attentive, UNSEEN)
    ids = attentive.ids_of("\n".join(UNSEEN[:8]))
    whole, _ = attentive.advance(attentive.start_state(), ids)
    state, stepped = attentive.start_state(), []
    for token in ids:  # A step cannot see its token, so no other path does.
        stepped.append(np.log(attentive.next_probabilities(state)[token]))
        (state,) = attentive.step([state], [token])
        assert sum(map(len, state.recent.chunks)) == len(state.recent.tokens) <= window
    np.testing.assert_allclose(stepped, whole, atol=1e-3)
    rest, _ = attentive.advance(attentive.skip(attentive.start_state(), ids[:150]), ids[150:])
    np.testing.assert_allclose(rest, whole[150:], atol=1e-3)
    alone = [
        attentive.advance(attentive.start_state(), attentive.ids_of(line + "\n"))[0].sum()
        for line in UNSEEN
    ]
    np.testing.assert_allclose(attentive.log_probs(UNSEEN), alone, atol=1e-3)


def test_its_gradient_matches_finite_differences(attentive):
    passage = attentive.passage_of(attentive.ids_of("\n".join(UNSEEN[:10])))
    objective, part = (
        _Objective(attentive.runner, attentive.pointer_with(150), passage),
        slice(256, 384),
    )
    values = np.random.default_rng(0).normal(0.3, 0.2, len(attentive.pointer.weights))
    gradient = objective.gradient(values, part)
    for index in [*range(SCALARS + 2), -1, -2]:
        nudge = 0.01 * np.eye(len(values))[index]
        up, down = (-objective.forward(values + each, part)[0].mean() for each in (nudge, -nudge))
        assert gradient[index] == pytest.approx((up - down) / 0.02, rel=0.02, abs=2e-4)


def test_sampling_does_not_copy_a_phrase_again(attentive):
    state = attentive.state_after("Tom lost the key . Tom lost the")
    key = attentive.ids_of("key")[0]
    scoring, sampling = (
        attentive.next_probabilities(each) for each in (state, attentive.for_sampling(state))
    )
    assert sampling[key] < scoring[key] / 2
    assert (
        sum(text.split()[3] == text.split()[-1] for text in attentive.generate_many(40, seed=0))
        > 20
    )


@pytest.mark.slow
def test_a_saved_or_quantised_model_keeps_it(attentive, tmp_path):
    pytest.importorskip("onnxruntime")
    attentive.quantize().save(tmp_path / "small.nw")
    small = nextword.load(tmp_path / "small.nw")
    assert accuracy(small) > 0.9
    assert small.evaluate(lines=UNSEEN).perplexity == pytest.approx(
        attentive.evaluate(lines=UNSEEN).perplexity, 0.01
    )
