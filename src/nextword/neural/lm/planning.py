"""Choosing a language model's size and training settings from the corpus and the budget."""

import math
from dataclasses import dataclass, replace
from typing import Any

from nextword.neural.lm.attention.pointer import TOKENS_PER_PART
from nextword.neural.lm.options import NeuralOptions, RnnOptions
from nextword.neural.lm.shape import LmShape
from nextword.neural.training.planning import (
    Plan,
    Workload,
    affordable_operations,
    budget_seconds,
    likely_length,
    validation_size,
    with_given,
)
from nextword.neural.training.sampled_softmax import LARGEST_EXACT, USUAL_COUNT

_MOST_EPOCHS = 60  # A timed run on a small corpus ends early, because more would overfit.
_FEWEST_STEPS = 300
_WINDOWS, _ATTENTION_TOKENS, _ATTENTION_STEPS = (256, 2048), (8000, 60_000), (80, 400)
_ATTENTION_SHARE = 0.01  # Reading the text and fitting each get this much of the budget.
_CHEAP_FITTING = 6e10  # So many operations take about a second.
_KEY_OVERHEAD = 150  # The softmax over a key costs as much as this many operations.


@dataclass(frozen=True)
class TextPlan(Plan):
    steps: int
    valid_tokens: int
    attention_window: int = 0
    attention_tokens: int = 0
    attention_steps: int = 0
    """These two are the validation tokens and the steps on which a pointer is fitted."""


def choose_width(options: NeuralOptions, work: Workload) -> float:
    """The number of units that suits the budget. Each architecture derives its sizes from this."""
    if seconds := budget_seconds(options, work):  # The width doubles for 16 times the work.
        width = 256 * (affordable_operations(seconds, work) / 2e13) ** 0.25
    else:
        width = 256 * (work.tokens * (options.epochs or 1) / 4e6) ** 0.4
    return min(width, math.sqrt(work.tokens))  # A small corpus cannot train a wide layer.


def make_plan(
    options: NeuralOptions, work: Workload, shape: LmShape, is_pretrained: bool
) -> TextPlan:
    steps = options.steps or min(48 if work.is_characters else 32, max(2, work.tokens))
    batch = options.batch or max(1, min(32, work.tokens // (64 * steps)))
    is_exact = options.softmax == "exact" or work.vocabulary <= LARGEST_EXACT
    token_cost = 3 * shape.operations(work.vocabulary if is_exact else USUAL_COUNT)
    steps_per_epoch = math.ceil(work.tokens / (batch * steps))
    most_epochs = options.epochs or max(_MOST_EPOCHS, _FEWEST_STEPS // steps_per_epoch)
    seconds, epochs = likely_length(options, work, most_epochs, token_cost)
    learning = _learning_settings(shape, work, epochs, epochs * steps_per_epoch)
    # This cost is in training tokens. A validation also scores half as much of the training text.
    valid_token_cost = 1.5 * shape.operations(work.vocabulary) / token_cost
    valid_tokens, validations = validation_size(
        epochs * work.tokens / valid_token_cost, work.valid_tokens, 5000, 1 << 18
    )
    settings: dict[str, Any] = with_given(learning, options, is_pretrained)
    plan = TextPlan(
        seconds=seconds,
        most_epochs=most_epochs,
        batch=batch,
        steps=steps,
        valid_tokens=valid_tokens,
        validations=validations,
        validation_cost=valid_tokens * valid_token_cost / (batch * steps),
        **settings,
    )
    if not isinstance(options, RnnOptions) or options.attention is False:
        return plan
    return _with_attention(
        plan, work, shape, epochs * work.tokens * token_cost, batch * steps * token_cost
    )


def _with_attention(
    plan: TextPlan, work: Workload, shape: LmShape, operations: float, step_cost: float
) -> TextPlan:
    """The window is as long as it can be for a third more work in scoring."""
    token_cost, key_cost = shape.operations(work.vocabulary), 2 * shape.features + _KEY_OVERHEAD
    window = _within(_WINDOWS, token_cost / key_cost / 3) // 128 * 128
    fitting_cost = 4 * TOKENS_PER_PART * window * key_cost
    tokens = min(
        work.valid_tokens, _within(_ATTENTION_TOKENS, _ATTENTION_SHARE * operations / token_cost)
    )
    steps = _within(
        _ATTENTION_STEPS, max(_ATTENTION_SHARE * operations, _CHEAP_FITTING) / fitting_cost
    )
    if tokens < 4 * TOKENS_PER_PART:
        return plan
    cost = (tokens * token_cost + steps * fitting_cost) / step_cost
    return replace(
        plan,
        attention_window=window,
        attention_tokens=tokens,
        attention_steps=steps,
        closing_cost=cost,
    )


def _within(limits: tuple[int, int], value: float) -> int:
    return int(min(max(value, limits[0]), limits[1]))


def _learning_settings(
    shape: LmShape, work: Workload, epochs: float, steps: float
) -> dict[str, float]:
    rate, weight_decay = shape.usual_learning
    # Overfitting grows with the number of epochs, and with the number of weights per token.
    capacity = min(1, (shape.weights(work.vocabulary) / work.tokens / 6) ** 0.4)
    dropout = min(0.5, max(0, 0.1 * math.log(epochs / 1.5) * capacity))
    weight_decay = weight_decay * min(1, epochs / 4) * capacity**0.5
    # Wide layers and long runs both need a lower rate.
    rate = rate * min(1, 256 / shape.hidden) ** 0.5 * min(1, 20_000 / steps) ** 0.25
    rate *= 1.4 if work.is_characters else 1
    return {
        "dropout": round(dropout, 2),
        "rate": round(rate, 5),
        "weight_decay": round(weight_decay, 3),
    }
