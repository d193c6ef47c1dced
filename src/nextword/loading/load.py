"""Opening a model: the registry gives the reader of its format, and the class of its kind."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from itertools import count
from pathlib import Path
from typing import Any, TypeVar, Unpack, overload

from nextword.core.errors import NextwordError
from nextword.core.extras import MissingExtraError, import_name
from nextword.core.options import takes
from nextword.display.terminal import as_typed
from nextword.keywords import LoadKeywords
from nextword.loading.options import LoadOptions, OpenOptions
from nextword.storage import files, modelfile
from nextword.storage.model import Model, Origin
from nextword.storage.registry import (
    FORMATS,
    KINDS,
    OWN_FORMAT,
    Format,
    identify_model,
    identify_name,
)
from nextword.text.options import TokenizerOptions
from nextword.text.tokenizers.registry import chosen_tokenizer

ModelOrPath = Model | files.PathLike
Models = ModelOrPath | Iterable[ModelOrPath] | Mapping[str, ModelOrPath]  # Keys are display names.
AnyModel = TypeVar("AnyModel", bound=Model)


@overload
def load(path: files.PathLike, **options: Unpack[LoadKeywords]) -> Model: ...
@overload
def load(
    path: files.PathLike, kind: type[AnyModel], **options: Unpack[LoadKeywords]
) -> AnyModel: ...
@takes(LoadOptions)
def load(path: files.PathLike, kind: type[Model] = Model, **options: Unpack[LoadKeywords]) -> Model:
    """Open a `.nw`, ARPA, KenLM, word2vec, fastText or GloVe file, whatever its name.

    `hf:NAME_OR_FOLDER` opens a pretrained model. With a class as `kind`, such as `NgramModel`,
    any other kind of model is refused, and editors know the type of the result. A `.nw` file stores
    its tokenizer; other files do not.
    """
    path, settings = Path(path), LoadOptions.from_keywords(options)
    file_format = _format_of(path)
    if file_format is None or file_format.reader is None:
        raise NextwordError(f"{path} {_why_unreadable(path, file_format)}")
    return checked_kind(kind, import_name(file_format.reader)(path, file_format, settings), path)


def load_as(
    kind: type[AnyModel],
    source: ModelOrPath,
    options: TokenizerOptions = OpenOptions(),
    *,
    only_if_imported: bool = False,
    threads: int | None = None,
) -> AnyModel:
    """Load a model if `source` is a path, and check that it is of the required kind.

    With `only_if_imported`, the tokenizer options apply only to files in other tools' formats.
    """
    if only_if_imported:
        file_format = OWN_FORMAT if isinstance(source, Model) else _format_of(Path(source))
        if file_format is OWN_FORMAT or (file_format and file_format.prefix):
            lowercase = options.lowercase and file_format is not OWN_FORMAT
            options = replace(options, **TokenizerOptions(lowercase=lowercase).keywords())
    # Other options classes give the encoding of a corpus, which must not apply to the model.
    shared = fields(LoadOptions if isinstance(options, LoadOptions) else OpenOptions)
    keywords: dict[str, Any] = {
        field.name: getattr(options, field.name, field.default) for field in shared
    }
    keywords["threads"] = threads or getattr(options, "threads", None)
    model = source if isinstance(source, Model) else load(source, **keywords)
    model = checked_kind(kind, model, source)
    check_tokenizer(model, "The model", options)
    return model


def by_name(models: Models) -> dict[str, ModelOrPath]:
    """Name each model: a file by its name without the folder, and a loaded model by its kind."""
    named: dict[str, ModelOrPath] = {}
    if isinstance(models, Mapping):
        named |= models
    else:
        for model in [models] if isinstance(models, Model | str | os.PathLike) else models:
            label = model.kind if isinstance(model, Model) else as_typed(Path(model).name)
            stem = label.removesuffix(".nw")
            names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
            named[next(name for name in names if name not in named)] = model
    if not named:
        raise NextwordError("There is no model here. Give one or more.")
    return named


def checked_kind(kind: type[AnyModel], model: Model, source: object) -> AnyModel:
    if not isinstance(model, kind):
        raise NextwordError(f"{source} holds {model.noun}, but this needs {kind.noun}.")
    return model


def _format_of(path: Path) -> Format | None:
    if not path.is_file() and (named := identify_name(str(path))):
        return named
    if path == files.STANDARD_INPUT or (path.exists() and not path.is_file()):
        raise NextwordError(f"{path} is not a file. A model is one file, such as model.nw.")
    return identify_model(files.head_of(path), files.format_suffix(path))


def _why_unreadable(path: Path, file_format: Format | None) -> str:
    head, suffix = files.head_of(path), files.format_suffix(path)
    if not head:
        return "is empty, so it is not a model. Copy or train it again."
    if head.startswith(b"\x80"):
        return "is a pickle, which is never opened. From gensim, export with save_word2vec_format."
    if intended := file_format or next((each for each in FORMATS if suffix in each.suffixes), None):
        return intended.problem
    return (
        "is not a model (.nw, ARPA, KenLM, word2vec, fastText or GloVe). Models come first in a "
        "command, and text last; to make one from text, run: "
        f"nextword train ngram {path} -o model.nw"
    )


def check_tokenizer(model: Model, name: object, options: TokenizerOptions) -> None:
    actual = getattr(model, "tokenizer")  # noqa: B009 (Model does not declare it)
    differs = options.lowercase > actual.lowercase
    if isinstance(options.tokenizer, Path):
        given = chosen_tokenizer(options, actual.name)
        differs |= actual != replace(
            given, lowercase=actual.lowercase, unit=actual.unit, rules=actual.rules
        )
    else:
        differs |= options.tokenizer not in (None, actual.name)
    if differs or (actual.depends_on_rules and options.tokenizer_rules not in (None, actual.rules)):
        raise NextwordError(
            f"{name} has its own tokenizer ({actual}), which cannot be changed. "
            "Leave out --tokenizer and --lowercase, and any --normalize or --tokenizer-rules."
        )


def read_own_format(path: Path, file_format: Format, settings: LoadOptions) -> Model:
    model = _open(path, settings.threads)
    check_tokenizer(model, path, settings)
    model.use_device(settings.device)
    return model


def _open(path: Path, threads: int | None = None) -> Model:
    status = path.stat()
    stored, checksum = modelfile.read(path, threads)
    try:
        model = _build(stored)
    except _NewerKindError as error:
        raise NextwordError(
            f"{path} holds a kind of model, {error.args[0]!r}, that is newer than this nextword. "
            "Upgrade nextword to open it."
        ) from None
    except (MissingExtraError, MemoryError):
        raise
    except (ValueError, LookupError, TypeError, ArithmeticError) as error:
        raise modelfile.damaged(path, f"its parts do not fit together ({error})") from error
    model.origin = Origin(path.resolve(), checksum, status, _open)
    return model


class _NewerKindError(Exception):
    pass


def _build(stored: modelfile.StoredModel) -> Model:
    if stored.kind not in KINDS:
        raise _NewerKindError(stored.kind)
    if not isinstance(stored.settings["history"], dict):
        raise ValueError("its history is no record")
    model_class: type[Model] = import_name(KINDS[stored.kind].model)
    if stored.parts:
        return model_class.from_parts(stored, list(map(_build, stored.parts)))
    return model_class.from_stored(stored)
