"""Building dataclasses from the settings in a model file, which cannot be trusted."""

import types
import typing
from collections.abc import Mapping
from typing import Any, Literal, TypeVar

Record = TypeVar("Record")

_LARGEST = 1 << 50


def from_settings(kind: type[Record], values: Mapping[str, Any]) -> Record:
    """Raise ValueError or KeyError unless each value fits its annotation. Integers must be > 0."""
    annotations = typing.get_type_hints(kind)
    for name, value in dict(values).items():
        if not _fits(value, annotations[name]):
            raise ValueError(f"{name} cannot be {value!r:.40}")
    return kind(**values)


def _fits(value: Any, annotation: Any) -> bool:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Literal:
        return value in arguments
    if origin in (types.UnionType, typing.Union):
        return any(_fits(value, each) for each in arguments)
    if origin is list:
        return isinstance(value, list) and all(_fits(item, *arguments) for item in value)
    if annotation is float:
        return type(value) in (int, float) and abs(value) < _LARGEST
    return type(value) is annotation and (annotation is not int or 0 < value < _LARGEST)
