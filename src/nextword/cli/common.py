"""Arguments and output that several commands share."""

import codecs
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from cyclopts import Parameter

from nextword.core.errors import NextwordError, UnwritableError
from nextword.core.options import flag
from nextword.core.progress import log
from nextword.display.as_json import to_json
from nextword.storage import outputs
from nextword.text.options import TokenizerOptions

if TYPE_CHECKING:
    from nextword.storage.model import Model

AnyOptions = TypeVar("AnyOptions")
AnyModel = TypeVar("AnyModel", bound="Model")

Flags = Annotated[AnyOptions, Parameter(name="*")]
"""Each field of an options class, as a flag."""
ModelPath = Annotated[Path, Parameter(help="A model: a .nw file, another tool's file, or hf:NAME.")]
InputPath = Annotated[
    Path, Parameter(help="A file or folder, or - for standard input.", allow_leading_hyphen=True)
]
CorpusPaths = Annotated[
    list[Path], Parameter(help="Text files or folders, compressed or not, or - for standard input.")
]
Output = Annotated[
    Path,
    Parameter(name=["--output", "-o"], help="The model to write. Its suffix picks the format."),
]
TargetPath = Annotated[
    Path | None, Parameter(help="For seq2seq: the targets, unless the first file holds pairs.")
]
Scheduler = Annotated[
    str | None,
    Parameter(help="Work on the Dask cluster at this address, such as tcp://10.0.0.5:8786."),
]
Json = Annotated[bool, Parameter(name="--json", negative=(), help="Print JSON.")]


def open_model(
    kind: type[AnyModel], path: Path, options: TokenizerOptions, threads: int | None = None
) -> AnyModel:
    from nextword.loading.load import load_as

    return load_as(kind, path, options, threads=threads)


def save_model(
    model: "Model", output: Path, threads: int | None, json: bool, started: float | None = None
) -> None:
    """Save a model. If the output's format cannot hold it, keep it as .nw and fail."""
    try:
        model.save(output, threads=threads)
    except UnwritableError as error:
        fallback = output.with_name(output.name + ".nw")
        if fallback.exists():
            raise
        model.save(fallback)
        raise NextwordError(f"{error} The model is kept in {fallback}.") from None
    took = "" if started is None else f" in {time.perf_counter() - started:.1f} s"
    log.info(f"Wrote {output}{took}: {model}")
    if json:
        print(to_json(model.info()))


def scratch_for(output: Path | None, given: Path | None, scheduler: str | None) -> Path | None:
    """Default to the output's folder: the system's is often in RAM, and workers cannot see it."""
    is_set = given or (os.environ.get("TMPDIR") and scheduler is None)
    return given if is_set else (output or Path("output")).parent


def refuse_options(noun: str, **options: object) -> None:
    """Refuse options that apply only to another kind of model."""
    for name, value in options.items():
        if value is not None:
            shown = "A second file" if name == "target" else flag(name)
            raise NextwordError(f"{shown} does not apply to {noun}. Leave it out.")


TextOutput = Annotated[
    Path | None,
    Parameter(name=["--output", "-o"], help="Write to this file, in place of standard output."),
]


def write_texts(output: Path | None, texts: Iterator[str], encoding: str = "utf-8") -> None:
    outputs.write_to(output or sys.stdout.buffer, codecs.iterencode(texts, encoding, "replace"))
