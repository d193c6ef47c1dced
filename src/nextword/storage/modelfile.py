"""The `.nw` file: a safetensors file of arrays with one JSON metadata entry.

The safetensors package can neither memory-map NumPy arrays nor write them in pieces, so the
layout is written out here: the header's length in eight bytes, the JSON header, then the arrays.
"""

import json
import math
import mmap
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from nextword.core import memory
from nextword.core.arrays import Array, Bytes
from nextword.core.errors import FileAccessError, NextwordError
from nextword.core.parallel import ordered_map, slices
from nextword.storage import files, outputs
from nextword.storage.growing import release_pages

FORMAT_VERSION = 3
_PIECE_BYTES = 1 << 24  # The format fixes this. Each piece is hashed separately, in parallel.
_MAX_CACHED_BYTES = 1 << 30  # A larger file is written faster without the page cache.
_ALIGNMENT = 64
_DTYPES = {"U8": "|u1", "I8": "|i1", "I32": "<i4", "I64": "<i8", "F32": "<f4", "F64": "<f8"}
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}


@dataclass(frozen=True)
class StoredModel:
    """The content of a model file. The settings must be serialisable as JSON."""

    kind: str
    settings: dict[str, Any]
    arrays: dict[str, Array]
    parts: list["StoredModel"] = field(default_factory=list)  # These are the nested models.

    def all_arrays(self) -> dict[str, Array]:
        """The arrays of the model and its parts. Those of part 0 are named `0/...`, and so on."""
        return self.arrays | {
            f"{index}/{name}": array
            for index, part in enumerate(self.parts)
            for name, array in part.all_arrays().items()
        }

    def description(self) -> dict[str, Any]:
        parts = {"parts": [part.description() for part in self.parts]} if self.parts else {}
        return {"kind": self.kind, "settings": self.settings, **parts}

    @classmethod
    def of(cls, description: dict[str, Any], all_arrays: dict[str, Array]) -> "StoredModel":
        groups: defaultdict[str, dict[str, Array]] = defaultdict(dict)
        for name, array in all_arrays.items():
            index, _, rest = name.partition("/")
            groups[index if rest else ""][rest or name] = array
        parts = enumerate(description.get("parts", []))
        children = [cls.of(part, groups[str(index)]) for index, part in parts]
        return cls(description["kind"], description["settings"], groups[""], children)


def write(path: Path, model: StoredModel, threads: int | None = None) -> None:
    # The widest types go first. That aligns every array without gaps, which safetensors forbids.
    arrays = dict(sorted(model.all_arrays().items(), key=lambda item: (-item[1].itemsize, item[0])))
    tensors, position = {}, 0
    for name, array in arrays.items():
        tensors[name] = {
            "dtype": _DTYPE_NAMES[array.dtype.str],
            "shape": array.shape,
            "data_offsets": [position, position + array.nbytes],
        }
        position += array.nbytes
    metadata = {
        "format_version": FORMAT_VERSION,
        **model.description(),
        "checksums": {name: array_checksum(array, threads) for name, array in arrays.items()},
    }
    metadata["header_checksum"] = _header_checksum(metadata, tensors)
    entries = {"__metadata__": {"nextword": json.dumps(metadata, allow_nan=False)}, **tensors}
    header = json.dumps(entries, separators=(",", ":")).encode()
    header += b" " * (-(8 + len(header)) % _ALIGNMENT)
    body = (piece.data for array in arrays.values() for piece in _pieces(array))
    pieces: Iterator[bytes | memoryview] = chain([len(header).to_bytes(8, "little") + header], body)
    try:
        outputs.write(path, pieces, keep_cached=position <= _MAX_CACHED_BYTES)
    except FileAccessError as error:
        if files.MAPPING_LOCKS and isinstance(error.__cause__, PermissionError) and path.exists():
            raise FileAccessError(
                f"Cannot replace {path}: this program or another may have it open. "
                "Close that model first, or choose another name."
            ) from error
        raise


def read(
    path: Path, threads: int | None = None, *, may_map: bool = True
) -> tuple[StoredModel, str]:
    """Read and verify a model. Return it, with read-only arrays, and a checksum of its content."""
    content = files.content_of(path, may_map)
    try:
        header_end = 8 + int.from_bytes(content[:8], "little")
        _require(header_end <= len(content), "it is cut short")
        tensors = json.loads(bytes(content[8:header_end]))
        metadata = json.loads(tensors.pop("__metadata__")["nextword"])
        if metadata["format_version"] > FORMAT_VERSION:
            raise NextwordError(
                f"{path} has format version {metadata['format_version']}, and this nextword "
                f"reads up to version {FORMAT_VERSION}. Upgrade nextword to open it."
            )
        checksum = metadata.pop("header_checksum")
        _require(checksum == _header_checksum(metadata, tensors), "its header fails its checksum")
        arrays = _arrays(tensors, content[header_end:])
        for name, array in arrays.items():
            is_intact = array_checksum(array, threads) == metadata["checksums"][name]
            _require(is_intact, f"the array {name!r} fails its checksum")
        is_large = len(content) > files.SMALL_BYTES and len(content) > memory.usable()
        if is_large and isinstance(content.obj, mmap.mmap) and hasattr(mmap, "MADV_RANDOM"):
            content.obj.madvise(mmap.MADV_RANDOM)  # Read-ahead would only evict other pages.
        return StoredModel.of(metadata, arrays), checksum
    except NextwordError:
        raise
    except _DamageError as error:
        raise damaged(path, str(error)) from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise damaged(path, "its header cannot be read") from error


def damaged(path: Path, reason: str) -> NextwordError:
    return NextwordError(f"{path} is damaged: {reason}. Copy it again, or train it again.")


class _DamageError(Exception):
    pass


def _require(condition: bool, reason: str) -> None:
    if not condition:
        raise _DamageError(reason)


def _arrays(tensors: dict[str, Any], body: memoryview) -> dict[str, Array]:
    size = max(tensor["data_offsets"][1] for tensor in tensors.values())
    _require(len(body) >= size, f"it is cut short by {size - len(body):,} bytes")
    _require(len(body) == size, f"it has {len(body) - size:,} bytes too many")
    return {
        name: np.frombuffer(
            body, _DTYPES[tensor["dtype"]], math.prod(tensor["shape"]), tensor["data_offsets"][0]
        ).reshape(tensor["shape"])
        for name, tensor in tensors.items()
    }


def _pieces(array: Array) -> Iterator[Bytes]:
    content = array.reshape(-1).view(np.uint8)
    for piece in slices(len(content), _PIECE_BYTES):
        yield content[piece]
        release_pages(array)


def array_checksum(array: Array, threads: int | None = None) -> str:
    digests = ordered_map(lambda piece: xxhash.xxh3_64_digest(piece.data), _pieces(array), threads)
    return xxhash.xxh3_64_hexdigest(b"".join(digests))


def _header_checksum(metadata: dict[str, Any], tensors: dict[str, Any]) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps([metadata, tensors], sort_keys=True).encode())
