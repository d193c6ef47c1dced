"""A model's `info` in the forms that people see: a table of facts, and training curves."""

from collections.abc import Mapping
from typing import Any

Curve = list[tuple[float, float]]
"""Epochs, each with a loss in nats."""


def loss_curves(info: Mapping[str, Any]) -> dict[str, Curve]:
    """From a model's `info`. A model that is counted, not trained, has none."""
    curves = {
        name: [
            (entry["epoch"], entry[key]) for entry in info.get("log", ()) if entry[key] is not None
        ]
        for name, key in {"training": "loss", "validation": "valid_loss"}.items()
    }
    curves["training"] += enumerate(info.get("losses", ()), 1)
    return {name: curve for name, curve in curves.items() if curve}


def facts_of(info: Mapping[str, Any]) -> dict[str, str]:
    """A model's `info`, for people."""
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
        case {"options": _, **rest}:  # the history of a model that this one continues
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
