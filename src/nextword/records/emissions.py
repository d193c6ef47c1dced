"""A CTC recogniser's output in .npy and .npz files, and its labels. Nothing is unpickled."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nextword.core.arrays import Array, offsets_of
from nextword.core.errors import NextwordError
from nextword.records.decoding import read_text
from nextword.storage import files

_FRAME_KEYS = "log_probs", "logits", "emissions", "probs"
_OTHER_KEYS = "lengths", "texts", "labels", "ids"
_NUMBERED_LABEL = re.compile(r"(\S+| )[ \t]+(-\d[-\d.e]*|\d{1,9}(?:\.0+)?)[ \t]*")
_FEW_FRAMES = 16


@dataclass(frozen=True)
class Recordings:
    """Each recording's frames are [frames, labels]."""

    ids: list[str]
    frames: list[Array]
    names: list[str]
    """Error messages refer to the recordings by these."""
    texts: list[str] | None
    labels: list[str] | None


def read_recordings(given: Path) -> Recordings:
    """Read a file, or a folder's .npy and .npz files in the order of their names."""
    paths = files.files_under(given)
    if given.is_dir() and not (
        paths := [path for path in paths if path.suffix in (".npy", ".npz")]
    ):
        raise NextwordError(f"There are no .npy or .npz files in {given}.")
    parts = [
        _read_file(path, path.relative_to(given) if given.is_dir() else None) for path in paths
    ]
    if len({tuple(part.labels) for part in parts if part.labels}) > 1:
        raise NextwordError(f"The files in {given} have different labels. Decode them separately.")
    has_texts = all(part.texts is not None for part in parts)
    return Recordings(
        ids=[each for part in parts for each in part.ids],
        frames=[each for part in parts for each in part.frames],
        names=[each for part in parts for each in part.names],
        texts=[each for part in parts for each in part.texts or ()] if has_texts else None,
        labels=next((part.labels for part in parts if part.labels), None),
    )


def _read_file(path: Path, name_in_folder: Path | None) -> Recordings:
    arrays = _arrays_in(path)
    keys = [key for key in _FRAME_KEYS if key in arrays][:1] or [
        key for key in arrays if key not in _OTHER_KEYS
    ]
    if len(keys) == 1:
        frames = _split(path, arrays[keys[0]], arrays.get("lengths"))
        stem = (name_in_folder or Path(path.name)).with_suffix("").as_posix()
        prefix = f"{stem}-" if name_in_folder else ""
        ids = [stem] if len(frames) == 1 else [f"{prefix}{at + 1}" for at in range(len(frames))]
    else:
        frames, ids = [arrays[key] for key in keys], keys
    if not frames:
        raise NextwordError(f"{path} has no frames. Save them in an array named log_probs.")
    ids, texts = _strings(arrays, "ids") or ids, _strings(arrays, "texts")
    if len(ids) != len(frames) or len(texts or ids) != len(frames):
        raise NextwordError(
            f"{path} has {len(frames):,} recordings, but another number of ids or texts."
        )
    names = [f"{path}, recording {each}," if len(ids) > 1 else str(path) for each in ids]
    return Recordings(ids, frames, names, texts, _strings(arrays, "labels"))


def _arrays_in(path: Path) -> dict[str, Array]:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {
                _FRAME_KEYS[0]: np.array(loaded)
            }  # A map would hold each file of a folder open.
        with loaded:
            return {key: np.asarray(loaded[key]) for key in loaded}
    except Exception as error:  # NumPy, zipfile and zlib each have their own classes.
        if isinstance(error, OSError) and error.strerror:
            raise files.unreadable(path, error) from error
        is_pickled = "pickle" in str(error) or "Python objects" in str(error)
        reason = (
            "it is no NumPy file, or holds Python objects, which are never unpickled"
            if is_pickled
            else error
        )
        raise NextwordError(
            f"Cannot read {path}: {reason}. Save plain arrays, with numpy.save or numpy.savez. "
            "Recordings of different lengths can be joined, with an array named lengths."
        ) from error


def _split(path: Path, array: Array, lengths: Array | None) -> list[Array]:
    """The recordings of an array that holds one, or several end to end, or a padded batch."""
    if array.ndim not in (2, 3):
        raise NextwordError(
            f"{path} has the shape {array.shape}, not [frames, labels] "
            "or [recordings, frames, labels]."
        )
    if lengths is None:
        if array.ndim == 3 and is_time_major(array.shape):
            raise NextwordError(
                f"{path} has the shape {array.shape}, so it looks transposed. It must be "
                "[recordings, frames, labels]. If it is, save it with an array named lengths."
            )
        return [array] if array.ndim == 2 else list(array)
    lengths = lengths.reshape(-1)
    if lengths.dtype.kind in "iu" and lengths.min(initial=0) >= 0:
        if array.ndim == 2 and sum(lengths.tolist()) == len(array):
            return np.split(array, offsets_of(lengths)[1:-1])
        if (
            array.ndim == 3
            and len(lengths) == len(array)
            and lengths.max(initial=0) <= array.shape[1]
        ):
            return [frames[:length] for frames, length in zip(array, lengths, strict=True)]
    raise NextwordError(
        f"The lengths in {path} do not fit its frames, of the shape {array.shape}. They must be "
        "whole numbers that count each recording's frames; in a batch, recordings come first."
    )


def is_time_major(shape: tuple[int, ...]) -> bool:
    """Whether a batch seems to be [frames, recordings, labels], as PyTorch's CTC loss takes it."""
    return shape[1] <= _FEW_FRAMES and shape[0] > 4 * shape[1]


def _strings(arrays: Mapping[str, Array], key: str) -> list[str] | None:
    if key not in arrays:
        return None
    values = arrays[key].reshape(-1).tolist()
    return [
        each.decode(errors="replace") if isinstance(each, bytes) else str(each) for each in values
    ]


def read_labels(path: Path) -> Any:
    """Read a JSON list or vocabulary, or a label on each line, with or without its number."""
    text = "".join(read_text(path, "utf-8"))
    if re.match(r'\s*[\[{]\s*"', text):
        try:
            labels = json.loads(text)
        except ValueError as error:
            raise NextwordError(f"{path} is not valid JSON: {error}. Fix that line.") from None
        if not isinstance(labels, dict):
            return labels
        if any(isinstance(each, dict) for each in labels.values()):
            raise NextwordError(
                f"{path} has a vocabulary for each language. Save one of them alone."
            )
        added = path.with_name("added_tokens.json")  # A fine-tuned wav2vec2 has columns for these.
        extra = read_labels(added) if path.name == "vocab.json" and added.exists() else {}
        return labels["labels"] if isinstance(labels.get("labels"), list) else labels | extra
    lines = text.rstrip("\n").split("\n")
    if not lines[-1].strip() and any(line.startswith(("|", "▁", "<space>")) for line in lines):
        lines.pop()
    numbered = [each for each in map(_NUMBERED_LABEL.fullmatch, lines) if each]
    if len(numbered) < len(lines):
        return [line.strip(" \t") or line[:1] for line in lines]
    if any("-" in each[2] for each in numbered):  # SentencePiece lists a score for each piece.
        return [each[1] for each in numbered]
    return {each[1]: int(float(each[2])) for each in numbered}
