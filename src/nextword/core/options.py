"""Options, declared once: a field yields the keyword, the flag, its help and the stored record."""

import dataclasses
import math
import numbers
import types
import typing
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, TypeVar

from nextword.core.errors import NextwordError, did_you_mean

Value = TypeVar("Value")

_NUMBER_KINDS: dict[object, tuple[type, str]] = {
    int: (numbers.Integral, "a whole number"),
    float: (numbers.Real, "a number"),
}


def option(
    default: Value,
    help: str,
    *,
    least: float = -math.inf,
    most: float = math.inf,
    stored: bool = True,
) -> Value:
    """A field of an `Options` class. What does not shape the model is not `stored` in it."""
    metadata = {"help": help, "least": least, "most": most, "stored": stored}
    return dataclasses.field(default=default, metadata=metadata)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def require_count(name: str, value: int) -> None:
    if not isinstance(value, numbers.Integral) or value < 1:
        raise NextwordError(f"{flag(name)} must be a whole number from 1 up, not {value!r}.")


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checks every field against its annotation and its range."""

    other_names: ClassVar[dict[str, str]] = {}
    """Other tools' names for some options, to point their users to ours."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any]) -> Self:
        known = [field.name for field in dataclasses.fields(cls)]
        for name in keywords.keys() - known:
            hint = did_you_mean(name, known)
            if name in cls.other_names:
                hint = f" Here it is called {cls.other_names[name]!r}."
            raise NextwordError(
                f"There is no option {name!r}.{hint} The options are: {', '.join(known)}."
            )
        return cls(**keywords)

    def keywords(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def given(self) -> dict[str, Any]:
        """The keywords that differ from their defaults."""
        defaults = {field.name: field.default for field in dataclasses.fields(self)}
        return {name: value for name, value in self.keywords().items() if value != defaults[name]}

    def record(self) -> dict[str, Any]:
        """The values to keep in a model file."""
        stored = (field.name for field in dataclasses.fields(self) if field.metadata["stored"])
        values = {name: getattr(self, name) for name in stored}
        return {name: list(own) if isinstance(own, tuple) else own for name, own in values.items()}


def _checked(field: dataclasses.Field[Any], value: Any, item_kind: type | None = None) -> Any:
    """The value, with NumPy's numbers made plain, or an error that says what is allowed."""
    declared = item_kind or field.type
    is_union = typing.get_origin(declared) in (types.UnionType, typing.Union)
    kind, *alternatives = typing.get_args(declared) if is_union else (declared,)
    if value is None and types.NoneType in alternatives:
        return None
    if typing.get_origin(kind) is Literal:
        if value in typing.get_args(kind):
            return value
        wanted = "one of " + ", ".join(typing.get_args(kind))
    elif kind in _NUMBER_KINDS:
        family, wanted = _NUMBER_KINDS[kind]
        least, most = field.metadata["least"], field.metadata["most"]
        is_number = isinstance(value, family) and not isinstance(value, bool)
        if is_number and least <= value <= most and abs(value) != math.inf:
            return kind(value)
        wanted += f" from {least} " + ("up" if most == math.inf else f"to {most}")
    elif typing.get_origin(kind) is tuple:
        item_kind, *others = typing.get_args(kind)
        is_open = others == [...]
        if isinstance(value, tuple | list) and (is_open or len(value) == 1 + len(others)):
            if item_kind is str:
                return tuple(map(str, value))
            return tuple(_checked(field, item, item_kind) for item in value)
        wanted = "a list" if is_open else f"a list of {1 + len(others)} values"
    elif float in alternatives and isinstance(value, numbers.Real):
        return float(value)
    elif kind in (bool, str) and not isinstance(value, kind):
        wanted = "True or False" if kind is bool else "a string"
    else:
        return value
    raise NextwordError(f"{flag(field.name)} must be {wanted}, not {value!r}.")
