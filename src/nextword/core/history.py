"""The curves in a model's training history."""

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
