"""Checks on the arguments of every command, made once they are parsed and before any work."""

import contextlib
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from cyclopts import App, ArgumentCollection

from nextword.core.errors import NextwordError
from nextword.core.ranks import current_rank
from nextword.storage import files, outputs
from nextword.storage.files import STANDARD_INPUT

_FOLDERS = "output_folder", "scratch"
_OUTPUTS = "output", "text_output", "records_output"


def refuse_fractions(app: App, commands: Sequence[str], arguments: ArgumentCollection) -> None:
    """Refuse fractions for integer flags. Cyclopts would round `--epochs 1.5` to 2."""
    for argument in arguments:
        if int in (argument.hint, *get_args(argument.hint)):
            for token in argument.tokens:
                if re.fullmatch(r"[-+]?\d*\.\d*[1-9]\d*", token.value):
                    raise NextwordError(f"{argument.name} takes a whole number, not {token.value}.")


def check_paths(app: App, commands: Sequence[str], arguments: ArgumentCollection) -> None:
    """Refuse an output that cannot be written, or that would destroy an input.

    A parameter named `output` is a file, and one named `text_output` may also be a stream, and
    `records_output` also a folder. Every other path, in an argument or an option, is an input.
    """
    given = [
        (argument.field_info.name, token.value)
        for argument in arguments
        for token in argument.tokens
        if argument.field_info.name in _OUTPUTS
        or (_holds_paths(argument.hint) and not _is_choice(token.value, argument.hint))
    ]
    inputs = [Path(path) for name, path in given if name not in _FOLDERS + _OUTPUTS]
    inputs.append(STANDARD_INPUT)
    for name, path in given:
        is_folder = name == "records_output" and outputs.names_folder(path)
        if name in _OUTPUTS and not is_folder and current_rank().is_leader:
            outputs.check_output(path, inputs, may_stream=name != "output")
            if files.format_suffix(Path(path)) == ".parquet" and commands[0] != "filter":
                raise NextwordError(f"Only filter writes Parquet. Choose another name than {path}.")
    with contextlib.suppress(OSError):  # Standard output may not be a file of the system.
        outputs.refuse_input_as_output(os.fstat(sys.stdout.fileno()), "Standard output", inputs)


def _holds_paths(hint: Any) -> bool:
    return hint is Path or any(map(_holds_paths, get_args(hint)))


def _is_choice(value: str, hint: Any) -> bool:
    """Whether an option that takes a name or a file has been given a name."""
    return any(each == value or _is_choice(value, each) for each in get_args(hint))
