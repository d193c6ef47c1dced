"""Writes src/nextword/keywords.py from the options classes: `make keywords`.

Type checkers cannot turn a dataclass into the type of `**options`, so each class that a public
function takes gets a generated TypedDict.
"""

import json
import re
import types
import typing
from dataclasses import fields
from importlib import import_module
from pathlib import Path

from nextword.core.options import Options

PACKAGE = Path(__file__).parents[1] / "src" / "nextword"
OUTPUT = PACKAGE / "keywords.py"
HEADER = '''"""The keywords of the public functions, for editors and type checkers.

`make keywords` generates this file from the options classes. Edit those classes, not this file.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TypedDict

from nextword.storage.files import PathLike
from nextword.storage.model import Model

# fmt: off'''


def spelled(annotation):
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        return " | ".join(map(spelled, arguments))
    if origin is typing.Literal:
        return f"Literal{json.dumps(arguments)}"
    if origin is tuple:  # A list is accepted too, and columns may be given as numbers.
        return f"Sequence[{'str | int' if arguments[0] is str else spelled(arguments[0])}]"
    return {Path: "PathLike", types.NoneType: "None"}.get(annotation) or annotation.__name__


def keywords_of(options_class):
    return {
        each.name: " | ".join(filter(None, [each.metadata["also"], spelled(each.type)]))
        for each in fields(options_class)
    }


def subclasses(parent):
    return {each for child in parent.__subclasses__() for each in (child, *subclasses(child))}


def classes_to_write():
    """Those that a function takes, and their large shared bases. Bases come first."""
    for path in PACKAGE.rglob("options.py"):
        import_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
    source = "".join(path.read_text("utf-8") for path in PACKAGE.rglob("*.py"))
    names = set(re.findall(r"@takes\((\w+)\)", source))
    taken = [each for each in subclasses(Options) if each.__name__ in names]

    def is_worth_sharing(base):
        return len(fields(base)) > 2 and sum(issubclass(each, base) for each in taken) > 1

    chosen = {*taken, *filter(is_worth_sharing, subclasses(Options))}
    return sorted(chosen, key=lambda each: (len(each.__mro__), each.__name__))


def generated():
    lines, written = [HEADER], {}
    for options_class in classes_to_write():
        keywords, bases = keywords_of(options_class), []
        name, own = options_class.__name__.replace("Options", "Keywords"), dict(keywords)
        for base, inherited in sorted(written.values(), key=lambda each: -len(each[1])):
            is_parent = any(written.get(each, [""])[0] == base for each in options_class.__mro__)
            if is_parent and inherited.items() <= keywords.items() and inherited.keys() & own:
                bases.append(base)
                own = {key: value for key, value in own.items() if key not in inherited}
        written[options_class] = name, keywords
        lines.append(f"\nclass {name}({', '.join(bases or ['TypedDict'])}, total=False):")
        lines += [f"    {key}: {value}" for key, value in own.items()] or ["    pass"]
    return "\n".join([*lines, ""])


if __name__ == "__main__":
    OUTPUT.write_text(generated(), "utf-8")
