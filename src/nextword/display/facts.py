"""A model's `info`, prepared for display as a table of facts and as training curves."""

from collections.abc import Mapping
from typing import Any

Curve = list[tuple[float, float]]  # Each point is an epoch and its loss in nats.


def loss_curves(info: Mapping[str, Any]) -> dict[str, Curve]:
    """The curves in a model's `info`. A count-based model has none.

    `training` can be compared with `validation`. Without it, the optimiser's `objective` is given.
    """
    log = info.get("log", ())
    curves = {
        name: [(entry["epoch"], entry[key]) for entry in log if entry.get(key) is not None]
        for name, key in {
            "training": "train_loss",
            "objective": "loss",
            "validation": "valid_loss",
        }.items()
    }
    if curves["training"]:
        del curves["objective"]
    curves["training"] += enumerate(info.get("losses", ()), 1)
    return {name: curve for name, curve in curves.items() if curve}


def facts_of(info: Mapping[str, Any]) -> dict[str, str]:
    """Format the names and values of a model's `info` as readable text."""
    given = ((name, value) for name, value in info.items() if value is not None)
    return {name.replace("_", " "): _readable(value) for name, value in given}


def _readable(value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.4g}"
        case {"options": _, **rest}:  # This is the history of the model that training began from.
            return _readable(rest.get("corpus"))
        case dict():
            given = ((name, item) for name, item in value.items() if item is not None)
            return ", ".join(f"{name.replace('_', '-')} {_readable(item)}" for name, item in given)
        case [dict(), *_]:
            return f"{len(value)} entries (see --json); the last: {_readable(value[-1])}"
        case [list(), *_]:
            return " / ".join(" ".join(map(_readable, item)) for item in value)
        case list():
            return " / ".join(map(_readable, value))
    return str(value)
