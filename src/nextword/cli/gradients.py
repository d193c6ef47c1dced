"""The `gradients` command."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import nextword
from nextword.cli.common import Flags, Json
from nextword.cli.plots import ModelsAndText, Steps, models_and_text
from nextword.core.extras import import_name
from nextword.display.as_json import to_json
from nextword.display.terminal import visible
from nextword.records.options import ReadOptions


def gradients(
    paths: ModelsAndText,
    /,
    *,
    steps: Steps = 50,
    output: Annotated[
        Path | None, Parameter(name=["--output", "-o"], help="Also draw a .png, .svg or .pdf.")
    ] = None,
    reading: Flags[ReadOptions] = ReadOptions(),
    json: Json = False,
) -> None:
    """Show how the gradient of a step's loss vanishes going back through the hidden states."""
    models, text = models_and_text(paths)
    if output:
        import_name("plots.canvas:check_picture_path")(output)
    loaded: dict[str, Any] = {str(path): nextword.load(path, device="cpu") for path in models}
    norms = {
        name: nextword.gradient_flow(model, text, steps=steps, **reading.keywords())
        for name, model in loaded.items()
    }
    if output:
        import_name("plots.figures:gradient_picture")(norms).save(output)
    if json:
        records = [{"model": name, "norms": values.tolist()} for name, values in norms.items()]
        print(to_json(records))
        return
    widths = [max(10, len(name)) + 2 for name in norms]
    headings = (visible(name).rjust(width) for name, width in zip(norms, widths, strict=True))
    print("steps back", *headings)
    for back in sorted({*range(min(steps, 5)), *range(5, steps, max(1, steps // 10)), steps}):
        cells = zip(norms.values(), widths, strict=True)
        print(f"{back:10}", *(f"{values[back]:{width}.2e}" for values, width in cells))
