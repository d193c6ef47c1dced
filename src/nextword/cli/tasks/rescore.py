"""The `rescore` command."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import nextword
from nextword.cli.common import Flags, Json, ModelPath, TextOutput, open_model, write_texts
from nextword.display.as_json import to_json
from nextword.loading.options import OpenOptions
from nextword.storage.files import STANDARD_INPUT
from nextword.tasks.options import RescoreOptions


def rescore(
    model: ModelPath,
    lists: Annotated[
        Path,
        Parameter(
            help="On each line: id, rank, score and text, with tabs between.",
            allow_leading_hyphen=True,
        ),
    ] = STANDARD_INPUT,
    /,
    *,
    references: Annotated[
        Path | None, Parameter(help="Lines of an id and a text, for measuring word error rate.")
    ] = None,
    dev: Annotated[
        tuple[Path, Path] | None,
        Parameter(help="Lists and their references, to fit the weights on."),
    ] = None,
    text_output: TextOutput = None,
    options: Flags[RescoreOptions] = RescoreOptions(),
    opening: Flags[OpenOptions] = OpenOptions(),
    json: Json = False,
) -> None:
    """Re-rank n-best lists, and print each id with its best text."""
    language_model = open_model(nextword.LanguageModel, model, opening, options.threads)
    result = nextword.rescore(language_model, lists, references, dev=dev, **options.keywords())
    if text_output or not json:
        lines = (f"{key}\t{' '.join(text.splitlines())}\n" for key, text in result.best.items())
        write_texts(text_output, lines)
    if json:
        print(to_json(result.to_dict()))
