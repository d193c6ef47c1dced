"""Options. One dataclass field defines the keyword, the flag, its help and its stored value."""

import copy
import dataclasses
import inspect
import math
import numbers
import os
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeVar

from nextword.core.errors import NextwordError, did_you_mean

Value = TypeVar("Value")
Function = TypeVar("Function", bound=Callable[..., Any])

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
    also: str = "",
) -> Value:
    """A field of an `Options` class.

    An option that does not affect the model is not `stored` in its file. `also` names another
    type that Python callers may give.
    """
    metadata = {"help": help, "least": least, "most": most, "stored": stored, "also": also}
    return dataclasses.field(default=default, metadata=metadata)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def require_count(name: str, value: int) -> None:
    if not isinstance(value, numbers.Integral) or value < 1:
        raise NextwordError(f"{flag(name)} must be a whole number from 1 up, not {value!r}.")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The base class of options. It checks every field against its annotation and its range."""

    other_names: ClassVar[dict[str, str]] = {}  # It maps other tools' option names to ours.

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        known = [field.name for field in dataclasses.fields(cls)]
        for name in keywords.keys() - known:
            hint = did_you_mean(name, known)
            if name in cls.other_names:
                hint = f" Here it is called {cls.other_names[name]!r}."
            raise NextwordError(
                f"There is no option {name!r}.{hint} The options are: {', '.join(known)}."
            )
        return cls(**keywords)

    @classmethod
    def separate(cls, keywords: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Split keywords into those that are options of this class and those that are not."""
        known = {field.name for field in dataclasses.fields(cls)}
        ours = {name: value for name, value in keywords.items() if name in known}
        return ours, {name: value for name, value in keywords.items() if name not in known}

    @classmethod
    def taken_from(cls, other: "Options", **changes: Any) -> Self:
        """The options of this class, with the values that another set of options has for them."""
        return cls(**cls.separate(other.keywords())[0] | changes)

    def keywords(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def given(self) -> dict[str, Any]:
        """The keywords that differ from their defaults."""
        defaults = {field.name: field.default for field in dataclasses.fields(self)}
        return {name: value for name, value in self.keywords().items() if value != defaults[name]}

    def refuse_given(self, names: Iterable[str], reason: str) -> None:
        """Refuse any of these options that is set, because it would have no effect."""
        for name in names:
            value, default = getattr(self, name), getattr(type(self), name)
            if value is not None and (default is None or value != default):
                raise NextwordError(f"{reason} Leave out {flag(name)}.")

    def record(self) -> dict[str, Any]:
        """The values to keep in a model file."""
        stored = (field.name for field in dataclasses.fields(self) if field.metadata["stored"])
        values = {name: getattr(self, name) for name in stored}
        return {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}


def combined(name: str, classes: Iterable[type[Options]]) -> type[Options]:
    """A class with the options of all these classes. If two share a name, the first is used."""
    found: dict[str, dataclasses.Field[Any]] = {}
    for field in chain.from_iterable(map(dataclasses.fields, classes)):
        found.setdefault(field.name, copy.copy(field))
    fields = [(field.name, field.type, field) for field in found.values()]
    result = dataclasses.make_dataclass(name, fields, bases=(Options,), frozen=True, kw_only=True)
    result.__module__ = __name__  # Cyclopts does not expand a class of the standard library.
    return result


def takes(options_class: type[Options]) -> Callable[[Function], Function]:
    """Make `help()` and notebooks show a function's real keywords in place of `**options`.

    Editors and type checkers get the same keywords from `nextword.keywords`.
    """

    def decorate(function: Any) -> Any:
        signature, fields = inspect.signature(function), dataclasses.fields(options_class)
        *named, _ = signature.parameters.values()
        keyword = partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
        named += [keyword(each.name, default=each.default, annotation=each.type) for each in fields]
        function.__signature__ = signature.replace(parameters=named)
        listed = "".join(f"\n  {each.name}: {each.metadata['help']}" for each in fields)
        function.__doc__ = f"{inspect.getdoc(function)}\n\nOptions:{listed}"
        return function

    return decorate


def _checked(field: dataclasses.Field[Any], value: Any, item_kind: type | None = None) -> Any:
    """Return the value, with NumPy numbers converted, or raise an error saying what is allowed."""
    declared = item_kind or field.type
    is_union = typing.get_origin(declared) in (types.UnionType, typing.Union)
    kind, *alternatives = typing.get_args(declared) if is_union else (declared,)
    if value is None and types.NoneType in alternatives:
        return None
    if typing.get_origin(kind) is Literal:
        if value in typing.get_args(kind):
            return value
        wanted = "one of " + ", ".join(typing.get_args(kind))
        if Path in alternatives:
            is_path = isinstance(value, str | os.PathLike)
            if is_path and (Path(value).suffix or Path(value).is_file()):
                return Path(value)
            wanted, value = f"{wanted}, or a file", os.fspath(value) if is_path else value
    elif kind in _NUMBER_KINDS:
        family, wanted = _NUMBER_KINDS[kind]
        least, most = field.metadata["least"], field.metadata["most"]
        is_number = isinstance(value, family) and not isinstance(value, bool)
        if is_number and least <= value <= most and abs(value) != math.inf:
            return kind(value)
        wanted += f" from {least} " + ("up" if most == math.inf else f"to {most}")
    elif typing.get_origin(kind) is tuple:
        item_kind, *others = typing.get_args(kind)
        any_length = others == [...]
        if isinstance(value, tuple | list) and (any_length or len(value) == 1 + len(others)):
            if item_kind is str:
                return tuple(map(str, value))
            return tuple(_checked(field, item, item_kind) for item in value)
        wanted = "a list" if any_length else f"a list of {1 + len(others)} values"
    elif float in alternatives and isinstance(value, numbers.Real):
        return float(value)
    elif kind in (bool, str) and not isinstance(value, kind):
        wanted = "True or False" if kind is bool else "a string"
    else:
        return value
    raise NextwordError(f"{flag(field.name)} must be {wanted}, not {value!r}.")
