"""The one place that maps a file to its model class."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from nextword.core import files, modelfile
from nextword.core.display import as_typed
from nextword.core.errors import NextwordError
from nextword.core.extras import MissingExtraError, import_part
from nextword.core.formats import VECTOR_SUFFIXES, Format, identify_model
from nextword.core.model import Model, Origin
from nextword.text.options import LoadOptions, OpenOptions, TokenizerOptions

if TYPE_CHECKING:
    from nextword.lm.model import LanguageModel

ModelOrPath = Model | files.PathLike
Models = ModelOrPath | Iterable[ModelOrPath] | Mapping[str, ModelOrPath]
"""One, or several, perhaps by the names to show."""
Kind = TypeVar("Kind", bound=Model)

# By name, so that opening one kind of model does not import what the others need.
_MODEL_CLASSES = {
    "ngram": ("ngram.model", "NgramModel"),
    "vectors": ("vectors.model", "WordVectors"),
    "window": ("neural.model", "NeuralModel"),
    "rnn": ("neural.model", "NeuralModel"),
    "classifier": ("lm.classifier", "Classifier"),
    "mixture": ("lm.mixture", "Mixture"),
    "seq2seq": ("neural.seq2seq.model", "Translator"),
}


def load(path: files.PathLike, **options: Any) -> Any:
    """Open a `.nw`, ARPA, word2vec or GloVe file, compressed or not, whatever its name.

    A `.nw` file knows its tokenizer. For other formats, give `tokenizer` (default: whitespace),
    `lowercase` and `encoding`. A neural model takes `device`, and any takes `threads`.
    """
    path, settings = Path(path), LoadOptions.from_keywords(options)
    head = _head(path)
    file_format = identify_model(head, files.format_suffix(path))
    match file_format:
        case Format.NEXTWORD:
            return _open_own_file(path, settings)
        case Format.ARPA:
            from nextword.ngram.arpa.reader import read_arpa

            return read_arpa(path, settings)
        case Format.WORD2VEC | Format.WORD2VEC_BINARY | Format.GLOVE:
            from nextword.vectors.reader import read_vectors

            return read_vectors(path, head, file_format, settings)
    raise NextwordError(f"{path} {_why_unreadable(path, head, file_format)}")


def load_as(
    kind: type[Kind],
    source: ModelOrPath,
    options: TokenizerOptions,
    *,
    only_if_imported: bool = False,
    threads: int | None = None,
) -> Kind:
    """A model of the kind that is needed, from a path or as it is given.

    Where one command opens several models, the tokenizer options are `only_if_imported`.
    """
    if only_if_imported and (isinstance(source, Model) or _is_own(Path(source))):
        options = replace(options, tokenizer=None, lowercase=False)
    # A corpus's encoding is not that of a model.
    shared = fields(LoadOptions if isinstance(options, LoadOptions) else OpenOptions)
    keywords = {field.name: getattr(options, field.name, field.default) for field in shared}
    keywords["threads"] = threads or getattr(options, "threads", None)
    model = source if isinstance(source, Model) else load(source, **keywords)
    model = checked_kind(kind, model, source)
    check_tokenizer(model, "The model", options)
    return model


def by_name(models: Models) -> dict[str, ModelOrPath]:
    """A file goes by its name alone, so that no path is shown, and a model by its kind."""
    named: dict[str, ModelOrPath] = {}
    if isinstance(models, Mapping):
        named |= models
    else:
        for model in [models] if isinstance(models, Model | str | os.PathLike) else models:
            own = model.kind if isinstance(model, Model) else as_typed(Path(model).name)
            stem = own.removesuffix(".nw")
            names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
            named[next(name for name in names if name not in named)] = model
    if not named:
        raise NextwordError("There is no model here. Give one or more.")
    return named


def language_model(source: ModelOrPath, threads: int | None = None) -> "LanguageModel":
    from nextword.lm.model import LanguageModel

    return load_as(LanguageModel, source, OpenOptions(), threads=threads)


def checked_kind(kind: type[Kind], model: Model, source: object) -> Kind:
    if not isinstance(model, kind):
        raise NextwordError(f"{source} holds {model.noun}, but this needs {kind.noun}.")
    return model


def _is_own(path: Path) -> bool:
    return identify_model(_head(path), files.format_suffix(path)) is Format.NEXTWORD


def _head(path: Path) -> bytes:
    if path == files.STANDARD_INPUT or (path.exists() and not path.is_file()):
        raise NextwordError(f"{path} is not a file. A model is one file, such as model.nw.")
    with contextlib.closing(files.read_chunks(path)) as chunks:
        return next(chunks, b"")


def _why_unreadable(path: Path, head: bytes, file_format: Format | None) -> str:
    suffix = files.format_suffix(path)
    if not head:
        return "is empty, so it is not a model. Copy or train it again."
    if file_format is Format.KENLM:
        return (
            "is a KenLM binary, which only KenLM can read. "
            "Use the ARPA file that it was built from, or train again with nextword."
        )
    if file_format is Format.FASTTEXT:
        return "is a fastText binary. Use the .vec file that comes with it."
    if head.startswith(b"\x80"):
        return "is a pickle, which is never opened. From gensim, export with save_word2vec_format."
    if suffix == ".nw":
        return "is damaged: it does not start as a nextword model does. Copy or train it again."
    if suffix == ".arpa":
        return (
            "lacks an ARPA header: \\data\\, lines such as 'ngram 1=COUNT', then \\1-grams:. "
            "Restore the header; if the file is UTF-16, save it as UTF-8."
        )
    if suffix in VECTOR_SUFFIXES:
        return (
            "should have, on line 1, the numbers of words and dimensions, or a word and its "
            "vector. Mend that line; if the file is UTF-16, save it as UTF-8."
        )
    return (
        "is not a model (.nw, ARPA, word2vec or GloVe). Models come first in a command, "
        f"and text last; to make one from text, run: nextword train ngram {path} -o model.nw"
    )


def check_tokenizer(model: Model, name: object, options: TokenizerOptions) -> None:
    own = getattr(model, "tokenizer")  # noqa: B009 (it is of a layer above Model's)
    if options.tokenizer not in (None, own.name) or options.lowercase > own.lowercase:
        raise NextwordError(
            f"{name} has its own tokenizer ({own}), which cannot be changed. "
            "Leave out --tokenizer and --lowercase."
        )


def _open_own_file(path: Path, settings: LoadOptions) -> Model:
    status = path.stat()
    stored, checksum = modelfile.read(path, settings.threads)
    try:
        model = _built(stored)
    except _NewerKindError as error:
        raise NextwordError(
            f"{path} holds a kind of model, {error.args[0]!r}, that is newer than this nextword. "
            "Upgrade nextword to open it."
        ) from None
    except MissingExtraError:
        raise
    except (ValueError, LookupError, TypeError, ArithmeticError) as error:
        raise modelfile.damaged(path, f"its parts do not fit together ({error})") from error
    check_tokenizer(model, path, settings)
    model.use_device(settings.device)
    model.origin = Origin(path.resolve(), checksum, status, _built)
    return model


class _NewerKindError(Exception):
    pass


def _built(stored: modelfile.StoredModel) -> Model:
    if stored.kind not in _MODEL_CLASSES:
        raise _NewerKindError(stored.kind)
    if not isinstance(stored.settings["history"], dict):
        raise ValueError("its history is no record")
    module, name = _MODEL_CLASSES[stored.kind]
    model_class: type[Model] = getattr(import_part(module), name)
    if stored.parts:
        return model_class.from_parts(stored, list(map(_built, stored.parts)))
    return model_class.from_stored(stored)
