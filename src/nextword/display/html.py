"""HTML for notebooks. The user's text is always escaped."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

from nextword.display.terminal import visible


def fact_table(title: str, facts: Mapping[str, str]) -> str:
    left = 'style="text-align:left"'
    rows = (
        f"<tr><th {left}>{escape(name)}</th><td {left}>{escape(value)}</td></tr>"
        for name, value in facts.items()
    )
    return _without_mathjax(f"<b>{escape(title)}</b><table>{''.join(rows)}</table>")


def shaded_text(pieces: Iterable[tuple[str, float, str]]) -> str:
    """A shaded paragraph. Each piece is a text, a shade from 0 to 1, and a tooltip."""
    spans = (
        f'<span style="{_shade(shade)}" title="{escape(note)}">{escape(text)}</span>'
        for text, shade, note in pieces
    )
    return _without_mathjax(f'<p style="white-space:pre-wrap">{"".join(spans)}</p>')


def heat_map(columns: Sequence[str], rows: Sequence[str], shades: Iterable[Iterable[float]]) -> str:
    def heading(token: str) -> str:
        return f"<th>{escape(visible(token))}</th>"

    lines = ["<td></td>" + "".join(map(heading, columns))]
    for token, row in zip(rows, shades, strict=True):
        cells = (f'<td style="{_shade(shade)}" title="{shade:.2f}"></td>' for shade in row)
        lines.append(heading(token) + "".join(cells))
    return _without_mathjax(f"<table><tr>{'</tr><tr>'.join(lines)}</tr></table>")


def _shade(strength: float) -> str:
    return f"background:rgba(234,88,12,{0.75 * min(strength, 1):.2f})"


def _without_mathjax(html: str) -> str:
    """Stop a notebook from rendering the text between dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
