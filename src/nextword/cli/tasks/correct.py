"""The `correct` command."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import nextword
from nextword.cli.common import Flags, ModelPath, TextOutput, open_model, write_texts
from nextword.core.progress import log
from nextword.display.as_json import to_json
from nextword.loading.options import OpenOptions
from nextword.records.options import EncodingOptions
from nextword.storage.files import STANDARD_INPUT
from nextword.tasks.correct.options import CorrectOptions


def correct(
    model: ModelPath,
    file: Annotated[
        Path, Parameter(help="Plain text.", allow_leading_hyphen=True)
    ] = STANDARD_INPUT,
    /,
    *,
    text_output: TextOutput = None,
    options: Flags[CorrectOptions] = CorrectOptions(),
    reading: Flags[EncodingOptions] = EncodingOptions(),
    opening: Flags[OpenOptions] = OpenOptions(),
    json: Annotated[bool, Parameter(help="Print each line's text and changes as JSON.")] = False,
) -> None:
    """Correct misspelt, run-on and split words in context. Nothing else changes."""
    from nextword.records.tables.opening import plain_lines
    from nextword.tasks.correct.corrector import with_changes

    language_model = open_model(nextword.LanguageModel, model, opening)
    corrector = nextword.Corrector(language_model, **options.keywords())

    def corrected() -> Iterator[str]:
        count = 0
        for lines, changes in corrector.stream(plain_lines(file, reading)):
            texts, count = list(map(with_changes, lines, changes)), count + sum(map(len, changes))
            if json:
                records = (
                    {"text": text.rstrip("\r\n"), "changes": [each._asdict() for each in edits]}
                    for text, edits in zip(texts, changes, strict=True)
                )
                texts = [to_json(record) + "\n" for record in records]
            yield "".join(texts)
        corrector.warn_if_mostly_unknown()
        log.info(f"Words changed: {count:,}")

    write_texts(text_output, corrected(), "utf-8" if json else reading.encoding)
