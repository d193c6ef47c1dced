"""Showing things in a terminal or a notebook, where a user's text must stay text."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any


class Printable:
    """A result that a notebook shows as `print` would."""

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(str(self))


def visible(token: str) -> str:
    """Quoted, if it would otherwise be unseen or act on the terminal."""
    return token if token.isprintable() and token == token.strip() else repr(token)


def as_typed(argument: str) -> str:
    """An argument or a file's name, which Python leaves undecoded in an ASCII locale."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")


def piece_label(token: str) -> str:
    """For an axis, without the mark that a subword piece has in place of a space."""
    return visible(token.removeprefix("▁") or token)


def facts_of(info: Mapping[str, Any]) -> dict[str, str]:
    """A model's `info`, for people."""
    given = ((name, value) for name, value in info.items() if value is not None)
    return {name.replace("_", " "): _readable(value) for name, value in given}


def fact_table(title: str, facts: Mapping[str, str]) -> str:
    left = 'style="text-align:left"'
    rows = (
        f"<tr><th {left}>{escape(name)}</th><td {left}>{escape(value)}</td></tr>"
        for name, value in facts.items()
    )
    return _inert(f"<b>{escape(title)}</b><table>{''.join(rows)}</table>")


def shaded_text(pieces: Iterable[tuple[str, float, str]]) -> str:
    """From texts, each with a shade from 0 to 1 and a note to show on hover."""
    spans = (
        f'<span style="{_shade(shade)}" title="{escape(note)}">{escape(text)}</span>'
        for text, shade, note in pieces
    )
    return _inert(f'<p style="white-space:pre-wrap">{"".join(spans)}</p>')


def heat_map(columns: Sequence[str], rows: Sequence[str], shades: Iterable[Iterable[float]]) -> str:
    def heading(token: str) -> str:
        return f"<th>{escape(piece_label(token))}</th>"

    lines = ["<td></td>" + "".join(map(heading, columns))]
    for token, own in zip(rows, shades, strict=True):
        cells = (f'<td style="{_shade(shade)}" title="{shade:.2f}"></td>' for shade in own)
        lines.append(heading(token) + "".join(cells))
    return _inert(f"<table><tr>{'</tr><tr>'.join(lines)}</tr></table>")


def _shade(share: float) -> str:
    return f"background:rgba(234,88,12,{0.75 * min(share, 1):.2f})"


def _inert(html: str) -> str:
    """Else a notebook would set what lies between dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def _readable(value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.4g}"
        case {"options": _, **rest}:  # the history of a model that this one continues
            return _readable(rest.get("corpus"))
        case dict():
            given = ((name, item) for name, item in value.items() if item is not None)
            return ", ".join(f"{name.replace('_', '-')} {_readable(item)}" for name, item in given)
        case [dict(), *_]:
            return f"{len(value)} entries (see --json); the last: {_readable(value[-1])}"
        case [list(), *_]:
            return " / ".join(" ".join(map(_readable, item)) for item in value)
        case list():
            return " / ".join(map(_readable, value))
    return str(value)
