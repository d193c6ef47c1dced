"""The commands that use a language model."""

import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

import nextword
from nextword.cli.common import (
    Flags,
    InputPath,
    Json,
    ModelPath,
    TargetPath,
    open_model,
    refuse_options,
)
from nextword.core.options import require_count
from nextword.display.as_json import to_json
from nextword.display.terminal import as_typed, visible
from nextword.lm.options import SamplingOptions
from nextword.loading.options import OpenOptions
from nextword.records.options import PairOptions
from nextword.storage.files import STANDARD_INPUT

if TYPE_CHECKING:
    from nextword.core.arrays import Array
    from nextword.lm.model import LanguageModel
    from nextword.lm.scores import Scores

_PLAIN_SCORES = "%.4f\t%.2f\t%d\t%d"
# Stupid backoff uses these names.
_SCORE_NAMES = {"log_prob": "log_score", "perplexity": "pseudo_perplexity"}


def score(
    model: ModelPath,
    file: InputPath = STANDARD_INPUT,
    target: TargetPath = None,
    /,
    *,
    per_token: Annotated[bool, Parameter(help="Add each token's log-probability.")] = False,
    reading: Flags[PairOptions] = PairOptions(),
    opening: Flags[OpenOptions] = OpenOptions(),
    json: Json = False,
) -> None:
    """Score each line: log-probability (natural), perplexity, tokens and unknown tokens.

    A seq2seq model scores the target of each pair, given its source.
    """
    from nextword.loading.load import checked_kind

    loaded: Any = nextword.load(model, threads=reading.threads, **opening.keywords())
    if loaded.takes_pairs:
        refuse_options(loaded.noun, per_token=per_token or None)
        sys.stdout.write(_column_lines(loaded.score(file, target, **reading.given()), json))
        return
    language_model = checked_kind(nextword.LanguageModel, loaded, model)
    refuse_options(loaded.noun, target=target, columns=reading.columns)
    for scores in language_model.score(file, **reading.given()):
        columns = scores.columns()
        if not language_model.is_normalised:
            columns = {_SCORE_NAMES.get(name, name): column for name, column in columns.items()}
        lines = _token_lines(scores, columns, json) if per_token else _column_lines(columns, json)
        sys.stdout.write(lines)
        sys.stdout.flush()


def predict(
    model: ModelPath,
    context: Annotated[
        str,
        Parameter(
            help="The text so far, or a sentence with a blank: ___", allow_leading_hyphen=True
        ),
    ] = "",
    /,
    *,
    top: Annotated[int, Parameter(help="How many tokens to list.")] = 10,
    complete: Annotated[bool, Parameter(help="Complete the last, partly typed word.")] = False,
    allow_unknown: Annotated[bool, Parameter(help="Let <unk> be listed.")] = False,
    opening: Flags[OpenOptions] = OpenOptions(),
    json: Json = False,
) -> None:
    """List the likeliest next tokens, or the words for a blank."""
    language_model = _language_model(model, opening)
    predictions = language_model.predict(
        as_typed(context), top, complete=complete, allow_unknown=allow_unknown
    )
    if json:
        name = "probability" if language_model.is_normalised else "score"
        print(to_json([{"token": token, name: value} for token, value in predictions]))
    else:
        for token, probability in predictions:
            print(f"{probability:.4f}\t{visible(token)}")


def generate(
    model: ModelPath,
    /,
    *,
    prompt: Annotated[str, Parameter(help="The text to continue.", allow_leading_hyphen=True)] = "",
    count: Annotated[int, Parameter(help="How many texts to write.")] = 1,
    sampling: Flags[SamplingOptions] = SamplingOptions(),
    opening: Flags[OpenOptions] = OpenOptions(),
    json: Json = False,
) -> None:
    """Write text by sampling from a model."""
    require_count("count", count)
    prompt = as_typed(prompt)
    texts = _language_model(model, opening).stream_many(count, prompt, **sampling.keywords())
    for number, pieces in enumerate(texts, 1):
        start, end = "", "\n"
        if json:  # The array is written in pieces too, because one text may be very long.
            start, end = '["' if number == 1 else ', "', '"]\n' if number == count else '"'
        sys.stdout.write(start)
        for piece in chain([prompt], pieces):
            sys.stdout.write(to_json(piece)[1:-1] if json else piece)
            if count == 1:
                sys.stdout.flush()
        print(end=end, flush=True)


def _language_model(path: Path, opening: OpenOptions) -> "LanguageModel":
    return open_model(nextword.LanguageModel, path, opening)


def _rows(columns: dict[str, "Array"]) -> Iterator[tuple[float, ...]]:
    return zip(*(column.tolist() for column in columns.values()), strict=True)


def _column_lines(columns: dict[str, "Array"], json: bool) -> str:
    if not json:
        return "".join(map((_PLAIN_SCORES + "\n").__mod__, _rows(columns)))
    # A template is faster than the JSON encoder.
    template = "{" + ", ".join(f'"{name}": %r' for name in columns) + "}\n"
    text = "".join(map(template.__mod__, _rows(columns)))
    return text.replace("-inf", "null").replace("inf", "null")


def _token_lines(scores: "Scores", columns: dict[str, "Array"], json: bool) -> str:
    lines, keys = [], ("token", next(iter(columns)), "oov")
    for row, tokens in zip(_rows(columns), scores.by_token(), strict=True):
        if json:
            listed = [dict(zip(keys, vars(each).values(), strict=True)) for each in tokens]
            record = dict(zip(columns, row, strict=True), per_token=listed)
            lines.append(to_json(record) + "\n")
        else:
            details = "\t".join(f"{visible(each.token)} {each.log_prob:.4f}" for each in tokens)
            lines.append(f"{_PLAIN_SCORES % row}\t{details}\n")
    return "".join(lines)
