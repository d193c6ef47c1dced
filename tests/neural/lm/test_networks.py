"""Each network against its formula, and the gradients against independent ones."""

import numpy as np
import pytest
import torch

from nextword.neural.lm.network import LmNetwork, activation_cost
from nextword.neural.lm.recurrent import RecurrentShape
from nextword.neural.lm.window import WindowShape
from nextword.neural.training.optimizer import Optimizer
from nextword.neural.training.ranks import RankGroup
from nextword.neural.training.sampled_softmax import Candidates

TEXT = [2, 5, 3, 3, 6, 4, 2, 5]
KINDS = [
    {"cell": "vanilla", "activation": "tanh"},
    {"cell": "vanilla", "activation": "sigmoid"},
    {"cell": "vanilla", "activation": "relu"},
    {"cell": "gru"},
    {"cell": "lstm"},
    {"window": 3, "activation": "tanh"},
    {"window": 1, "activation": "relu"},
]
PLAIN = {"embedding": 3, "hidden": 4, "layers": 1, "residual": False, "tied": False}
STACKED = PLAIN | {"layers": 3, "residual": True, "tied": True}


def make(tokens=7, **shape):
    torch.manual_seed(0)
    network = LmNetwork(
        (RecurrentShape if "cell" in shape else WindowShape)(**shape), tokens
    ).double()
    for weight in network.parameters():
        weight.data.normal_(0, 0.5)
    return network


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def by_formula(network, text):
    shape, w = network.shape, {k: v.numpy() for k, v in network.state_dict().items()}
    window = getattr(shape, "window", None)
    f = {"tanh": np.tanh, "sigmoid": sigmoid, "relu": lambda x: x.clip(0)}.get(shape.activation)
    hidden, memory = np.zeros((2, shape.layers, shape.hidden))
    seen = [np.zeros(shape.embedding)] * 3
    for token in text:
        x = w["embeddings.weight"][token]
        seen.append(x)
        if window:
            x = np.concatenate(seen[-window:])
        for depth in range(shape.layers):
            own = {k.rpartition(".")[2]: v for k, v in w.items() if f"layers.{depth}." in k}
            if window:
                h = f(own["weight"] @ x + own["bias"])
            else:
                from_x, from_h = own["incoming"] @ x + own["bias"], own["recurrent"] @ hidden[depth]
                if shape.cell == "vanilla":
                    h = f(from_x + from_h)
                elif shape.cell == "gru":
                    reset, keep, _ = np.split(sigmoid(from_x + from_h), 3)
                    new = np.tanh(np.split(from_x, 3)[2] + reset * np.split(from_h, 3)[2])
                    h = keep * hidden[depth] + (1 - keep) * new
                else:
                    write, keep, new, show = np.split(from_x + from_h, 4)
                    memory[depth] = sigmoid(keep) * memory[depth] + sigmoid(write) * np.tanh(new)
                    h = sigmoid(show) * np.tanh(memory[depth])
                hidden[depth] = h
            x = x + h if depth and shape.residual else h
        if shape.tied:
            logits = w["embeddings.weight"] @ (w["projection.weight"] @ x + w["projection.bias"])
        else:
            logits = w["untied_outputs.weight"] @ x
        yield logits + w["bias"]


@pytest.mark.parametrize("size", [PLAIN, STACKED], ids=["plain", "stacked"])
@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_the_formula_whole_and_in_parts(kind, size):
    network, text = make(**kind, **size), torch.tensor(TEXT)[:, None]
    expected = list(by_formula(network, TEXT))
    for step in (len(TEXT), 3, 1):
        state, logits = network.blank_state(1), []
        for part in text.split(step):
            features, *state = network.read(part, *state)
            logits.append(network.logits(features[:, 0]).detach())
        np.testing.assert_allclose(torch.cat(logits), expected, atol=1e-10)


def loss_on(network, text, candidates=None, random=None):
    candidates = candidates or Candidates(np.ones(len(network.bias), int), is_exact=True)
    chosen = map(torch.from_numpy, candidates.choose(text, random))
    return network.training_loss(*chosen, network.blank_state(text.shape[1]), dropout=0)[0]


def flat(network):
    return torch.cat([weight.detach().flatten() for weight in network.parameters()])


def gradient_by_a_step(network, loss, clip=0):
    """What a step of plain descent does, which is then undone."""
    before = flat(network)
    _, norm = Optimizer(network, "sgd", 0, clip, RankGroup(torch.device("cpu"))).step(loss, rate=1)
    gradient = before - flat(network)
    torch.nn.utils.vector_to_parameters(before, network.parameters())
    return gradient, norm


@pytest.mark.parametrize("kind", [KINDS[1], *KINDS[3:6]], ids=str)
@pytest.mark.parametrize("size", [PLAIN, STACKED | {"layers": 2}], ids=["plain", "stacked"])
def test_backpropagation_through_time_matches_finite_differences(kind, size):
    network, text = make(**kind, **size), np.array([TEXT, TEXT[::-1]]).T
    gradient, norm = gradient_by_a_step(network, loss_on(network, text))
    weights, differences = flat(network), []
    for nudge in 1e-6 * torch.eye(len(weights), dtype=torch.float64):
        losses = []
        for sign in (1, -1):
            torch.nn.utils.vector_to_parameters(weights + sign * nudge, network.parameters())
            losses.append(loss_on(network, text).item())
        differences.append((losses[0] - losses[1]) / 2e-6)
    np.testing.assert_allclose(gradient, differences, atol=1e-7)
    assert norm == pytest.approx(np.linalg.norm(differences))


def test_clipping_scales_the_whole_gradient():
    network, text = make(**KINDS[4], **PLAIN), np.array([TEXT]).T
    whole, norm = gradient_by_a_step(network, loss_on(network, text))
    for clip, factor in [(norm / 4, 0.25), (norm * 2, 1)]:
        clipped, _ = gradient_by_a_step(network, loss_on(network, text), clip)
        np.testing.assert_allclose(clipped, whole * factor, atol=1e-12)


def test_the_sampled_gradient_averages_to_the_exact_one():
    counts, random = 10**6 // np.arange(1, 5001), np.random.default_rng(0)
    network = make(5000, **KINDS[4], **STACKED)
    network.bias.data = torch.tensor(np.log(counts / counts.sum()))
    totals = {}
    for _ in range(60):
        text = random.choice(5000, (17, 16), p=counts / counts.sum())
        for is_exact in (True, False):
            loss = loss_on(network, text, Candidates(counts, is_exact), random)
            totals[is_exact] = totals.get(is_exact, 0) + gradient_by_a_step(network, loss)[0]
    assert len(Candidates(counts, False).choose(text, random)[0]) < 1100
    assert (totals[False] - totals[True]).norm() < 0.05 * totals[True].norm()


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("limit", ["_MANY_INPUTS", "_MANY_WEIGHTS"])
@torch.no_grad()
def test_the_ways_for_large_products_follow_the_formula(kind, limit, monkeypatch):
    monkeypatch.setattr(f"nextword.neural.layers.basic.{limit}", 1)
    network = make(**kind, **STACKED)
    expected = list(by_formula(network, TEXT))
    state, logits = network.float().blank_state(2), []
    for token in TEXT:
        features, *state = network.read(torch.tensor([[0, token]]), *state)
        logits.append(network.logits(features[0])[1])
    np.testing.assert_allclose(torch.stack(logits), expected, atol=1e-4)


def test_one_row_of_logits_equals_that_row_in_a_batch():
    network, features = make(2003, **KINDS[4], **PLAIN), torch.randn(2, 4).double()
    torch.testing.assert_close(network.logits(features[:1]), network.logits(features)[:1])


@pytest.mark.parametrize(("steps", "cost"), [([3.0], 18), ([1.0, 1.0], 2), ([1.0, -1.0], 4)])
def test_activations_cost_for_their_size_and_their_changes(steps, cost):
    assert activation_cost(torch.tensor(steps)[:, None, None].expand(-1, 2, 3)) == cost
