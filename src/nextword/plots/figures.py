"""The pictures. Each function takes models or their paths, and returns a Matplotlib figure."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Unpack

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.text import Annotation
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox

from nextword.core.arrays import Doubles
from nextword.core.errors import NextwordError
from nextword.core.extras import import_name
from nextword.core.options import takes
from nextword.display.facts import loss_curves
from nextword.display.terminal import visible
from nextword.keywords import ReadKeywords, TranslateKeywords
from nextword.loading.load import ModelOrPath, Models, by_name, load_as
from nextword.neural.seq2seq.options import TranslateOptions
from nextword.plots.canvas import Picture, label_style, new_picture, restyle
from nextword.records.options import ReadOptions
from nextword.records.source import Files, Lines
from nextword.storage.model import Model
from nextword.storage.registry import KINDS
from nextword.vectors.model import WordVectors

if TYPE_CHECKING:
    from nextword.neural.seq2seq.decoding.alignment import Alignment

MOST_ATTENTION_TOKENS = 150
_INCHES_PER_TOKEN = 0.3


def plot_training(models: Models) -> Picture:
    """Plot the training loss or objective (dashed) and the validation loss (solid)."""
    picture, lines = new_picture(7, 4.2), {}
    axes = picture.subplots()
    for number, (name, model) in enumerate(_named(models).items()):
        if not (curves := loss_curves(model.info())):
            raise NextwordError(
                f"{name} has no training curve. Only neural models and word vectors that were "
                "trained here have one."
            )
        for part, curve in curves.items():
            style = "-" if part == "validation" else "--"
            (line,) = axes.plot(*zip(*curve, strict=True), f"C{number}.{style}")
            lines[f"{name}, {part}"] = line
    _finish(axes, lines, "epoch", "loss (nats)")
    return picture


@takes(ReadOptions)
def plot_gradients(
    models: Models,
    corpus: Files | None = None,
    *,
    lines: Lines | None = None,
    steps: int = 50,
    **options: Unpack[ReadKeywords],
) -> Picture:
    """Plot `gradient_flow` for each recurrent model, with that function's options."""
    measure = import_name("neural.lm.gradients:gradient_flow")
    lines = list(lines) if isinstance(lines, Iterator) else lines  # Each model reads them.
    named = _named(models).items()
    return gradient_picture(
        {name: measure(model, corpus, lines=lines, steps=steps, **options) for name, model in named}
    )


def gradient_picture(norms: Mapping[str, Doubles]) -> Picture:
    picture = new_picture(7, 4.2)
    axes = picture.subplots()
    lines = {name: axes.semilogy(values)[0] for name, values in norms.items()}
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    _finish(axes, lines, "steps back", "norm of the gradient at the hidden state")
    return picture


def plot_vectors(
    vectors: ModelOrPath, words: Iterable[str] = (), count: int | None = None
) -> Picture:
    """Plot `WordVectors.word_map`, with `words` in orange. Overlapping labels are left out."""
    model, words = load_as(WordVectors, vectors), _listed(words)
    points, given = model.word_map(words, count), {model.get_index(word) for word in words}
    picture, labels = new_picture(8, 6.5), []
    axes, style = picture.subplots(), label_style(map(visible, points))
    is_given = [model.get_index(word) in given for word in points]
    x, y = zip(*points.values(), strict=True)
    dots = axes.scatter(x, y, s=12, c=[f"C{highlight:d}" for highlight in is_given])
    axes.margins(0.08)
    axes.set_axis_off()
    for (word, point), highlight in zip(points.items(), is_given, strict=True):
        label = axes.annotate(visible(word), point, (0, 0), textcoords="offset points", **style)
        label.set(fontsize=9, color="C1" if highlight else "black", in_layout=False)
        labels.append(label)
    picture.draw_without_rendering()
    _place_labels(labels)
    dots.set_sizes([12.0 * label.get_visible() for label in labels])
    return picture


@takes(TranslateOptions)
def plot_attention(
    translator: ModelOrPath, text: str, **options: Unpack[TranslateKeywords]
) -> Picture:
    """Plot the attention weights of the best translation. The options are `TranslateOptions`."""
    model = load_as(import_name(KINDS["seq2seq"].model), translator)
    if not 0 < (tokens := model.count_tokens(text)) <= MOST_ATTENTION_TOKENS:
        raise NextwordError(
            f"The text has {tokens:,} tokens, and a picture takes from 1 to "
            f"{MOST_ATTENTION_TOKENS}. Give one sentence."
        )
    pieces: list[Alignment] = model.n_best([text], 1, attention=True, **options)[0][0].attention
    if not pieces:
        raise NextwordError("This text has nothing to translate. Give a sentence with words.")
    heights = [len(piece.target) + 4 for piece in pieces]
    width = max(len(piece.source) for piece in pieces) + 8
    picture = new_picture(_INCHES_PER_TOKEN * width, _INCHES_PER_TOKEN * sum(heights))
    grid = picture.subplots(len(pieces), squeeze=False, height_ratios=heights)[:, 0]
    for axes, piece in zip(grid, pieces, strict=True):
        image = axes.imshow(piece.weights, cmap="Oranges", vmin=0, vmax=1)
        source, target = (list(map(visible, side)) for side in (piece.source, piece.target))
        style = label_style([*source, *target])
        axes.xaxis.tick_top()
        axes.set_xticks(
            range(len(source)), source, rotation=60, ha="left", rotation_mode="anchor", **style
        )
        axes.set_yticks(range(len(target)), target, **style)
    picture.colorbar(image, ax=grid, shrink=0.6, label="attention")
    return picture


def _finish(axes: Axes, lines: dict[str, Line2D], x_name: str, y_name: str) -> None:
    restyle(axes.legend(lines.values(), map(visible, lines), frameon=False).get_texts())
    axes.set(xlabel=x_name, ylabel=y_name)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)


def _place_labels(labels: list[Annotation]) -> None:
    """Put each label at the first corner of its point where it covers no earlier one."""
    taken: list[Bbox] = []
    for label in labels:
        for across, up in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            label.xyann = 2 * across, up
            label.set(ha="left" if across > 0 else "right", va="bottom" if up > 0 else "top")
            if not (box := label.get_window_extent()).count_overlaps(taken):
                taken.append(box)
                break
        else:
            label.set_visible(False)


def _listed(words: Iterable[str]) -> list[str]:
    return [words] if isinstance(words, str) else list(words)


def _named(models: Models) -> dict[str, Model]:
    return {name: load_as(Model, model) for name, model in by_name(models).items()}
