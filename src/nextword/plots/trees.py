"""The picture of a tree whose phrases a recursive network has labelled."""

from matplotlib import colormaps

from nextword.core.errors import NextwordError
from nextword.loading.load import ModelOrPath, load_as
from nextword.neural.tree.model import TreeModel
from nextword.plots.canvas import Picture, label_style, new_picture

MOST_WORDS = 100


def plot_tree(model: ModelOrPath, text: str) -> Picture:
    """Draw a sentence's tree, or a bracketed one. The labels' colours run from red to blue."""
    network = load_as(TreeModel, model)
    tree = network.classify([text])[0].tree
    if not 0 < len(tree.words) <= MOST_WORDS:
        raise NextwordError(f"The text has {len(tree.words):,} words. Give from 1 to {MOST_WORDS}.")
    widths = [0.3 + 0.09 * len(word.encode()) ** 0.95 for word in tree.words]
    points = [(sum(widths[:at]) + width / 2, 0.0) for at, width in enumerate(widths)]
    for left, right in tree.children:
        points.append(
            ((points[left][0] + points[right][0]) / 2, max(points[left][1], points[right][1]) + 1)
        )
    picture = new_picture(max(sum(widths), 2), 1 + 0.42 * points[-1][1])
    axes, style = picture.subplots(), label_style([*tree.words, *network.labels])
    axes.set(xlim=(0, sum(widths)), ylim=(-1.2, points[-1][1] + 0.6))
    axes.set_axis_off()
    for (x, y), children in zip(points[len(tree.words) :], tree.children, strict=True):
        for child in children:
            axes.plot([x, points[child][0]], [y, points[child][1]], color="0.6", linewidth=1)
    for (x, y), label in zip(points, tree.labels, strict=True):
        share = network.labels.index(str(label)) / (len(network.labels) - 1)
        box = {
            "boxstyle": "round",
            "facecolor": colormaps["RdBu"](0.2 + 0.6 * share),
            "edgecolor": "0.6",
        }
        axes.text(x, y, str(label), ha="center", va="center", bbox=box, **style)
    for (x, _), word in zip(points, tree.words, strict=False):
        axes.text(x, -0.6, word, ha="center", va="top", **style)
    return picture
