"""The steps that every neural training shares: plan a run or resume one, and then train."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import asdict, fields
from typing import Any, Generic, cast

import torch

from nextword.core.errors import NextwordError
from nextword.core.options import flag
from nextword.core.parallel import thread_count
from nextword.core.ranks import current_rank
from nextword.neural.devices import choose_device, likely_speed, reseed, using_threads
from nextword.neural.runtime.inference import reporting_memory
from nextword.neural.runtime.weights import Weights
from nextword.neural.training.options import TrainerOptions
from nextword.neural.training.ranks import RankGroup
from nextword.neural.training.recipe import Recipe, Trained
from nextword.neural.training.threads import ThreadCount
from nextword.neural.training.trainer import Trainer
from nextword.storage.checkpoints import Checkpoints
from nextword.storage.files import PathLike
from nextword.storage.modelfile import StoredModel, array_checksum


class Session(Generic[Trained]):
    """One training run. It is created before any data is read, so bad options fail at once."""

    def __init__(
        self,
        model_class: type[Trained],
        options: TrainerOptions,
        checkpoint: PathLike | None,
        resume: bool,
        started: float,
    ) -> None:
        self.model_class, self._options, self._started = model_class, options, started
        self._checkpoints = Checkpoints(checkpoint, resume, current_rank().is_leader)
        self.device = choose_device(options.device)
        self._ranks = RankGroup(self.device)

    def given_shape(self, base: Trained | None) -> dict[str, Any]:
        """The parts of the shape that the options set. A model to fine-tune must have the same."""
        names = (field.name for field in fields(self.model_class.shape_class))
        given = {
            name: value
            for name in names
            if (value := getattr(self._options, name, None)) is not None
        }
        for name, value in given.items():
            if base and (fixed := getattr(base.shape, name)) != value:
                raise NextwordError(
                    f"{flag(name)} is {value}, but the model to fine-tune has {fixed}. "
                    f"Leave out {flag(name)}."
                )
        return given

    @reporting_memory("Lower --hidden or --batch.")
    def run(
        self, recipe: Recipe[Any, Any, Trained], given: dict[str, Any], base: Trained | None
    ) -> Trained:
        """`given` holds the chosen parts of the shape, and `base` is the model to fine-tune."""
        options, ranks = self._options, self._ranks
        speed = likely_speed(self.device, options.threads)
        work = recipe.workload(speed, time.monotonic() - self._started)

        def choose() -> tuple[Any, Any]:
            shape = base.shape if base else recipe.choose_shape(work, given)
            return shape, recipe.make_plan(work, shape)

        with ranks.reporting_lost_ranks():
            resumed = self._checkpoint_to_resume(recipe, base)
            if resumed is None:
                shape, plan = ranks.broadcast(choose)
            else:  # The first run's plan is kept, even if this machine would choose another.
                shape = self.model_class.shape_class.of_settings(resumed.settings["shape"])
                plan = recipe.plan_class(**resumed.settings["history"]["plan"])
        size = shape.weights(work.vocabulary)
        recipe.announce(f"{shape}, about {size:,} weights, on {self.device}.")
        history = {
            "options": options.record(),
            "plan": asdict(plan),
            "corpus": recipe.corpus_summary,
        }
        history |= {"continued_from": base.history} if base else {}

        def make_model(weights: Weights, results: dict[str, Any]) -> Trained:
            return recipe.model(shape, weights, history | results)

        with self._configured_pytorch() as threads, ranks.reporting_lost_ranks():
            task = recipe.task(shape, plan, self.device, ranks)
            trainer = Trainer(
                task, make_model, plan, options, self._checkpoints, self._started, ranks
            )
            model = cast(Trained, trainer.run(resumed, base is not None, threads))
            model.use_device(str(self.device))
            return recipe.finished(model, plan)

    def _checkpoint_to_resume(
        self, recipe: Recipe[Any, Any, Trained], base: Trained | None
    ) -> StoredModel | None:
        identity = self._options.record() | {
            "kind": self.model_class.kind,
            **recipe.identity(),
            "--init checksum": base and array_checksum(base.network.bias.numpy(force=True)),
        }
        if self._ranks.broadcast(lambda: identity) != identity:
            raise NextwordError(
                f"Rank {self._ranks.rank} has other text or options than rank 0. Give every rank "
                "the same command and the same files, and no standard input."
            )
        return self._ranks.broadcast(lambda: self._checkpoints.begin(identity))

    @contextlib.contextmanager
    def _configured_pytorch(self) -> Iterator[ThreadCount]:
        """Set PyTorch's threads and random state, and restore them afterwards."""
        device, options = self.device, self._options
        threads = options.threads or max(1, thread_count(None) // current_rank().local_total)
        gpus = [device.index] if device.type == "cuda" else []
        with torch.random.fork_rng(gpus), torch.enable_grad(), using_threads(threads):
            reseed(device, options.seed % (1 << 63))
            is_alone = device.type == "cpu" and current_rank().total == 1
            yield ThreadCount(threads, adapts=is_alone and not (options.threads or options.epochs))
