"""The `correct` command."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import nextword
from nextword.cli.common import Flags, ModelPath, TextOutput, open_model, to_json, write_texts
from nextword.core.errors import NextwordError
from nextword.core.progress import log
from nextword.loading.options import OpenOptions
from nextword.records.options import EncodingOptions
from nextword.storage import files
from nextword.storage.files import STANDARD_INPUT
from nextword.tasks.correct.options import CorrectOptions


def correct(
    model: ModelPath,
    file: Annotated[
        Path, Parameter(help="Plain text.", allow_leading_hyphen=True)
    ] = STANDARD_INPUT,
    /,
    *,
    output: TextOutput = None,
    options: Flags[CorrectOptions] = CorrectOptions(),
    reading: Flags[EncodingOptions] = EncodingOptions(),
    opening: Flags[OpenOptions] = OpenOptions(),
    json: Annotated[bool, Parameter(help="Print each line's text and changes as JSON.")] = False,
) -> None:
    """Correct misspelt, run-on and split words in context. Nothing else changes."""
    from nextword.records import jsonlines
    from nextword.records.decoding import verbatim_lines
    from nextword.tasks.correct.corrector import with_changes

    if output:
        files.check_output(output, [model, file])
    language_model = open_model(nextword.LanguageModel, model, opening)
    corrector = nextword.Corrector(language_model, **options.keywords())

    def batches() -> Iterator[list[str]]:
        for batch, lines in enumerate(verbatim_lines(file, reading.encoding)):
            if not batch and jsonlines.first_record("".join(lines[:9])):
                raise NextwordError(
                    f"{files.name_of(file)} is JSON Lines, but this takes plain text."
                )
            yield lines

    def corrected() -> Iterator[str]:
        count = 0
        for lines, changes in corrector.stream(batches()):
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

    write_texts(output, corrected(), "utf-8" if json else reading.encoding)
