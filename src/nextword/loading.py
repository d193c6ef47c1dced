"""The one place that maps a file to its model class."""

import contextlib
from pathlib import Path
from typing import Any, TypeVar

from nextword.core import files, modelfile
from nextword.core.errors import NextwordError
from nextword.core.extras import import_part
from nextword.core.formats import Format, identify
from nextword.core.model import Model, Origin
from nextword.text.options import LoadOptions, OpenOptions, TokenizerOptions

Kind = TypeVar("Kind", bound=Model)

# By name, so that opening one kind of model does not import what the others need.
_MODEL_CLASSES = {
    "ngram": ("ngram.model", "NgramModel"),
    "vectors": ("vectors.model", "WordVectors"),
    "window": ("neural.model", "NeuralModel"),
    "rnn": ("neural.model", "NeuralModel"),
}


def load(path: files.PathLike, **options: Any) -> Any:
    """Open a `.nw`, ARPA, word2vec or GloVe file, compressed or not, whatever its name.

    A `.nw` file knows its tokenizer. For other formats, give `tokenizer` (default: whitespace),
    `lowercase` and `encoding`. A neural model takes `device`.
    """
    path, settings = Path(path), LoadOptions.from_keywords(options)
    if path == files.STANDARD_INPUT or (path.exists() and not path.is_file()):
        raise NextwordError(f"{path} is not a file. A model is one file, such as model.nw.")
    with contextlib.closing(files.read_chunks(path)) as chunks:
        head = next(chunks, b"")
    file_format = identify(head, is_model=True)
    if (
        file_format is Format.WORD2VEC
        and files.format_suffix(path) == ".bin"
        and not head.isascii()
    ):
        file_format = identify(head) or Format.WORD2VEC_BINARY  # too small to tell by content
    match file_format:
        case Format.NEXTWORD:
            return _open_own_file(path, settings)
        case Format.ARPA:
            from nextword.ngram.arpa.reader import read_arpa

            return read_arpa(path, settings)
        case Format.WORD2VEC | Format.WORD2VEC_BINARY | Format.GLOVE:
            from nextword.vectors.reader import read_vectors

            return read_vectors(path, head, file_format, settings)
        case Format.FASTTEXT:
            raise NextwordError(
                f"{path} is a fastText binary. Use the .vec file that comes with it."
            )
        case Format.KENLM:
            raise NextwordError(
                f"{path} is a KenLM binary, which only KenLM can read. "
                "Use the ARPA file that it was built from, or train again with nextword."
            )
    if not head:
        raise NextwordError(f"{path} is empty, so it is not a model. Copy or train it again.")
    if files.format_suffix(path) == ".nw":
        raise modelfile.damaged(path, "it does not start as a nextword model does")
    if files.format_suffix(path) in (".vec", ".bin", ".glove"):
        raise NextwordError(
            f"{path}, line 1: expected the numbers of words and dimensions, or a word and its "
            "vector. Mend that line; a gensim model must first be saved with save_word2vec_format."
        )
    if files.format_suffix(path) == ".arpa":
        raise NextwordError(
            f"{path} lacks an ARPA header: a line with \\data\\, then 'ngram 1=COUNT'. "
            "Restore the header; if the file is UTF-16, save it as UTF-8."
        )
    raise NextwordError(
        f"{path} is not a model. The model comes first in a command; "
        f"to make one from text, run: nextword train ngram {path} -o model.nw"
    )


def load_as(kind: type[Kind], source: files.PathLike | Model, options: TokenizerOptions) -> Kind:
    """A model of the kind that is needed, from a path or as it is given."""
    keywords = {"tokenizer": options.tokenizer, "lowercase": options.lowercase}
    if isinstance(options, OpenOptions):
        keywords = options.keywords()
    model = source if isinstance(source, Model) else load(source, **keywords)
    if not isinstance(model, kind):
        raise NextwordError(f"{source} holds {model.noun}, but this needs {kind.noun}.")
    return model


def _open_own_file(path: Path, settings: LoadOptions) -> Model:
    status = path.stat()
    stored, checksum = modelfile.read(path)
    if stored.kind not in _MODEL_CLASSES:
        raise NextwordError(
            f"{path} holds a kind of model, {stored.kind!r}, that is newer than this nextword. "
            "Upgrade nextword to open it."
        )
    module, name = _MODEL_CLASSES[stored.kind]
    model_class = getattr(import_part(module), name)
    try:
        model: Model = model_class.from_stored(stored)
        text = stored.settings["text"]
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise modelfile.damaged(path, f"its parts do not fit together ({error})") from error
    if (
        settings.tokenizer not in (None, text["tokenizer"])
        or settings.lowercase > text["lowercase"]
    ):
        raise NextwordError(
            f"{path} stores its own tokenizer ({text['tokenizer']}), which cannot be changed. "
            "Leave out --tokenizer and --lowercase."
        )
    model.use_device(settings.device)
    model.origin = Origin(path.resolve(), checksum, status)
    return model
