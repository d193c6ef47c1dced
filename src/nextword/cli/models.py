"""The commands that describe and convert model files."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import nextword
from nextword.cli.common import Flags, Json, ModelPath
from nextword.core.errors import NextwordError
from nextword.core.progress import log
from nextword.display.as_json import to_json
from nextword.display.facts import facts_of
from nextword.loading.options import LoadOptions
from nextword.storage import files


def info(
    model: ModelPath, /, *, loading: Flags[LoadOptions] = LoadOptions(), json: Json = False
) -> None:
    """Check a model file, and show what it holds and how it was trained."""
    facts = nextword.load(model, **loading.keywords()).info()
    facts |= {"file_bytes": model.stat().st_size} if model.is_file() else {}
    if json:
        print(to_json(facts))
        return
    for name, value in facts_of(facts).items():
        print(f"{name:<11} {value}")


def convert(
    model: ModelPath,
    output: Annotated[Path, Parameter(help="The file to write. Its suffix picks the format.")],
    /,
    *,
    quantize: Annotated[
        int | None,
        Parameter(
            help="Keep each value in this many bits, such as 8. Networks then need no PyTorch."
        ),
    ] = None,
    loading: Flags[LoadOptions] = LoadOptions(),
) -> None:
    """Write a model in another format, or in fewer bits.

    The formats are .nw; .arpa or KenLM's .klm for n-grams; and .vec, .bin or .glove for vectors.
    Add .gz to compress it.
    """
    if quantize is not None and files.format_suffix(output) == ".arpa":
        raise NextwordError("An ARPA file is no smaller for --quantize. Write .nw or .klm.")
    loaded = nextword.load(model, **loading.keywords())
    loaded.check_suffix(output)
    if quantize is not None:
        loaded = loaded.quantize(quantize, threads=loading.threads)
    loaded.save(output, threads=loading.threads)
    log.info(f"Wrote {output}: {loaded}")
