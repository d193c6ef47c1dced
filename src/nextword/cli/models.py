"""The commands that describe and convert model files."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import nextword
from nextword.cli.common import Flags, Json, ModelPath, open_model, to_json
from nextword.core import files
from nextword.core.errors import NextwordError
from nextword.core.progress import log
from nextword.text.options import LoadOptions


def info(
    model: ModelPath, /, *, loading: Flags[LoadOptions] = LoadOptions(), json: Json = False
) -> None:
    """Check a model file, and show what it holds and how it was trained."""
    facts = nextword.load(model, **loading.keywords()).info() | {"file_bytes": model.stat().st_size}
    if json:
        print(to_json(facts))
        return
    for name, value in facts.items():
        print(f"{name.replace('_', ' '):<11} {_readable(value)}")


def convert(
    model: ModelPath,
    output: Annotated[Path, Parameter(help="The file to write. Its suffix picks the format.")],
    /,
    *,
    quantize: Annotated[
        int | None, Parameter(help="For n-grams: keep each value in this many bits, such as 8.")
    ] = None,
    loading: Flags[LoadOptions] = LoadOptions(),
) -> None:
    """Write a model in another format: .nw; .arpa for n-grams; .vec, .bin or .glove for vectors.

    Add .gz to compress it.
    """
    files.check_output(output, [model])
    if quantize is None:
        loaded = nextword.load(model, **loading.keywords())
    elif files.format_suffix(output) == ".arpa":
        raise NextwordError("An ARPA file is no smaller for --quantize. Write a .nw file.")
    else:
        loaded = open_model(nextword.NgramModel, model, loading).quantize(quantize)
    loaded.save(output)
    log.info(f"Wrote {output}: {loaded}")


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
