"""The commands of the n-gram toolbox."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import nextword
from nextword.cli.common import (
    CorpusPaths,
    Flags,
    Json,
    ModelPath,
    Output,
    TextOutput,
    open_model,
    save_model,
    write_texts,
)
from nextword.core.errors import NextwordError
from nextword.core.options import combined, require_count
from nextword.display.as_json import to_json
from nextword.display.terminal import visible
from nextword.ngram.options import CountOptions, PruneOptions
from nextword.storage import files
from nextword.storage.registry import writers_for
from nextword.tasks.options import MixOptions
from nextword.text.options import PhraseOptions, TokenizerOptions

_CountFlags: Any = combined("CountFlags", [CountOptions, PhraseOptions])


def count(
    corpus: CorpusPaths,
    /,
    *,
    text_output: TextOutput = None,
    top: Annotated[
        int | None, Parameter(help="List only this many of the commonest highest-order n-grams.")
    ] = None,
    options: Flags[_CountFlags] = _CountFlags(),
    json: Json = False,
) -> None:
    """List the n-grams of a text with their raw counts, in SRILM's format; or its phrases."""
    if top is not None:
        require_count("top", top)
    if text_output and (top or json):
        raise NextwordError("-o writes all the counts as text. Leave out --top and --json.")
    if options.phrases:
        phrases = nextword.find_phrases(corpus, **PhraseOptions.taken_from(options).keywords())[
            :top
        ]
        lines = (
            to_json({"phrase": words, "count": times, "score": score})
            if json
            else f"{' '.join(words)}\t{times}\t{score:.2f}"
            for words, times, score in phrases
        )
        write_texts(text_output, (line + "\n" for line in lines))
        return
    counts = nextword.count_ngrams(corpus, **CountOptions.taken_from(options).keywords())
    if text_output:
        counts.save(text_output, threads=options.threads)
    elif top or json:
        for ngram, times in counts.most_common(top) if top else counts:
            plain = f"{' '.join(map(visible, ngram))}\t{times}"
            print(to_json({"ngram": ngram, "count": times}) if json else plain)
    else:
        sys.stdout.buffer.writelines(counts.text(options.threads))


def prune(
    model: ModelPath,
    /,
    *,
    output: Output,
    options: Flags[PruneOptions | None] = None,
    opening: Flags[TokenizerOptions] = TokenizerOptions(),
    json: Json = False,
) -> None:
    """Make an n-gram model smaller, by dropping the n-grams that change it least."""
    options = options or PruneOptions()
    nextword.NgramModel.check_suffix(output)
    whole = open_model(nextword.NgramModel, model, opening, options.threads)
    save_model(whole.prune(**options.keywords()), output, options.threads, json)


def mix(
    models: Annotated[list[Path], Parameter(help="Language models of any kinds and formats.")],
    /,
    *,
    output: Output,
    valid: Annotated[Path | None, Parameter(help="Held-out text to fit the weights on.")] = None,
    weights: Annotated[
        list[float] | None,
        Parameter(help="One for each model, in place of --valid.", consume_multiple=True),
    ] = None,
    options: Flags[MixOptions] = MixOptions(),
    json: Json = False,
) -> None:
    """Interpolate language models. For ARPA or KenLM, n-gram models are merged into one."""
    nextword.NgramModel.check_suffix(output)
    if files.format_suffix(output) in writers_for("ngram"):
        options = replace(options, merge=True)
    mixed = nextword.mix(models, weights, valid=valid, **options.keywords())
    save_model(mixed, output, options.threads, json)


def lmplz(*arguments: Annotated[str, Parameter(allow_leading_hyphen=True)]) -> None:
    """Train with the flags, input and output of KenLM's lmplz."""
    from nextword.compat.lmplz import run

    run(arguments)
