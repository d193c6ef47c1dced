"""The `translate` command."""

from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import nextword
from nextword.cli.common import Flags, InputPath, Json, ModelPath, open_model
from nextword.display.as_json import to_json
from nextword.loading.options import OpenOptions
from nextword.neural.seq2seq.options import TranslateOptions
from nextword.storage.files import STANDARD_INPUT

if TYPE_CHECKING:
    from nextword.neural.seq2seq.decoding.texts import Translation

_ESCAPES = str.maketrans({"\n": "\\n", "\\": "\\\\"})


def translate(
    model: ModelPath,
    file: InputPath = STANDARD_INPUT,
    /,
    *,
    n_best: Annotated[
        int | None,
        Parameter(help="List this many for each line: line number, rank, score and text."),
    ] = None,
    attention: Annotated[bool, Parameter(help="Print JSON with the attention weights.")] = False,
    options: Flags[TranslateOptions] = TranslateOptions(),
    opening: Flags[OpenOptions] = OpenOptions(),
    json: Json = False,
) -> None:
    """Translate each line with a seq2seq model."""
    translator = open_model(nextword.Translator, model, opening, options.threads)
    escapes = _ESCAPES if translator.layout.multiline_targets else {}

    def shown(line: int, translations: list["Translation"]) -> str:
        translations[0].warn_if_incomplete(line)
        if json or attention:
            listed = [each.to_dict() for each in translations]
            return to_json(listed[0] | ({"n_best": listed} if n_best else {}))
        if not n_best:
            return translations[0].text.translate(escapes)
        return "\n".join(
            f"{line}\t{rank}\t{each.score:.4f}\t{each.text.translate(escapes)}"
            for rank, each in enumerate(translations, 1)
        )

    count, done = 1 if n_best is None else n_best, 0
    for block in translator.stream(file, count=count, attention=attention, **options.keywords()):
        print("\n".join(shown(*each) for each in enumerate(block, done + 1)), flush=True)
        done += len(block)
