"""The commands that put a model to work."""

import codecs
import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import nextword
from nextword.cli.common import (
    CorpusPaths,
    Flags,
    Json,
    ModelPath,
    Output,
    Scheduler,
    open_model,
    save_model,
    scratch_for,
    to_json,
)
from nextword.core import files
from nextword.core.display import visible
from nextword.core.errors import NextwordError
from nextword.core.files import STANDARD_INPUT
from nextword.core.progress import log
from nextword.tasks.options import (
    ClassifierOptions,
    CompareOptions,
    CorrectOptions,
    FilterOptions,
    RescoreOptions,
)
from nextword.text.options import EncodingOptions, OpenOptions, ReadOptions

TextOutput = Annotated[
    Path | None,
    Parameter(name=["--output", "-o"], help="Write to this file, in place of standard output."),
]


def filter_corpus(
    model: ModelPath,
    corpus: CorpusPaths = [STANDARD_INPUT],  # noqa: B006
    /,
    *,
    output: TextOutput = None,
    against: Annotated[
        Path | None, Parameter(help="A general model: keep what MODEL likes better than it does.")
    ] = None,
    options: Flags[FilterOptions] = FilterOptions(),
    scheduler: Scheduler = None,
    opening: Flags[OpenOptions] = OpenOptions(),
    json: Annotated[bool, Parameter(help="Print the report as JSON. It needs -o.")] = False,
) -> None:
    """Keep or annotate the lines or JSON records that a model finds likely."""
    from nextword.loading import load_as

    if json and not output:
        raise NextwordError("--json prints the report, so the records need a file: add -o.")
    paths = [model, *filter(None, [against])]
    if output:
        files.check_output(output, paths)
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
    if output or scheduler is not None:
        options = replace(options, scratch=scratch_for(output, options.scratch, scheduler))
    stream = output or sys.stdout.buffer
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
        Path | None, Parameter(help="To measure word error rate. On each line: an id and a text.")
    ] = None,
    dev: Annotated[
        tuple[Path, Path] | None,
        Parameter(help="Lists and their references, to fit the weights on."),
    ] = None,
    output: TextOutput = None,
    options: Flags[RescoreOptions] = RescoreOptions(),
    opening: Flags[OpenOptions] = OpenOptions(),
    json: Json = False,
) -> None:
    """Re-rank n-best lists, and print each id with its best text."""
    if output:
        files.check_output(output, [model, lists, *filter(None, [references]), *(dev or ())])
    language_model = open_model(nextword.LanguageModel, model, opening, options.threads)
    result = nextword.rescore(language_model, lists, references, dev=dev, **options.keywords())
    if output or not json:
        _write(
            output, (f"{key}\t{' '.join(text.splitlines())}\n" for key, text in result.best.items())
        )
    if json:
        print(to_json(result.to_dict()))


def train_classifier(
    data: Annotated[
        Path,
        Parameter(help="A folder with a subfolder or a file for each label; or CSV or JSON Lines."),
    ],
    /,
    *,
    output: Output,
    options: Flags[ClassifierOptions] = ClassifierOptions(),
    json: Json = False,
) -> None:
    """Train a classifier: a language model for each label."""
    from nextword.text.source import Source

    nextword.Classifier.check_suffix(output)
    files.check_output(output, Source(data, None, ReadOptions()).paths)
    save_model(nextword.train_classifier(data, **options.keywords()), output, options.threads, json)


def classify(
    model: ModelPath,
    corpus: CorpusPaths = [STANDARD_INPUT],  # noqa: B006
    /,
    *,
    whole: Annotated[bool, Parameter(help="Take each file as one text, and name it.")] = False,
    reading: Flags[ReadOptions] = ReadOptions(),
    opening: Flags[OpenOptions] = OpenOptions(),
    json: Json = False,
) -> None:
    """Label each line or record: the label, its probability, and the tokens that weighed most."""
    from nextword.tasks.labelled import texts_to_classify
    from nextword.text.source import Source

    classifier = open_model(nextword.Classifier, model, opening, reading.threads)
    paths = Source(corpus, None, reading).paths
    names = map(str, paths)
    for verdicts in classifier.stream(texts_to_classify(paths, reading, whole)):
        for verdict in verdicts:
            named = {"file": next(names)} if whole else {}
            tokens = " ".join(visible(token) for token, _ in verdict.evidence)
            cells = [
                *map(visible, [*named.values(), verdict.label]),
                f"{verdict.probability:.4f}",
                tokens,
            ]
            print(to_json(named | verdict.to_dict()) if json else "\t".join(cells))
        sys.stdout.flush()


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
    """Mend spelling in context. Case, punctuation and spacing stay as they are."""
    from nextword.tasks.correcting import with_changes
    from nextword.text import jsonlines
    from nextword.text.decoding import verbatim_lines

    if output:
        files.check_output(output, [model, file])
    corrector = nextword.Corrector(
        open_model(nextword.LanguageModel, model, opening), **options.keywords()
    )

    def mended() -> Iterator[str]:
        count = 0
        for batch, lines in enumerate(verbatim_lines(file, reading.encoding)):
            if not batch and jsonlines.first_record("".join(lines[:9])):
                raise NextwordError(
                    f"{files.name_of(file)} is JSON Lines, but this takes plain text."
                )
            changes = corrector.changes(lines)
            texts, count = list(map(with_changes, lines, changes)), count + sum(map(len, changes))
            if json:
                records = (
                    {"text": text.rstrip("\r\n"), "changes": [each._asdict() for each in own]}
                    for text, own in zip(texts, changes, strict=True)
                )
                texts = [to_json(record) + "\n" for record in records]
            yield "".join(texts)
        corrector.warn_if_mostly_unknown()
        log.info(f"Words changed: {count:,}")

    _write(output, mended(), "utf-8" if json else reading.encoding)


def compare(
    paths: Annotated[
        list[Path], Parameter(name="MODEL... FILE", help="Language models, then the text.")
    ],
    /,
    *,
    options: Flags[CompareOptions] = CompareOptions(),
    json: Json = False,
) -> None:
    """Measure several language models on one text, and list them best first."""
    from nextword.tasks.comparing import best_first

    standings = nextword.compare(paths[:-1], paths[-1], **options.keywords())
    if json:
        print(to_json(list(map(vars, standings))))
        return
    rows = [["model", "bits/byte", "perplexity", "unknown", "size", "tokens/s", "tokenizer"]]
    for each in best_first(standings):
        figures = [f"{each.bits_per_byte:.4f}", f"{each.perplexity:,.2f}"]
        if math.isnan(each.perplexity):
            figures = ["-", "-"]
        elif not each.perplexity_is_comparable:
            figures[1] = f"({figures[1]})"
        rows.append(
            [
                visible(each.model),
                *figures,
                f"{each.oov_rate:.2%}",
                f"{each.bytes / 1e6:,.1f} MB",
                f"{each.tokens_per_second:,.0f}",
                each.tokenizer + ", running text" * each.running_text,
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *figures, tokenizer in rows:
        print(name.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), tokenizer, sep="  ")


def _write(output: Path | None, texts: Iterator[str], encoding: str = "utf-8") -> None:
    files.write_to(output or sys.stdout.buffer, codecs.iterencode(texts, encoding, "replace"))
