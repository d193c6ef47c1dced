"""What every neural training does around its task: it settles a plan, or resumes one, and runs."""

import contextlib
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any, TypeVar

import torch

from nextword.core.checkpoints import Checkpoints
from nextword.core.errors import NextwordError
from nextword.core.model import Model
from nextword.core.modelfile import StoredModel
from nextword.core.parallel import thread_count
from nextword.core.ranks import own_rank
from nextword.neural.devices import choose_device, likely_speed, reseed, using_threads
from nextword.neural.options import TrainerOptions
from nextword.neural.planning import Plan, Workload
from nextword.neural.task import Task
from nextword.neural.team import Team
from nextword.neural.trainer import Trainer

Shape = TypeVar("Shape")
OwnPlan = TypeVar("OwnPlan", bound=Plan)


class Session:
    def __init__(self, options: TrainerOptions, checkpoints: Checkpoints, started: float) -> None:
        self._options, self._checkpoints, self._started = options, checkpoints, started
        self._resumed: StoredModel | None = None
        self.device = choose_device(options.device)
        self.team = Team(self.device)

    def workload(
        self, tokens: int, valid_tokens: int, vocabulary: int, is_characters: bool
    ) -> Workload:
        speed = likely_speed(self.device, self._options.threads)
        seconds = time.monotonic() - self._started
        return Workload(tokens, valid_tokens, vocabulary, is_characters, speed, seconds)

    def settle(
        self,
        identity: dict[str, Any],
        kinds: tuple[type[Shape], type[OwnPlan]],
        choose: Callable[[], tuple[Shape, OwnPlan]],
    ) -> tuple[Shape, OwnPlan]:
        """As first planned, if there is a checkpoint, though this machine may be another."""
        team, identity = self.team, self._options.record() | identity
        with team.holding_together():
            if team.leaders(lambda: identity) != identity:
                raise NextwordError(
                    f"Rank {team.rank} has other text or options than rank 0. Give every rank the "
                    "same command and the same files, and no standard input."
                )
            self._resumed = resumed = team.leaders(lambda: self._checkpoints.begin(identity))
            if resumed is None:
                return team.leaders(choose)
        settings = resumed.settings
        return kinds[0](**settings["shape"]), kinds[1](**settings["history"]["plan"])

    def history(
        self, plan: Plan, corpus: dict[str, Any], base: dict[str, Any] | None
    ) -> dict[str, Any]:
        history = {"options": self._options.record(), "plan": asdict(plan), "corpus": corpus}
        return history | ({} if base is None else {"continued_from": base})

    def run(self, make_task: Callable[[], Task], plan: Plan, is_pretrained: bool) -> Model:
        with self._pytorch_set(), self.team.holding_together():
            trainer = Trainer(
                make_task(), plan, self._options, self._checkpoints, self._started, self.team
            )
            model = trainer.run(self._resumed, is_pretrained)
        model.use_device(self._options.device)
        return model

    @contextlib.contextmanager
    def _pytorch_set(self) -> Iterator[None]:
        """Sets PyTorch's threads and random state, and gives the caller's back afterwards."""
        device, options = self.device, self._options
        threads = options.threads or max(1, thread_count(None) // own_rank().local_total)
        gpus = [device.index] if device.type == "cuda" else []
        with torch.random.fork_rng(gpus), torch.enable_grad(), using_threads(threads):
            reseed(device, options.seed % (1 << 63))
            try:
                yield
            except RuntimeError as error:
                if not re.search("out of memory|allocate memory", str(error)):
                    raise
                raise NextwordError(
                    f"There is not enough memory on {device}. Lower --hidden or --batch."
                ) from error
