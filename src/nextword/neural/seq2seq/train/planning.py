"""Choosing a translator's size and training settings from the corpus and the budget."""

import math
from dataclasses import dataclass
from typing import Any

from nextword.neural.seq2seq.options import Seq2seqOptions
from nextword.neural.seq2seq.shape import Seq2seqShape
from nextword.neural.seq2seq.train.data import PairData
from nextword.neural.training import planning
from nextword.neural.training.planning import Workload
from nextword.neural.training.sampled_softmax import LARGEST_EXACT, USUAL_COUNT

_MOST_EPOCHS, _FEWEST_STEPS = 100, 300
_USUAL_WIDTH, _USUAL_OPERATIONS = 192, 2e13  # That is the budget of a minute on two cores.
_LEAST_WIDTH = 64
_LONG_RUN = 12  # This is in epochs.
_TOKENS_PER_STEP, _MOST_PAIRS_PER_STEP = 2000, 64


@dataclass(frozen=True)
class PairPlan(planning.Plan):
    valid_pairs: int


def choose_shape(options: Seq2seqOptions, work: Workload, given: dict[str, Any]) -> Seq2seqShape:
    """`given` holds the parts that the user has chosen. `work` counts both sides' tokens."""
    if seconds := planning.budget_seconds(options, work):
        effort = planning.affordable_operations(seconds, work) / _USUAL_OPERATIONS
    else:
        effort = (work.tokens * (options.epochs or 1) / 5e6) ** 1.5
    widest = math.sqrt(work.tokens) / 2.8
    width = max(_LEAST_WIDTH, min(_USUAL_WIDTH * effort**0.2, widest))
    shape: dict[str, Any] = {
        "cell": "lstm",
        "hidden": planning.nearest_size(width),
        "encoder_layers": 1 if effort < 7 else 2,
        "layers": 2,
        "bidirectional": True,
        "residual": True,
        "attention": True,
    }
    return Seq2seqShape(**shape | given)


def make_plan(
    options: Seq2seqOptions,
    work: Workload,
    data: PairData,
    shape: Seq2seqShape,
    is_pretrained: bool,
) -> PairPlan:
    pairs, valid_pairs = len(data.train.sources), len(data.valid.sources)
    wanted = min(_TOKENS_PER_STEP * pairs / work.tokens, 4 + pairs / 100, _MOST_PAIRS_PER_STEP)
    batch = options.batch or 1 << max(0, round(math.log2(wanted)))
    steps_per_epoch = math.ceil(pairs / batch)
    most_epochs = options.epochs or max(_MOST_EPOCHS, _FEWEST_STEPS // steps_per_epoch)
    # The cost is in operations per token. About half of the tokens are target tokens.
    candidates = data.outputs if data.outputs <= LARGEST_EXACT else USUAL_COUNT
    token_cost = 3 * (shape.inner_weights + candidates * shape.hidden)
    seconds, epochs = planning.likely_length(options, work, most_epochs, token_cost)

    # Overfitting grows with the number of epochs, and with the number of weights per token.
    capacity = min(1, (shape.weights(work.vocabulary) / work.tokens / 3) ** 0.4)
    narrowness = min(1, shape.hidden / _USUAL_WIDTH)
    rate = 3e-3 * (_USUAL_WIDTH / shape.hidden) ** 0.5
    dropout = min(0.4, max(0, 0.085 * math.log(epochs)))
    if data.by_sentence:  # Translation overfits late, so dropout would only slow a short run.
        dropout *= min(1, epochs / _LONG_RUN) ** 3
    learning = {
        "dropout": round(dropout * capacity * narrowness, 2),
        "rate": round(rate * min(1, 10_000 / (epochs * steps_per_epoch)) ** 0.25, 5),
        "weight_decay": round(0.25 * min(1, epochs / 8) * capacity, 3),
    }

    valid_cost = (shape.inner_weights + data.outputs * shape.hidden) / token_cost  # in pairs
    valid_pairs, validations = planning.validation_size(
        epochs * pairs / valid_cost, valid_pairs, 300, 5000
    )
    return PairPlan(
        seconds=seconds,
        most_epochs=most_epochs,
        batch=batch,
        valid_pairs=valid_pairs,
        validations=validations,
        validation_cost=valid_pairs * valid_cost / batch,
        **planning.with_given(learning, options, is_pretrained),
    )
