"""The `compare` command."""

import math
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import nextword
from nextword.cli.common import Flags, Json
from nextword.display.as_json import to_json
from nextword.display.terminal import visible
from nextword.tasks.options import CompareOptions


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
    from nextword.tasks.compare import best_first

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
