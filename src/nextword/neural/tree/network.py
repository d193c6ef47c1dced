"""The recursive network (Socher et al. 2013) and the Tree-LSTM (Tai et al. 2015).

A node's state is its vector; in a Tree-LSTM, followed by its memory cell. All the nodes of one
height are computed together, with one matrix product.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from nextword.neural.layers.basic import Embeddings, Linear, drop, linear
from nextword.neural.network import Network
from nextword.neural.tree.forest import NodesByHeight
from nextword.neural.tree.shape import TreeShape


class TreeNetwork(Network[TreeShape]):
    def __init__(self, shape: TreeShape, tokens: int) -> None:
        super().__init__()
        self.shape, hidden = shape, shape.hidden
        self.embeddings = Embeddings(tokens, hidden)
        self.pretrained = (
            nn.Parameter(torch.zeros(tokens, shape.pretrained), False) if shape.pretrained else None
        )
        self.leaf = Linear(
            hidden + (shape.pretrained or 0), hidden * (2 if shape.cell == "lstm" else 1)
        )
        self.composition = Linear(2 * hidden, shape.gates * hidden)
        self.output = nn.Parameter(torch.zeros(shape.classes, hidden))
        self.bias = nn.Parameter(torch.zeros(shape.classes))
        if shape.cell == "plain":  # A phrase starts as the mean of its children.
            self.composition.weight.data.mul_(0.1).add_(torch.eye(hidden).repeat(1, 2) / 2)

    def entry_points(self, size: int) -> dict[str, Sequence[Tensor]]:
        ids = torch.zeros(size, 2, dtype=torch.int64)
        (states,) = self.read_words(ids)
        return {
            "read_words": [ids],
            "compose": [torch.stack([states, states], 1)],
            "predict": [states],
        }

    def read_words(self, ids: Tensor) -> list[Tensor]:
        """The states of words, from their ids and their stems': [words, 2]."""
        return [self._word_states(functional.embedding(ids, self.embeddings.weight).sum(1), ids, 0)]

    def compose(self, children: Tensor) -> list[Tensor]:
        """The states of phrases, from their children's: [phrases, 2, state]."""
        return [self.activate(self.composition(self.vectors_in(children).flatten(1)), children)]

    def predict(self, states: Tensor) -> list[Tensor]:
        return [linear(self.vectors_in(states), self.output, self.bias).softmax(1)]

    def vectors_in(self, states: Tensor) -> Tensor:
        return states[..., : self.shape.hidden]

    def activate(self, gates: Tensor, children: Tensor) -> Tensor:
        if self.shape.cell == "plain":
            return gates.tanh()
        opened, new = gates.split(4 * self.shape.hidden, 1)
        write, keep_left, keep_right, show = opened.sigmoid().chunk(4, 1)
        left, right = children[..., self.shape.hidden :].unbind(1)
        cell = write * new.tanh() + keep_left * left + keep_right * right
        return torch.cat([show * cell.tanh(), cell], 1)

    def logits(self, ids: Tensor, levels: NodesByHeight, dropout: float) -> Tensor:
        """For training: the logits of all the nodes, from the ids of the words."""
        rows, places = ids.unique(return_inverse=True)
        embedded = functional.embedding(places, self.embeddings.take(rows)).sum(1)
        weights = self.composition.weight, self.composition.bias
        states = _AllHeights.apply(  # type: ignore[no-untyped-call]
            self, levels, self._word_states(embedded, ids, dropout), *weights
        )
        return linear(drop(self.vectors_in(states), dropout), self.output, self.bias)

    def _word_states(self, embedded: Tensor, ids: Tensor, dropout: float) -> Tensor:
        if self.pretrained is not None:
            embedded = torch.cat([embedded, functional.embedding(ids[:, 0], self.pretrained)], 1)
        gates: Tensor = self.leaf(drop(embedded, dropout))
        if self.shape.cell == "plain":
            return gates.tanh()
        show, cell = gates.chunk(2, 1)
        return torch.cat([show.sigmoid() * cell.tanh(), cell], 1)


class _AllHeights(torch.autograd.Function):
    """`compose`, for one height after another, in one array of states.

    Autograd would copy that whole array, and add up the weights' gradient, at every height. Here it
    differentiates only `activate`, and the weights' gradient is one product at the end.
    """

    @staticmethod
    def forward(
        context: Any,
        network: TreeNetwork,
        levels: NodesByHeight,
        words: Tensor,
        weight: Tensor,
        bias: Tensor,
    ) -> Tensor:
        states = torch.cat([words, words.new_empty(len(levels.children), words.shape[1])])
        children, steps = network.tensor(levels.children), []
        for nodes, pairs in levels.heights():
            inputs = states.index_select(0, children[pairs].flatten()).unflatten(0, (-1, 2))
            gates = functional.linear(network.vectors_in(inputs).flatten(1), weight, bias)
            with torch.enable_grad():
                outputs = network.activate(gates.requires_grad_(), inputs.requires_grad_())
            states[nodes] = outputs
            steps.append((nodes, children[pairs].flatten(), gates, inputs, outputs))
        context.network, context.steps, context.children = network, steps, children
        context.save_for_backward(weight, states)
        return states

    @staticmethod
    def backward(context: Any, given: Tensor) -> tuple[Tensor | None, ...]:
        (weight, states), network, to_states = context.saved_tensors, context.network, given.clone()
        to_all_gates = [weight.new_zeros(0, len(weight))]
        for nodes, children, gates, inputs, outputs in reversed(context.steps):
            to_gates, to_inputs = torch.autograd.grad(
                outputs, (gates, inputs), to_states[nodes], materialize_grads=True
            )
            network.vectors_in(to_inputs).add_((to_gates @ weight).unflatten(1, (2, -1)))
            to_states.index_add_(0, children, to_inputs.flatten(0, 1))
            to_all_gates.append(to_gates)
        to_gates, vectors = (
            torch.cat(to_all_gates[::-1]),
            network.vectors_in(states)[context.children],
        )
        words = len(states) - len(context.children)
        return None, None, to_states[:words], to_gates.T @ vectors.flatten(1), to_gates.sum(0)
