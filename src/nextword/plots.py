"""Pictures, drawn with Matplotlib."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from nextword.core import files
from nextword.core.arrays import Doubles
from nextword.core.errors import NextwordError
from nextword.core.extras import require_extra

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = (".png", ".svg", ".pdf")


def check_picture_path(path: Path) -> None:
    require_extra("neural", "matplotlib")
    if path.suffix.lower() not in _FORMATS:
        raise NextwordError(f"Cannot draw {path}: end its name with {' or '.join(_FORMATS)}.")


def save_picture(figure: "Figure", path: Path) -> None:
    content = io.BytesIO()
    figure.savefig(content, format=path.suffix[1:].lower(), dpi=150)
    files.write(path, [content.getvalue()])


def gradient_flow_figure(norms: Mapping[str, Doubles]) -> "Figure":
    """One curve for each named result of `gradient_flow`."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    curves = [axes.semilogy(values)[0] for values in norms.values()]
    for label in axes.legend(curves, list(norms), frameon=False).get_texts():
        label.set_parse_math(False)  # a file's name may hold dollar signs
    axes.set(xlabel="steps back", ylabel="norm of the gradient at the hidden state")
    axes.grid(alpha=0.3)
    return figure
