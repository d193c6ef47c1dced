"""Stacked recurrent layers: vanilla, GRU or LSTM."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from nextword.neural.layers.basic import State, drop, drop_units, linear, uses_onednn
from nextword.neural.shape import GATES, state_size

# PyTorch's fused operations, for a sequence and for one step. They are called directly because
# its modules cannot be given weights with dropout applied.
_OPERATIONS: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "lstm": (torch.lstm, torch.lstm_cell),
    "gru": (torch.gru, torch.gru_cell),
    "tanh": (torch.rnn_tanh, torch.rnn_tanh_cell),
    "relu": (torch.rnn_relu, torch.rnn_relu_cell),
}
_LONGEST_MEMORY = 64

warnings.filterwarnings("ignore", "RNN module weights are not part of single", module=__name__)


class RecurrentLayer(nn.Module):
    """For the vanilla cell: h[t] = activation(recurrent h[t-1] + incoming x[t] + bias)."""

    def __init__(self, cell: str, activation: str, inputs: int, hidden: int) -> None:
        super().__init__()
        self.kind = activation if cell == "vanilla" else cell
        rows, bound = GATES[cell] * hidden, hidden**-0.5
        self.incoming = nn.Parameter(torch.empty(rows, inputs).uniform_(-bound, bound))
        self.recurrent = nn.Parameter(torch.empty(rows, hidden).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(rows))
        if cell != "vanilla":  # Some units start with long memories (Tallec and Ollivier 2018).
            keep = torch.empty(hidden // 4).uniform_(1, _LONGEST_MEMORY).log()
            gates = self.bias.data.view(-1, hidden)[:, : len(keep)]
            gates[0], gates[1] = -keep * (cell == "lstm"), keep

    def blank_state(self, inputs: Tensor) -> State:
        zeros = inputs.new_zeros(inputs.shape[1], self.recurrent.shape[1])
        return [zeros] * state_size(self.kind)

    def forward(self, inputs: Tensor, state: State, dropout: float = 0) -> tuple[Tensor, State]:
        if inputs.is_cuda and inputs.dtype == torch.bfloat16:  # Not every cuDNN supports bfloat16.
            outputs, state = self(inputs.float(), [part.float() for part in state], dropout)
            return outputs.bfloat16(), [part.bfloat16() for part in state]
        incoming, bias = self.incoming.to(inputs.dtype), self.bias.to(inputs.dtype)
        recurrent = drop(self.recurrent.to(inputs.dtype), dropout)  # See Merity et al. 2018.
        if self.kind != "sigmoid":
            return self._run(self.kind, inputs, state, incoming, recurrent, bias)
        # There is no fused sigmoid cell, but sigmoid(x) = (tanh(x / 2) + 1) / 2.
        bias = bias / 2 + recurrent.sum(1) / 4
        outputs, _ = self._run(
            "tanh", inputs, [2 * state[0] - 1], incoming / 2, recurrent / 4, bias
        )
        outputs = (outputs + 1) / 2
        last = outputs[-1]
        # After one step, the output must derive from the state, for `gradient_flow`.
        return last[None] if outputs.shape[0] == 1 else outputs, [last]

    def _run(
        self,
        kind: str,
        inputs: Tensor,
        state: State,
        incoming: Tensor,
        recurrent: Tensor,
        bias: Tensor,
    ) -> tuple[Tensor, State]:
        over_sequence, over_step = _OPERATIONS[kind]
        weights, is_lstm = [incoming, recurrent, bias, torch.zeros_like(bias)], kind == "lstm"
        # `over_sequence` first repacks all the weights, which is worthwhile only for a large batch.
        if inputs.shape[0] == 1 and not (is_lstm and uses_onednn(inputs)):
            if is_lstm and uses_onednn(inputs, recurrent):
                gates = linear(inputs[0], incoming, bias) + linear(state[0], recurrent)
                return lstm_step(gates, state[1])
            after = over_step(inputs[0], state if is_lstm else state[0], *weights)
            state = list(after) if is_lstm else [after]
            return state[0][None], state
        before = [part[None] for part in state]
        outputs, *after = over_sequence(
            inputs,
            before if is_lstm else before[0],
            weights,
            has_biases=True,
            num_layers=1,
            dropout=0.0,
            train=torch.is_grad_enabled(),
            bidirectional=False,
            batch_first=False,
        )
        return outputs, [part[0] for part in after]


def lstm_step(gates: Tensor, cell: Tensor) -> tuple[Tensor, State]:
    """Finish an LSTM step, given the gates before their activations."""
    input_gate, forget_gate, candidate, output_gate = gates.chunk(4, dim=1)
    cell = torch.addcmul(forget_gate.sigmoid() * cell, input_gate.sigmoid(), candidate.tanh())
    output = output_gate.sigmoid() * cell.tanh()
    return output[None], [output, cell]


class RecurrentStack(nn.Module):
    def __init__(
        self, cell: str, activation: str, inputs: int, hidden: int, layers: int, residual: bool
    ) -> None:
        super().__init__()
        sizes = [inputs] + [hidden] * (layers - 1)
        self.layers = nn.ModuleList(
            RecurrentLayer(cell, activation, size, hidden) for size in sizes
        )
        self.residual = residual
        self.states_per_layer = state_size(cell)

    def forward(self, inputs: Tensor, state: State, dropout: float = 0) -> tuple[Tensor, State]:
        after, count = [], self.states_per_layer
        for depth, layer in enumerate(self.layers):  # inputs: [steps, batch, size]
            dropped = drop_units(inputs, dropout / 2) if depth else inputs
            outputs, final = layer(dropped, state[depth * count : (depth + 1) * count], dropout)
            inputs = inputs + outputs if depth and self.residual else outputs
            after += final
        return inputs, after
