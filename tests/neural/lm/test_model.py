import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import nextword
from helpers import random_sentences, same_arrays
from nextword.neural.lm.network import LmNetwork
from nextword.neural.lm.recurrent import RecurrentModel, RecurrentShape
from nextword.neural.model import TrainedNetwork
from nextword.neural.runtime.weights import arrays_of

UNSEEN = [*random_sentences(seed=2, count=40, words=400), "", "w1 " * 200]


@pytest.fixture(scope="module", params=["train_rnn", "train_window"])
def neural(request, sentences):
    return getattr(nextword, request.param)(
        lines=sentences, hidden=32, layers=2, epochs=3, rate=0.02
    )


def test_scores_do_not_depend_on_the_batch(neural, monkeypatch):
    alone = [neural.log_prob(line) for line in UNSEEN]
    np.testing.assert_allclose(neural.log_probs(UNSEEN), alone, rtol=1e-5)
    monkeypatch.setattr("nextword.neural.lm.model._TOKENS_PER_BATCH", 256)
    np.testing.assert_allclose(
        neural.log_probs(UNSEEN[::-1] * 3)[: len(alone)], alone[::-1], rtol=1e-5
    )


def test_predictions_sum_to_one_and_agree_with_scores(neural):
    for context in ("", "w0 novel w1"):
        predictions = dict(neural.predict(context, top=10_000, allow_unknown=True))
        assert sum(predictions.values()) == pytest.approx(1, abs=1e-5)
        assert "<s>" not in predictions
        scored = neural.token_log_probs(f"{context} w2")[-2]
        assert math.log(predictions["w2"]) == pytest.approx(scored.log_prob, rel=1e-5)


def test_evaluation_reads_running_text(neural, monkeypatch):
    lines = UNSEEN[:40]
    result = neural.evaluate(lines=lines)
    assert result.running_text
    assert result.oov > 0
    assert -result.cross_entropy * result.tokens != pytest.approx(
        neural.log_probs(lines).sum(), abs=0.01
    )
    monkeypatch.setattr("nextword.storage.files.BLOCK_BYTES", 50)
    assert neural.evaluate(lines=lines).perplexity == pytest.approx(result.perplexity, rel=1e-5)


def test_generation_carries_its_state(neural):
    text = neural.generate("w0", top_k=2, max_tokens=12, seed=1)
    words = text.split()
    for end in range(1, len(words)):
        assert words[end] in dict(neural.predict(words[:end], top=2))
    assert "w0" + "".join(neural.stream("w0", top_k=2, max_tokens=12, seed=1)) == text
    many = neural.generate_many(150, "w0", seed=1)
    assert many[:3] == neural.generate_many(3, "w0", seed=1)
    assert many[0] == neural.generate("w0", seed=1)
    assert len(set(many)) > 100


def test_saving_pickling_and_threads(neural, tmp_path):
    neural.save(tmp_path / "model.nw")
    for copy in (
        nextword.load(tmp_path / "model.nw", device="cpu"),
        pickle.loads(pickle.dumps(neural)),
    ):
        assert same_arrays(copy, neural)
        assert copy.info() == neural.info()
        with ThreadPoolExecutor(3) as pool:
            np.testing.assert_allclose(
                list(pool.map(copy.log_prob, UNSEEN)), neural.log_probs(UNSEEN), rtol=1e-5
            )
    with pytest.raises(nextword.NextwordError, match=r"cannot be \.arpa"):
        neural.save(tmp_path / "model.arpa")


@pytest.mark.parametrize("factor", [0.5, 1.5])
def test_the_gradient_shrinks_or_grows_geometrically(factor, model, sentences):
    shape = RecurrentShape(
        cell="vanilla",
        activation="tanh",
        embedding=4,
        hidden=4,
        layers=1,
        residual=False,
        tied=False,
    )
    network = LmNetwork(shape, len(model.vocabulary))
    network.embeddings.weight.zero_()  # the state stays at zero, where tanh's slope is one
    network.stack.layers[0].recurrent.data = factor * torch.eye(4)
    trained = TrainedNetwork(shape, arrays_of(network.state_dict()))
    linear = RecurrentModel(model.tokenizer, model.vocabulary, trained, {})
    norms = nextword.gradient_flow(linear, lines=sentences, steps=200)
    np.testing.assert_allclose(norms / norms[0], factor ** np.arange(201), rtol=1e-6)
    with pytest.raises(nextword.NextwordError, match="Only a recurrent model"):
        nextword.gradient_flow(model, lines=sentences)
