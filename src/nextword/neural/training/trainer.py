"""The training loop of every neural model: schedule, validation, best weights and checkpoints."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nextword.core.errors import NextwordError
from nextword.core.progress import log, progress_bar
from nextword.neural.devices import reseed
from nextword.neural.runtime.weights import Weights
from nextword.neural.training.budget import TrainingBudget, rate_factor
from nextword.neural.training.optimizer import Optimizer
from nextword.neural.training.options import TrainerOptions
from nextword.neural.training.planning import Plan
from nextword.neural.training.progress import IntervalStats, Progress
from nextword.neural.training.ranks import RankGroup
from nextword.neural.training.task import Task, Validation
from nextword.neural.training.threads import ThreadCount
from nextword.storage.checkpoints import Checkpoints
from nextword.storage.model import Model
from nextword.storage.modelfile import StoredModel

_MOST_SKIPS_IN_A_ROW = 20
_SAVED_BYTES_PER_SECOND = 1e8


class DivergedError(NextwordError):
    """Training diverged. `model` has the best weights from before that."""

    model: Model


class Trainer:
    def __init__(
        self,
        task: Task,
        make_model: Callable[[Weights, dict[str, Any]], Model],
        plan: Plan,
        options: TrainerOptions,
        checkpoints: Checkpoints,
        started: float,
        ranks: RankGroup,
    ) -> None:
        self._task, self._make_model, self._plan, self._ranks = task, make_model, plan, ranks
        self._loss = ranks.data_parallel(task.loss, task.network)
        self._seed, self._checkpoints = options.seed, checkpoints
        self._optimizer = Optimizer(
            task.network, options.optimizer, plan.weight_decay, options.clip, ranks
        )
        steps = plan.most_epochs * task.steps_per_epoch
        self._budget = TrainingBudget(steps, plan.seconds, started)
        self._progress, self._interval = Progress(), IntervalStats()
        self._best = self._weights()
        self._saving_seconds = sum(w.nbytes for w in self._best.values()) / _SAVED_BYTES_PER_SECOND
        self._quickest_step = math.inf
        self._device = next(task.network.parameters()).device

    def run(self, resumed: StoredModel | None, is_pretrained: bool, threads: ThreadCount) -> Model:
        """Train, validating at even intervals of the budget, and return the best model."""
        budget, validations = self._budget, self._plan.validations
        if resumed:
            self._restore(resumed)
            resumed.arrays.clear()  # They have been copied, so free their memory.
        else:
            budget.begin()
            if is_pretrained:  # Validate first, so that fine-tuning never makes the model worse.
                self._validate()
        with self._checkpoints.running(), progress_bar(1) as show:
            while budget.done < 1:
                threads.adapt()
                self._step()
                is_due = self._synchronise()
                show(budget.done, self._status())
                if (due := math.floor(budget.done * validations)) > self._progress.validations:
                    self._progress.validations = due
                    self._validate()
                if is_due:
                    self._checkpoints.save_now(self._snapshot)
        progress = self._progress
        if progress.best_loss is None or progress.skips_in_a_row == progress.step:
            raise self._diverged()
        if progress.best_step == 0:
            log.warning("Fine-tuning did not help on the validation text, so nothing changed.")
        return self._model()

    def _synchronise(self) -> bool:
        """Adopt the progress of the rank that is furthest on. Return whether to checkpoint."""
        budget, checkpoints = self._budget, self._checkpoints
        budget.done, is_due, is_interrupted = self._ranks.largest(
            budget.done, checkpoints.is_due(), checkpoints.interrupted
        )
        checkpoints.interrupted |= bool(is_interrupted)
        return bool(is_interrupted or (is_due and budget.done < 1))

    def _step(self) -> None:
        progress, interval, started = self._progress, self._interval, time.monotonic()
        random = np.random.default_rng([self._seed, progress.step])
        reseed(self._device, int(random.integers(1 << 62)) + self._ranks.rank)
        loss, tokens = self._loss(progress.step, random)
        self._keep_fallback(loss.detach())
        value, norm = self._optimizer.step(loss, self._plan.rate * rate_factor(self._budget.done))
        progress.step += 1
        if math.isnan(norm):
            if not interval.skipped:
                log.warning(f"Skipping step {progress.step:,}: its loss or gradient is not finite.")
            interval.skipped += 1
            progress.skips_in_a_row += 1
            for state in self._task.carried:
                state.zero_()
            if progress.skips_in_a_row >= _MOST_SKIPS_IN_A_ROW:
                raise self._diverged()
        else:
            progress.skips_in_a_row = 0
            interval.add(tokens, value, norm, self._optimizer.clips(norm))
        seconds = time.monotonic() - started
        interval.seconds += seconds
        self._quickest_step = min(self._quickest_step, seconds)
        self._budget.closing_seconds = self._likely_validation_seconds() + self._saving_seconds
        finishing = 2 * self._plan.closing_cost * self._quickest_step
        self._budget.closing_seconds += min(finishing, 0.2 * (self._budget.seconds or 0))
        self._budget.update(progress.step)

    def _keep_fallback(self, loss: Tensor) -> None:
        """Until the first validation, sometimes copy the weights, in case training diverges."""
        progress = self._progress
        lowest = math.inf if progress.lowest_batch_loss is None else progress.lowest_batch_loss
        if not progress.log and progress.step.bit_count() == 1 and loss < lowest:
            progress.lowest_batch_loss, progress.best_step = float(loss), progress.step
            self._best = self._weights()

    def _likely_validation_seconds(self) -> float:
        if self._progress.validation_seconds is not None:
            return 1.2 * self._progress.validation_seconds
        guess = 2 * self._task.validation_cost * self._quickest_step
        return min(guess, 0.1 * (self._budget.seconds or 0))

    def _validate(self) -> None:
        progress, interval = self._progress, self._interval
        started = time.monotonic()
        with torch.no_grad():
            result = self._task.validate()
        best_loss = math.inf if progress.best_loss is None else progress.best_loss
        if result.beats(Validation(best_loss, progress.best_accuracy)):
            progress.best_loss, progress.best_accuracy = result.loss, result.accuracy
            progress.best_step, self._best = progress.step, self._weights()
        progress.validation_seconds = time.monotonic() - started
        if interval.steps:
            log.info(f"{self._status()}, {self._time_left()} left; {self._task.describe(result)}")
        epoch = round(progress.step / self._task.steps_per_epoch, 3)
        entry = {"step": progress.step, "epoch": epoch, **interval.summary()}
        entry["valid_loss"] = result.loss if math.isfinite(result.loss) else None
        if result.accuracy is not None:
            entry["valid_accuracy"] = result.accuracy
        if result.train_loss is not None and math.isfinite(result.train_loss):
            entry["train_loss"] = result.train_loss
        progress.log.append(entry)
        self._interval = IntervalStats()

    def _status(self) -> str:
        interval = self._interval
        loss, speed = interval.loss / max(interval.tokens, 1), interval.speed()
        return (
            f"Epoch {self._progress.step / self._task.steps_per_epoch:.2f}: "
            f"objective {loss:.3f}, {speed:,.0f} {self._task.unit}/s"
        )

    def _time_left(self) -> str:
        minutes, seconds = divmod(round(self._budget.seconds_left()), 60)
        return f"{minutes}:{seconds:02}"

    def _weights(self) -> Weights:
        return {name: w.to("cpu", copy=True) for name, w in self._task.network.state_dict().items()}

    def _model(self) -> Model:
        progress = self._progress
        history = {
            "valid_loss": progress.best_loss,
            "best_step": progress.best_step,
            "log": progress.log,
        }
        return self._make_model(self._best, history)

    def _live_tensors(self) -> dict[str, Tensor]:
        groups: dict[str, Mapping[Any, Tensor]] = {
            "network": self._task.network.state_dict(),
            "optimizer": self._optimizer.state(),
            "carried": dict(enumerate(self._task.carried)),
        }
        return {
            f"running.{group}.{name}": tensor
            for group, members in groups.items()
            for name, tensor in members.items()
        }

    def _snapshot(self) -> StoredModel:
        """The best model so far, with everything needed to resume from the current step."""
        if not (self._progress.log or self._progress.skips_in_a_row):
            self._best = self._weights()
        self._ranks.exchange_rows(self._task.carried)
        stored = self._model().to_stored()
        progress = {
            "run": asdict(self._progress),
            "stretch": asdict(self._interval),
            "done": self._budget.done,
            "seconds": self._budget.elapsed(),
        }
        running = {
            name: tensor.to("cpu", torch.promote_types(tensor.dtype, torch.float32)).numpy()
            for name, tensor in self._live_tensors().items()
        }
        settings = stored.settings | {"progress": progress}
        return StoredModel(stored.kind, settings, stored.arrays | running)

    def _restore(self, stored: StoredModel) -> None:
        for name, tensor in self._live_tensors().items():
            tensor.copy_(torch.tensor(stored.arrays[name]))
        self._best = {name: torch.tensor(stored.arrays[name]) for name in self._best}
        progress = stored.settings["progress"]
        self._progress = Progress(**progress["run"])
        self._interval = IntervalStats(**progress["stretch"])
        self._budget.begin(progress["done"], progress["seconds"])
        log.info(f"Resuming at {progress['done']:.0%}")

    def _diverged(self) -> DivergedError:
        kept = ""
        if self._checkpoints.path:
            self._checkpoints.save(self._snapshot())
            kept = (
                f" The last good model, of step {self._progress.best_step:,}, is in "
                f"{self._checkpoints.path}; move it away to retry."
            )
        error = DivergedError(
            f"Training stopped at step {self._progress.step:,}, because the loss or gradient is "
            f"not finite. Try a lower --rate than {self._plan.rate:g}, "
            f"and a --clip such as 1.{kept}"
        )
        error.model = self._model()
        return error
