"""The commands that draw pictures."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import nextword
from nextword.cli.common import Flags, ModelPath, open_model
from nextword.core.errors import NextwordError
from nextword.core.extras import import_name
from nextword.core.progress import log
from nextword.display.terminal import as_typed
from nextword.loading.options import LoadOptions
from nextword.neural.seq2seq.options import BeamOptions
from nextword.records.options import ReadOptions
from nextword.storage import files

if TYPE_CHECKING:
    from nextword.plots.canvas import Picture

PicturePath = Annotated[
    Path, Parameter(name=["--output", "-o"], help="The picture to write: .png, .svg or .pdf.")
]
ModelsAndText = Annotated[
    list[Path], Parameter(name="MODEL... FILE", help="Recurrent models, and then a text.")
]
Steps = Annotated[int, Parameter(help="How many time steps to go back.")]


def training(
    models: Annotated[list[Path], Parameter(help="Neural models or word vectors.")],
    /,
    *,
    output: PicturePath,
) -> None:
    """Draw the loss curves of training."""
    _draw(lambda: nextword.plot_training(models), output)


def vectors(
    model: ModelPath,
    words: Annotated[
        list[str] | None,
        Parameter(help="Words to show with their neighbours. Default: the commonest."),
    ] = None,
    /,
    *,
    output: PicturePath,
    count: Annotated[
        int | None, Parameter(help="How many words to show in all. Default: 80.")
    ] = None,
    loading: Flags[LoadOptions] = LoadOptions(),
) -> None:
    """Draw a map of word vectors."""

    def picture() -> "Picture":
        opened = open_model(nextword.WordVectors, model, loading)
        return nextword.plot_vectors(opened, map(as_typed, words or ()), count)

    _draw(picture, output)


def attention(
    model: ModelPath,
    text: Annotated[str, Parameter(help="The text to translate.", allow_leading_hyphen=True)],
    /,
    *,
    output: PicturePath,
    search: Flags[BeamOptions] = BeamOptions(),
) -> None:
    """Draw the attention weights of a translation."""
    _draw(lambda: nextword.plot_attention(model, as_typed(text), **search.given()), output)


def tree(
    model: ModelPath,
    text: Annotated[
        str, Parameter(help="A sentence, or a bracketed tree.", allow_leading_hyphen=True)
    ],
    /,
    *,
    output: PicturePath,
) -> None:
    """Draw a sentence's tree, with the label that a recursive network gives each phrase."""
    _draw(lambda: nextword.plot_tree(model, as_typed(text)), output)


def gradients(
    paths: ModelsAndText,
    /,
    *,
    output: PicturePath,
    steps: Steps = 50,
    reading: Flags[ReadOptions] = ReadOptions(),
) -> None:
    """Draw how the gradient vanishes as it flows back through the hidden states."""
    models, text = models_and_text(paths)
    _draw(lambda: nextword.plot_gradients(models, text, steps=steps, **reading.keywords()), output)


def models_and_text(paths: list[Path]) -> tuple[list[Path], Path]:
    *models, text = paths
    if not models or (len(models) > 1 and not files.can_be_reread(text)):
        raise NextwordError("Name one or more models, and then a text file to measure them on.")
    return models, text


def _draw(picture: Callable[[], "Picture"], output: Path) -> None:
    import_name("plots.canvas:check_picture_path")(output)
    picture().save(output)
    log.info(f"Wrote {output}")
