"""Choosing the network's size and the training settings from the corpus and the budget."""

import math
from dataclasses import dataclass, fields
from typing import Any

from nextword.core.errors import NextwordError
from nextword.core.options import flag
from nextword.core.progress import log
from nextword.neural.candidates import LARGEST_EXACT, USUAL_COUNT
from nextword.neural.network import Shape
from nextword.neural.options import NeuralOptions, RnnOptions, TrainerOptions

_MOST_EPOCHS = 60  # a timed run on a small corpus ends early: more would only overfit
_FEWEST_STEPS = 300
_DEFAULT_SECONDS = 30, 600
_VALIDATION_SHARE = 0.03
# By cell, at 256 units. None is a fixed window.
_RATES = {"lstm": 8e-3, "gru": 5e-3, "vanilla": 2e-3, None: 3.5e-3}
_WEIGHT_DECAYS = {"lstm": 0.15, "gru": 0.15, "vanilla": 0.25, None: 0.25}
_HIDDEN_SIZES = 32, 48, 64, 96, 128, 192, 256, 320, 384, 512, 640, 768, 1024, 1536, 2048


@dataclass(frozen=True)
class Workload:
    """What a plan depends on, besides the options."""

    tokens: int
    valid_tokens: int
    vocabulary: int
    is_characters: bool
    speed: float
    """Floating-point operations a second."""
    seconds_spent: float
    """On starting up and reading."""


@dataclass(frozen=True)
class Plan:
    """What every kind of training settles beforehand."""

    seconds: float | None
    most_epochs: int
    batch: int
    rate: float
    dropout: float
    weight_decay: float
    validations: int
    validation_cost: float


@dataclass(frozen=True)
class TextPlan(Plan):
    steps: int
    valid_tokens: int


def budget_seconds(options: TrainerOptions, work: Workload) -> float | None:
    """Without a budget: five minutes for a million tokens, within limits."""
    if options.epochs or options.seconds:
        return options.seconds
    least, most = _DEFAULT_SECONDS
    return min(max(least, 30 * round(work.tokens / 1e5)), most) + 30 * (work.seconds_spent // 30)


def affordable_operations(seconds: float, work: Workload) -> float:
    """The usual brief start-up is left out, so that its jitter does not change the model."""
    spent = work.seconds_spent if work.seconds_spent > seconds / 4 else 0
    return max(seconds - spent, 1) * work.speed


def choose_shape(options: NeuralOptions, work: Workload, given: dict[str, Any]) -> Shape:
    """`given` holds the parts of the shape that are not free."""
    if seconds := budget_seconds(options, work):  # four times the width for 256 times the work
        width = 256 * (affordable_operations(seconds, work) / 2e13) ** 0.25
    else:
        width = 256 * (work.tokens * (options.epochs or 1) / 4e6) ** 0.4
    width = min(width, math.sqrt(work.tokens))  # no more than the corpus can fill
    shape: dict[str, Any] = {"residual": True, "tied": not work.is_characters}
    if isinstance(options, RnnOptions):
        shape |= {"cell": "lstm", "layers": 1}
        if given.get("cell") == "vanilla":
            shape["activation"] = "tanh"
        elif "activation" in given:
            raise NextwordError("--activation is for --cell vanilla: gated cells have their own.")
        width *= 1.25 if work.is_characters else 1
        hidden = embedding = given.get("hidden") or nearest_size(width)
    else:
        shape |= {"window": 12 if work.is_characters else 8, "layers": 2, "activation": "relu"}
        hidden = given.get("hidden") or nearest_size(1.5 * width)
        embedding = nearest_size(hidden / 3)
    shape |= {
        "hidden": hidden,
        "embedding": min(embedding, 64) if work.is_characters else embedding,
    }
    return Shape(**shape | given)


def shape_options(options: TrainerOptions, kind: type[Any], base: object | None) -> dict[str, Any]:
    """The parts of the shape that the options, or the model to fine-tune, settle."""
    named = {field.name: getattr(options, field.name, None) for field in fields(kind)}
    given = {name: value for name, value in named.items() if value is not None}
    for name, value in given.items():
        if base and getattr(base, name) != value:
            raise NextwordError(
                f"{flag(name)} is {value}, but the model to fine-tune has {getattr(base, name)}. "
                f"Leave out {flag(name)}."
            )
    return given


def make_plan(
    options: NeuralOptions, work: Workload, shape: Shape, is_pretrained: bool
) -> TextPlan:
    steps = options.steps or min(48 if work.is_characters else 32, max(2, work.tokens))
    batch = options.batch or max(1, min(32, work.tokens // (64 * steps)))
    is_exact = options.softmax == "exact" or work.vocabulary <= LARGEST_EXACT
    token_cost = 3 * shape.operations(work.vocabulary if is_exact else USUAL_COUNT)
    steps_per_epoch = math.ceil(work.tokens / (batch * steps))
    most_epochs = options.epochs or max(_MOST_EPOCHS, _FEWEST_STEPS // steps_per_epoch)
    seconds, epochs = likely_length(options, work, most_epochs, token_cost)
    learning = _learning_settings(shape, work, epochs, epochs * steps_per_epoch)
    valid_token_cost = shape.operations(work.vocabulary) / token_cost  # in training tokens
    valid_tokens, validations = validation_size(
        epochs * work.tokens / valid_token_cost, work.valid_tokens, 5000, 1 << 18
    )
    return TextPlan(
        seconds=seconds,
        most_epochs=most_epochs,
        batch=batch,
        steps=steps,
        valid_tokens=valid_tokens,
        validations=validations,
        validation_cost=valid_tokens * valid_token_cost / (batch * steps),
        **with_given(learning, options, is_pretrained),
    )


def likely_length(
    options: TrainerOptions, work: Workload, most_epochs: int, token_cost: float
) -> tuple[float | None, float]:
    """The seconds that a run may take, and the passes that it will probably make."""
    seconds = budget_seconds(options, work)
    if not seconds:
        return None, most_epochs
    if not options.time:
        log.info(f"Training for at most {seconds:.0f} s. Change that with --time or --epochs.")
    if work.seconds_spent > seconds / 2:
        log.warning(
            f"Starting and reading took {work.seconds_spent:.0f} of the {seconds:.0f} seconds, "
            "so the model will be barely trained. Give a longer --time."
        )
    return seconds, min(
        most_epochs, affordable_operations(seconds, work) / token_cost / work.tokens
    )


def validation_size(whole_budget: float, available: int, least: int, most: int) -> tuple[int, int]:
    """How many items to validate on, and how often, if the whole budget would pay for so many.

    It reads as much as is affordable three times, and runs as often as is affordable.
    """
    affordable = _VALIDATION_SHARE * whole_budget
    size = min(available, max(least, int(affordable / 3)), most)
    return size, max(2, min(20, int(affordable / size)))


def with_given(
    learning: dict[str, float], options: TrainerOptions, is_pretrained: bool
) -> dict[str, float]:
    """The rate, dropout and weight decay as chosen, but for what the options settle."""
    if options.optimizer == "sgd":
        learning = learning | {"rate": 1.0, "weight_decay": 0.0}
    if is_pretrained:
        learning = learning | {"rate": round(learning["rate"] / 3, 5)}
    return learning | {
        name: own for name in learning if (own := getattr(options, name)) is not None
    }


def _learning_settings(
    shape: Shape, work: Workload, epochs: float, steps: float
) -> dict[str, float]:
    # Overfitting grows with the passes over the corpus, and with the weights for each token.
    room = min(1, (shape.weights(work.vocabulary) / work.tokens / 6) ** 0.4)
    dropout = min(0.5, max(0, 0.1 * math.log(epochs / 1.5) * room))
    weight_decay = _WEIGHT_DECAYS[shape.cell] * min(1, epochs / 4) * room**0.5
    # Wide layers and long runs both want smaller steps.
    rate = _RATES[shape.cell] * min(1, 256 / shape.hidden) ** 0.5 * min(1, 20_000 / steps) ** 0.25
    rate *= 1.4 if work.is_characters else 1
    return {
        "dropout": round(dropout, 2),
        "rate": round(rate, 5),
        "weight_decay": round(weight_decay, 3),
    }


def nearest_size(width: float) -> int:
    return min(_HIDDEN_SIZES, key=lambda size: abs(math.log(size / width)))
