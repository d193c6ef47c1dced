"""The commands that use a language model."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import nextword
from nextword.cli.common import (
    Flags,
    InputPath,
    Json,
    ModelPath,
    as_typed,
    open_model,
    to_json,
    visible,
)
from nextword.core.files import STANDARD_INPUT
from nextword.core.options import require_count
from nextword.lm.options import SamplingOptions
from nextword.text.options import OpenOptions, ReadOptions

if TYPE_CHECKING:
    from nextword.lm.model import LanguageModel
    from nextword.lm.scores import Scores

_PLAIN_SCORES = "%.4f\t%.2f\t%d\t%d"


def score(
    model: ModelPath,
    file: InputPath = STANDARD_INPUT,
    /,
    *,
    per_token: Annotated[bool, Parameter(help="Add each token's log-probability.")] = False,
    reading: Flags[ReadOptions] = ReadOptions(),
    opening: Flags[OpenOptions] = OpenOptions(),
    json: Json = False,
) -> None:
    """Score each line: log-probability (natural), perplexity, tokens and unknown tokens."""
    for scores in _language_model(model, opening).score(file, **reading.keywords()):
        sys.stdout.write("".join(_score_lines(scores, per_token, json)))
        sys.stdout.flush()


def predict(
    model: ModelPath,
    context: Annotated[str, Parameter(help="The text so far.", allow_leading_hyphen=True)] = "",
    /,
    *,
    top: Annotated[int, Parameter(help="How many tokens to list.")] = 10,
    complete: Annotated[bool, Parameter(help="Complete the last, partly typed word.")] = False,
    allow_unknown: Annotated[bool, Parameter(help="Let <unk> be listed.")] = False,
    opening: Flags[OpenOptions] = OpenOptions(),
    json: Json = False,
) -> None:
    """List the likeliest next tokens."""
    predictions = _language_model(model, opening).predict(
        as_typed(context), top, complete=complete, allow_unknown=allow_unknown
    )
    if json:
        print(to_json([{"token": token, "probability": share} for token, share in predictions]))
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
    language_model = _language_model(model, opening)
    if json or count > 1:
        texts = language_model.generate_many(count, prompt, **sampling.keywords())
        print(to_json(texts) if json else "\n".join(texts))
        return
    print(prompt, end="")
    for piece in language_model.stream(prompt, **sampling.keywords()):
        print(piece, end="", flush=True)
    print()


def _language_model(path: Path, opening: OpenOptions) -> "LanguageModel":
    return open_model(nextword.LanguageModel, path, opening)


def _score_lines(scores: "Scores", per_token: bool, json: bool) -> Iterator[str]:
    columns = scores.columns()
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    if json and per_token:
        for row, tokens in zip(rows, scores.by_token(), strict=True):
            record = dict(zip(columns, row, strict=True), per_token=list(map(vars, tokens)))
            yield to_json(record) + "\n"
    elif json:  # by a template, which is several times quicker than the JSON encoder
        template = "{" + ", ".join(f'"{name}": %r' for name in columns) + "}\n"
        yield "".join(map(template.__mod__, rows)).replace("-inf", "null").replace("inf", "null")
    elif per_token:
        for row, tokens in zip(rows, scores.by_token(), strict=True):
            details = "\t".join(f"{visible(each.token)} {each.log_prob:.4f}" for each in tokens)
            yield f"{_PLAIN_SCORES % row}\t{details}\n"
    else:
        yield from map((_PLAIN_SCORES + "\n").__mod__, rows)
