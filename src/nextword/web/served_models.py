"""The models being served, each with threads of its own."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeVar, cast

from fastapi import Depends, HTTPException, Request

from nextword.core.errors import excerpt
from nextword.core.progress import warnings_only
from nextword.lm.model import LanguageModel
from nextword.loading.load import Models, by_name, load_as
from nextword.loading.options import OpenOptions
from nextword.storage.model import Model

Item = TypeVar("Item")
Ability = Literal["language", "vectors", "translation", "classification"]

_ABILITIES: dict[str, Ability] = {
    "vectors": "vectors",
    "seq2seq": "translation",
    "classifier": "classification",
    "tree": "classification",
}
_NOUNS = {
    "language": "language model",
    "vectors": "word vectors",
    "translation": "translator",
    "classification": "classifier",
}
_SLICE_SECONDS = 0.01


@dataclass
class Served:
    """A served model. Long jobs share a second thread in time slices, so suggestions never wait."""

    name: str
    model: Any
    _quick: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1))
    _slow: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1))
    _queue: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def ability(self) -> Ability | None:
        is_language_model = isinstance(self.model, LanguageModel)
        return "language" if is_language_model else _ABILITIES.get(self.model.kind)

    async def answer(self, function: Callable[[], Item]) -> Item:
        return await asyncio.wrap_future(self._quick.submit(copy_context().run, function))

    async def batches(self, items: Iterator[Item], request: Request) -> AsyncIterator[list[Item]]:
        """Yield one batch per time slice, until the client leaves or the server stops."""
        while True:
            async with self._queue:
                if await request.is_disconnected() or request.app.state.is_stopping():
                    raise HTTPException(503, "The server is stopping, or the client has left.")
                turn = self._slow.submit(copy_context().run, _next_batch, items)
                batch = await asyncio.wrap_future(turn)
            if not batch:
                return
            yield batch

    async def all_of(self, items: Iterator[Item], request: Request) -> list[Item]:
        return [item async for batch in self.batches(items, request) for item in batch]

    def warm_up(self) -> None:
        """Compile kernels and build tables now, so that no request waits for them."""
        if self.ability == "language":
            self.model.predict("a", complete=not self.model.tokenizer.splits_words)
            self.model.generate("a 好", max_tokens=1)
            self.model.predict("a")
        elif self.ability == "classification":
            self.model.classify(["a b c"])
        elif self.ability == "vectors" and len(self.model):
            self.model.nearest(self.model.vectors[:1], 1, None)

    def close(self) -> None:
        for pool in (self._quick, self._slow):
            pool.shutdown(wait=False, cancel_futures=True)


def _next_batch(items: Iterator[Item]) -> list[Item]:
    deadline, batch = time.monotonic() + _SLICE_SECONDS, []
    for item in items:
        batch.append(item)
        if time.monotonic() > deadline:
            break
    return batch


class ServedModels(ExitStack):
    def __init__(self, models: Mapping[str, Model]) -> None:
        super().__init__()
        self.served = [Served(*each) for each in models.items()]
        for each in self.served:
            self.callback(each.close)
            with warnings_only():
                each.warm_up()

    @classmethod
    def of(cls, models: Models, options: OpenOptions) -> "ServedModels":
        named = by_name(models).items()
        return cls(
            {name: load_as(Model, each, options, only_if_imported=True) for name, each in named}
        )

    def find(self, name: str | None, ability: Ability) -> Served:
        """Return the named model or, with no name, the first with this ability."""
        matching = [each for each in self.served if each.ability == ability]
        for each in matching:
            if name in (None, each.name):
                return each
        named = "" if name is None else f" named {excerpt(name)}"
        choices = f"Choose from: {', '.join(each.name for each in matching)}."
        advice = choices if matching else "Start the server with one."
        raise HTTPException(404, f"This server has no {_NOUNS[ability]}{named}. {advice}")


async def _all_models(request: Request) -> ServedModels:
    return cast(ServedModels, request.app.state.served_models)


AllModels = Annotated[ServedModels, Depends(_all_models)]
