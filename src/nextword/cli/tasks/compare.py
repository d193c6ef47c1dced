"""The `compare` command."""

import math
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import nextword
from nextword.cli.common import Flags, Json
from nextword.display.as_json import to_json
from nextword.display.terminal import visible
from nextword.tasks.options import CompareOptions


def compare(
    paths: Annotated[
        list[Path],
        Parameter(
            name="MODEL... FILE",
            help="Language models, then a text; or vectors and wordnet, then scored word pairs.",
        ),
    ],
    /,
    *,
    options: Flags[CompareOptions] = CompareOptions(),
    json: Json = False,
) -> None:
    """Measure several models on one file, and list them best first."""
    standings: list[Any] = nextword.compare(paths[:-1], paths[-1], **options.keywords())
    if json:
        print(to_json(list(map(vars, standings))))
        return
    rows = (_similarity_rows if hasattr(standings[0], "spearman") else _language_rows)(standings)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *figures, last in rows:
        print(name.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), last, sep="  ")


def _similarity_rows(standings: list[Any]) -> list[list[str]]:
    rows = [
        [
            "model",
            "Spearman",
            "coverage",
            f"on the {standings[0].shared_pairs:,} pairs that all cover",
        ]
    ]
    for each in sorted(standings, key=lambda each: -each.shared_spearman):
        rows.append(
            [
                visible(each.model),
                f"{each.spearman:.4f}",
                f"{each.coverage:.1%}",
                f"{each.shared_spearman:.4f}",
            ]
        )
    return rows


def _language_rows(standings: list[Any]) -> list[list[str]]:
    from nextword.tasks.compare import best_first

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
    return rows
