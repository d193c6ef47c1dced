"""The `eval` command, which measures each kind of model in its own way."""

from dataclasses import replace
from typing import Annotated, Any

from cyclopts import Parameter

import nextword
from nextword.cli.common import (
    Flags,
    InputPath,
    Json,
    ModelPath,
    TargetPath,
    refuse_options,
    to_json,
)
from nextword.core.files import STANDARD_INPUT
from nextword.neural.seq2seq.options import BeamOptions
from nextword.text.options import OpenOptions, PairOptions
from nextword.vectors.options import EVALUATED_WORDS


def evaluate(
    model: ModelPath,
    file: InputPath = STANDARD_INPUT,
    target: TargetPath = None,
    /,
    *,
    restrict_vocab: Annotated[
        int | None,
        Parameter(
            help=f"For vectors: use this many of the commonest words. Default: {EVALUATED_WORDS}."
        ),
    ] = None,
    search: Flags[BeamOptions] = BeamOptions(),
    reading: Flags[PairOptions] = PairOptions(),
    opening: Flags[OpenOptions] = OpenOptions(),
    json: Json = False,
) -> None:
    """Measure perplexity, BLEU and chrF, a classifier's accuracy, or vectors on word tests.

    For a seq2seq model, --lowercase makes BLEU and chrF ignore case.
    """
    from nextword.core.model import Model
    from nextword.loading import check_tokenizer, load_as

    loaded: Any = load_as(Model, model, opening, only_if_imported=True, threads=reading.threads)
    ignores_case = opening.lowercase and loaded.kind == "seq2seq"
    check_tokenizer(loaded, model, replace(opening, lowercase=False) if ignores_case else opening)
    if loaded.kind != "seq2seq":
        refuse_options(loaded.noun, target=target, **search.given())
    if loaded.kind not in ("seq2seq", "classifier"):
        refuse_options(loaded.noun, columns=reading.columns)
    if loaded.kind != "vectors":
        refuse_options(loaded.noun, restrict_vocab=restrict_vocab)

    if loaded.kind == "seq2seq":
        options = search.given() | reading.given()
        result = loaded.evaluate(file, target, lowercase=ignores_case, **options)
    elif loaded.kind == "classifier":
        refuse_options(loaded.noun, field=reading.field)
        result = nextword.evaluate_classifier(loaded, file, **reading.given())
    elif loaded.kind == "vectors":
        refuse_options(loaded.noun, field=reading.field)
        limit = EVALUATED_WORDS if restrict_vocab is None else restrict_vocab
        result = loaded.evaluate(file, restrict_vocab=limit, encoding=reading.encoding)
    else:
        result = loaded.evaluate(file, **reading.given())
    print(to_json(result.to_dict()) if json else result)
