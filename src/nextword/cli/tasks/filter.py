"""The `filter` command."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import nextword
from nextword.cli.common import CorpusPaths, Flags, ModelPath, Scheduler, scratch_for
from nextword.core.errors import NextwordError
from nextword.display.as_json import to_json
from nextword.loading.options import OpenOptions
from nextword.storage import outputs
from nextword.storage.files import STANDARD_INPUT
from nextword.tasks.filter.options import FilterOptions


def filter_corpus(
    model: ModelPath,
    corpus: CorpusPaths = [STANDARD_INPUT],  # noqa: B006
    /,
    *,
    records_output: Annotated[
        str | None,
        Parameter(
            name=["--output", "-o"],
            help="Write to this file; or to this folder, as in kept/, with a file for each input.",
        ),
    ] = None,
    against: Annotated[
        Path | None, Parameter(help="A general model. Keep records that MODEL scores higher.")
    ] = None,
    options: Flags[FilterOptions] = FilterOptions(),
    scheduler: Scheduler = None,
    opening: Flags[OpenOptions] = OpenOptions(),
    json: Annotated[bool, Parameter(help="Print the report as JSON. It needs -o.")] = False,
) -> None:
    """Keep or annotate the lines or records that a model finds best."""
    from nextword.loading.load import load_as

    if json and not records_output:
        raise NextwordError("--json prints the report, so the records need a file: add -o.")
    paths = [model, *filter(None, [against])]
    first, *general = (
        load_as(
            nextword.LanguageModel,
            path,
            opening,
            only_if_imported=bool(against),
            threads=options.threads,
        )
        for path in paths
    )
    is_file = records_output and outputs.descriptor_of(Path(records_output)) is None
    if is_file or scheduler is not None:
        beside = Path(records_output) if records_output and is_file else None
        options = replace(options, scratch=scratch_for(beside, options.scratch, scheduler))
    stream = records_output or sys.stdout.buffer
    report = nextword.filter_corpus(
        first,
        corpus,
        stream,
        against=general[0] if general else None,
        scheduler=scheduler,
        **options.keywords(),
    )
    if json:
        print(to_json(vars(report)))
