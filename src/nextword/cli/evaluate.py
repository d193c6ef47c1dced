"""The `eval` command, which measures each kind of model in its own way."""

from typing import Annotated

from cyclopts import Parameter

import nextword
from nextword.cli.common import Flags, InputPath, Json, ModelPath, to_json
from nextword.core.errors import NextwordError
from nextword.core.files import STANDARD_INPUT
from nextword.core.options import flag
from nextword.text.options import OpenOptions, ReadOptions
from nextword.vectors.options import EVALUATED_WORDS


def evaluate(
    model: ModelPath,
    file: InputPath = STANDARD_INPUT,
    /,
    *,
    restrict_vocab: Annotated[
        int | None,
        Parameter(
            help=f"For vectors: use this many of the commonest words. Default: {EVALUATED_WORDS}."
        ),
    ] = None,
    reading: Flags[ReadOptions] = ReadOptions(),
    opening: Flags[OpenOptions] = OpenOptions(),
    json: Json = False,
) -> None:
    """Measure a language model's perplexity on text, or vectors on analogies or word pairs."""
    loaded = nextword.load(model, **opening.keywords())
    if loaded.kind == "vectors":
        _refuse(loaded.noun, field=reading.field)
        limit = EVALUATED_WORDS if restrict_vocab is None else restrict_vocab
        result = loaded.evaluate(file, restrict_vocab=limit, encoding=reading.encoding)
    else:
        _refuse(loaded.noun, restrict_vocab=restrict_vocab)
        result = loaded.evaluate(file, **reading.keywords())
    print(to_json(result.to_dict()) if json else result)


def _refuse(noun: str, **options: object) -> None:
    for name, value in options.items():
        if value not in (None, False):
            raise NextwordError(f"{flag(name)} does not apply to {noun}. Leave it out.")
