"""The `serve` command."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import nextword
from nextword.cli.common import Flags
from nextword.web.options import ServeOptions


def serve(
    models: Annotated[list[Path], Parameter(help="Models of any kinds.")],
    /,
    *,
    options: Flags[ServeOptions] = ServeOptions(),
) -> None:
    """Try models in a browser, and over an HTTP API that OpenAI's clients can use."""
    nextword.serve(models, **options.keywords())
