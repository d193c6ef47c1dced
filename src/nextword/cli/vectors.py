"""The command that asks word vectors for neighbours."""

from typing import Annotated

from cyclopts import Parameter

import nextword
from nextword.cli.common import Flags, Json, ModelPath, open_model, to_json
from nextword.core.display import as_typed, visible
from nextword.text.options import LoadOptions

Words = list[str] | None


def similar(
    model: ModelPath,
    words: Annotated[
        list[str], Parameter(help="One word, several to add up, or a sum: king - man + woman.")
    ],
    /,
    *,
    minus: Annotated[Words, Parameter(help="A word to subtract. May be repeated.")] = None,
    plus: Annotated[Words, Parameter(help="A word to add. May be repeated.")] = None,
    top: Annotated[int, Parameter(help="How many words to list.")] = 10,
    loading: Flags[LoadOptions] = LoadOptions(),
    json: Json = False,
) -> None:
    """List the nearest words, or solve an analogy: king --minus man --plus woman."""
    vectors = open_model(nextword.WordVectors, model, loading)
    positive, negative = [words[0], *(plus or ())], minus or []
    for place, word in enumerate(words[1:], 1):
        if word not in ("+", "-") or place + 1 == len(words):
            (negative if words[place - 1] == "-" and place > 1 else positive).append(word)
    found = vectors.most_similar(map(as_typed, positive), map(as_typed, negative), top)
    if json:
        print(to_json([{"word": word, "similarity": cosine} for word, cosine in found]))
    else:
        for word, cosine in found:
            print(f"{cosine:.4f}\t{visible(word)}")
