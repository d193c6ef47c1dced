"""The `eval` command. Its flags come from the registry, and each kind of model evaluates itself."""

from typing import Any

from nextword.cli.common import Flags, InputPath, Json, ModelPath, TargetPath, refuse_options
from nextword.core.extras import import_name
from nextword.core.options import combined
from nextword.display.as_json import to_json
from nextword.loading.options import OpenOptions
from nextword.storage.files import STANDARD_INPUT
from nextword.storage.registry import KINDS

_OPTIONS = {name: import_name(kind.evaluation) for name, kind in KINDS.items()}
_AllOptions: Any = combined("EvaluationFlags", [OpenOptions, *_OPTIONS.values()])


def evaluate(
    model: ModelPath,
    file: InputPath = STANDARD_INPUT,
    target: TargetPath = None,
    /,
    *,
    options: Flags[_AllOptions] = _AllOptions(),
    json: Json = False,
) -> None:
    """Measure perplexity, BLEU and chrF, a classifier's accuracy, or vectors on word tests.

    For a seq2seq model, --lowercase makes BLEU and chrF ignore case.
    """
    from nextword.loading.load import check_tokenizer, load_as
    from nextword.storage.model import Model

    given, threads = options.given(), options.threads
    opening, _ = OpenOptions.separate(given)
    loaded: Any = load_as(
        Model, model, OpenOptions(**opening), only_if_imported=True, threads=threads
    )
    # A flag that this kind's evaluation takes goes there. The others are for opening the model.
    evaluation, others = _OPTIONS[loaded.kind].separate(given)
    opening, unused = OpenOptions.separate(others)
    check_tokenizer(loaded, model, OpenOptions(**opening))
    unused.pop("threads", None)
    refuse_options(loaded.noun, target=None if loaded.takes_pairs else target, **unused)
    result = loaded.evaluate(file, *filter(None, [target]), **evaluation)
    print(to_json(result.to_dict()) if json else result)
