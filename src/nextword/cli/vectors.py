"""The command that asks word vectors for neighbours."""

from typing import Annotated, Any

from cyclopts import Parameter

import nextword
from nextword.cli.common import Flags, Json, ModelPath, open_model
from nextword.core.errors import excerpt
from nextword.core.options import require_count
from nextword.core.progress import log
from nextword.display.as_json import to_json
from nextword.display.terminal import as_typed, visible
from nextword.loading.options import LoadOptions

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
    from nextword.loading.load import checked_kind

    require_count("top", top)
    vectors: Any = open_model(nextword.Model, model, loading)
    if vectors.kind != "wordnet":
        checked_kind(nextword.WordVectors, vectors, model)
    added, subtracted = _terms(words)
    positive, negative = added + (plus or []), subtracted + (minus or [])
    for word in map(as_typed, positive + negative) if getattr(vectors, "subwords", None) else ():
        if word in vectors and vectors.get_index(word, -1) < 0:
            log.warning(
                f"{excerpt(word)} is not in the vocabulary, so its spelling gives its vector."
            )
    found = vectors.most_similar(map(as_typed, positive), map(as_typed, negative), top)
    if json:
        print(to_json([{"word": word, "similarity": cosine} for word, cosine in found]))
    else:
        for word, cosine in found:
            print(f"{cosine:.4f}\t{visible(word)}")


def _terms(words: list[str]) -> tuple[list[str], list[str]]:
    """Return the added and the subtracted words. A sign with no word after it is a word."""
    by_sign: dict[str, list[str]] = {"+": words[:1], "-": []}
    remaining = iter(words[1:])
    for word in remaining:
        if word in by_sign and (term := next(remaining, None)) is not None:
            by_sign[word].append(term)
        else:
            by_sign["+"].append(word)
    return by_sign["+"], by_sign["-"]
