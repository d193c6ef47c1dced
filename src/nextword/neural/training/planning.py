"""The rules that every architecture uses to fit its size and its settings to the time budget."""

import math
from dataclasses import dataclass, field

from nextword.core.progress import log
from nextword.neural.training.options import TrainerOptions

_DEFAULT_SECONDS = 30, 600
_VALIDATION_SHARE = 0.03
_HIDDEN_SIZES = 32, 48, 64, 96, 128, 192, 256, 320, 384, 512, 640, 768, 1024, 1536, 2048


@dataclass(frozen=True)
class Workload:
    """What a plan depends on, besides the options."""

    tokens: int
    valid_tokens: int
    vocabulary: int
    is_characters: bool
    speed: float
    """The speed in floating-point operations per second."""
    seconds_spent: float
    """The time already spent on starting up and reading."""


@dataclass(frozen=True)
class Plan:
    """The settings that every kind of training chooses before it starts."""

    seconds: float | None
    most_epochs: int
    batch: int
    rate: float
    dropout: float
    weight_decay: float
    validations: int
    validation_cost: float
    closing_cost: float = field(default=0.0, kw_only=True)
    """The work of `Recipe.finished`. Both costs are measured in training steps."""


def budget_seconds(options: TrainerOptions, work: Workload) -> float | None:
    """The time budget, if any. The default is five minutes per million tokens, within limits."""
    if options.epochs or options.seconds:
        return options.seconds
    least, most = _DEFAULT_SECONDS
    return min(max(least, 30 * round(work.tokens / 1e5)), most) + 30 * (work.seconds_spent // 30)


def affordable_operations(seconds: float, work: Workload) -> float:
    """The operations that fit the budget. A short start-up is ignored, as its length varies."""
    spent = work.seconds_spent if work.seconds_spent > seconds / 4 else 0
    return max(seconds - spent, 1) * work.speed


def likely_length(
    options: TrainerOptions, work: Workload, most_epochs: int, token_cost: float
) -> tuple[float | None, float]:
    """The seconds that a run may take, and the number of epochs that it will probably make."""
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
    epochs = affordable_operations(seconds, work) / token_cost / work.tokens
    return seconds, min(most_epochs, epochs)


def validation_size(whole_budget: float, available: int, least: int, most: int) -> tuple[int, int]:
    """The validation size and the number of validations. `whole_budget` is in validation items.

    The size is the largest that is affordable three times. It then runs as often as is affordable.
    """
    affordable = _VALIDATION_SHARE * whole_budget
    size = min(available, max(least, int(affordable / 3)), most)
    return size, max(2, min(20, int(affordable / size)))


def with_given(
    learning: dict[str, float], options: TrainerOptions, is_pretrained: bool
) -> dict[str, float]:
    """The planned rate, dropout and weight decay, overridden by any that the options set."""
    if options.optimizer == "sgd":
        learning = learning | {"rate": 1.0, "weight_decay": 0.0}
    if is_pretrained:
        learning = learning | {"rate": round(learning["rate"] / 3, 5)}
    return learning | {
        name: value for name in learning if (value := getattr(options, name)) is not None
    }


def nearest_size(width: float) -> int:
    return min(_HIDDEN_SIZES, key=lambda size: abs(math.log(size / width)))
