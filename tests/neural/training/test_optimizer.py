import pytest
import torch
from torch import nn

from nextword.neural.layers.basic import Embeddings
from nextword.neural.training.optimizer import Optimizer
from nextword.neural.training.ranks import RankGroup


@pytest.mark.parametrize("rule", ["sgd", "adamw"])
def test_a_step_may_take_a_table_twice_or_not_at_all(rule):
    def weights_after(*takes):
        torch.manual_seed(0)
        network = nn.ModuleList(
            [Embeddings(5, 2), Embeddings(5, 2), nn.Linear(2, 1), nn.Linear(2, 1)]
        )
        before = [weight.clone() for weight in network.parameters()]
        loss = sum(
            (network[2](network[0].take(torch.tensor(rows)))[:, 0] * torch.tensor(scales)).sum()
            for rows, scales in takes
        )
        Optimizer(network, rule, 0, 0, RankGroup(torch.device("cpu"))).step(loss, rate=0.1)
        is_unchanged = list(map(torch.equal, before, network.parameters()))
        assert is_unchanged == [False, True, False, False, True, True]
        return list(network.parameters())

    once = weights_after(([0, 1, 3], [1, 2, 1]))
    torch.testing.assert_close(weights_after(([0, 1], [1, 1]), ([3, 1], [1, 1])), once)
