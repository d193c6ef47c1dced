"""The base class of models, which can be saved, described and pickled."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from nextword.core.arrays import read_only
from nextword.core.errors import NextwordError
from nextword.core.extras import import_name
from nextword.display.facts import facts_of
from nextword.display.html import fact_table
from nextword.storage import files, modelfile, outputs
from nextword.storage.modelfile import StoredModel
from nextword.storage.registry import writers_for


@dataclass(frozen=True)
class Origin:
    """The file that a model was loaded from, and its state at that time."""

    path: Path
    checksum: str
    status: os.stat_result
    open: Callable[[Path], "Model"]

    def is_unchanged(self) -> bool:
        return self.path.exists() and os.path.samestat(self.path.stat(), self.status)


class Model(ABC):
    kind: ClassVar[str] = ""  # Model files and the registry identify the class by this key.
    noun: ClassVar[str] = "this model"  # Error messages refer to the model with this phrase.
    takes_pairs: ClassVar[bool] = False  # If true, it scores text pairs, from one file or two.

    origin: Origin | None = None

    @abstractmethod
    def __str__(self) -> str:
        """A one-line description."""

    @abstractmethod
    def to_stored(self) -> StoredModel: ...

    @classmethod
    def from_stored(cls, stored: StoredModel) -> Self:
        """Build the model. Raise ValueError or KeyError if the stored data is inconsistent."""
        raise ValueError("it lacks the models that it should hold")

    @classmethod
    def from_parts(cls, stored: StoredModel, parts: list["Model"]) -> Self:
        """Like `from_stored`, for a model that contains other models, which are already built."""
        raise ValueError("it should hold no other models")

    @abstractmethod
    def info(self) -> dict[str, Any]:
        """What the model is and how it was made, as plain values."""

    def use_device(self, name: str | None) -> None:  # noqa: B027
        """Move a neural model to a device such as `cuda`. None selects the best available."""

    def quantize(self, bits: int = 8, *, threads: int | None = None) -> "Model":
        """A smaller copy, which keeps each value in this many bits."""
        raise NextwordError(f"--quantize is for n-gram and neural models, and not for {self.noun}.")

    def save(self, path: files.PathLike, *, threads: int | None = None) -> None:
        """Write the format that the suffix names. An existing file is replaced only on success."""
        outputs.check_output(path)
        self.check_suffix(path := Path(path))
        if writer := writers_for(self.kind).get(files.format_suffix(path)):
            import_name(writer)(self, path, threads)
        else:
            modelfile.write(path, self.to_stored(), threads)

    @classmethod
    def check_suffix(cls, path: Path) -> None:
        suffixes = (".nw", *writers_for(cls.kind))
        suffix = files.format_suffix(path)
        if suffix and suffix not in suffixes:
            whose = ", which is word2vec's" if suffix in (".bin", ".vec") else ""
            raise NextwordError(
                f"Cannot write {cls.noun} to {path}: the suffix picks the format, and it cannot "
                f"be {suffix}{whose}. Use {' or '.join(suffixes)}, with or without .gz."
            )

    def size_in_bytes(self) -> int:
        """The total size of the model's arrays, which are nearly all of a `.nw` file."""
        return sum(array.nbytes for array in self.to_stored().all_arrays().values())

    def _repr_html_(self) -> str:
        return fact_table(str(self), facts_of(self.info()))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle the path if possible, so that worker processes map one file and do not copy it.
        if self.origin and self.origin.is_unchanged():
            return _reopen, (self.origin,)
        return self._reduce_by_value()

    def _reduce_by_value(self) -> tuple[Any, ...]:
        """The result of `__reduce__` that pickles the model's content instead of its path."""
        return _rebuild, (type(self), self.to_stored())


def _reopen(origin: Origin) -> Model:
    model = origin.open(origin.path)
    if not model.origin or model.origin.checksum != origin.checksum:
        raise NextwordError(
            f"{origin.path} has changed since this model was pickled. Load the file again."
        )
    return model


def _rebuild(model_class: type[Model], stored: StoredModel) -> Model:
    arrays = {name: read_only(array) for name, array in stored.arrays.items()}
    return model_class.from_stored(StoredModel(stored.kind, stored.settings, arrays))
