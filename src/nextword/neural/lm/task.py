"""The task of predicting running text, by truncated backpropagation through time."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nextword.core.arrays import Array, Ids
from nextword.core.parallel import slices
from nextword.neural.devices import training_dtype
from nextword.neural.lm.network import LmNetwork
from nextword.neural.lm.planning import TextPlan
from nextword.neural.lm.scoring import target_scores
from nextword.neural.lm.texts import UNKNOWN_RATE, Texts
from nextword.neural.runtime.on_torch import TorchRunner
from nextword.neural.training.ranks import RankGroup
from nextword.neural.training.sampled_softmax import Candidates
from nextword.neural.training.task import TokenTask, Validation
from nextword.text.vocabulary import END, UNKNOWN

_VALIDATION_ROWS, _VALIDATION_STEPS, _SHORTEST_VALIDATION_ROW = 32, 64, 500


@dataclass
class RunningTextTask(TokenTask):
    """Reads the corpus circularly at `batch` evenly spaced positions, each with its own state."""

    network: LmNetwork
    texts: Texts
    plan: TextPlan
    seed: int
    is_exact: bool
    ranks: RankGroup

    def __post_init__(self) -> None:
        plan = self.plan
        self._dtype = training_dtype(self.network.bias.device, self.network.shape.hidden)
        self._candidates = Candidates(self.texts.expected_counts(), self.is_exact)
        self.steps_per_epoch = math.ceil(len(self.texts.train) / (plan.batch * plan.steps))
        self.validation_cost = plan.validation_cost
        self.carried = self.network.blank_state(plan.batch, self._dtype)

    def loss(self, step: int, random: np.random.Generator) -> tuple[Tensor, int]:
        text = self._text_at(step)  # [steps + 1, batch]
        text[self.texts.singletons[text] & (random.random(text.shape) < UNKNOWN_RATE)] = UNKNOWN
        # Lines are also scored alone, so the model must learn to start from a zero state.
        starts_afresh = (text[0] == END) & (random.random(len(text[0])) < 0.5)
        if starts_afresh.any() or step % self.steps_per_epoch == 0:
            for part in self.carried:
                part[self.network.tensor(starts_afresh | (step % self.steps_per_epoch == 0))] = 0
        chosen: tuple[Array, ...] = self._candidates.choose(text, random)
        rows, corrections, places = map(self.network.tensor, chosen)
        share, weight = self.ranks.share_of(self.plan.batch)
        state = [part[share].clone() for part in self.carried]
        loss, state = self.network.training_loss(
            rows, corrections, places[:, share], state, self.plan.dropout
        )
        for part, after in zip(self.carried, state, strict=True):
            part[share] = after.detach()
        return loss * (weight * len(state[0]) / self.plan.batch), text[1:].size

    def validate(self) -> Validation:
        count = self.plan.valid_tokens
        seen = self._exact_loss(self.texts.train, min(count // 2, len(self.texts.train) - 1))
        return Validation(self._exact_loss(self.texts.valid, count), train_loss=seen)

    def describe(self, result: Validation) -> str:
        is_sample = self.plan.valid_tokens < len(self.texts.valid) - 1
        seen = self._describe_loss(result.train_loss or 0)
        return f"{super().describe(result)}{' on a sample' * is_sample}, training {seen}"

    def _exact_loss(self, ids: Ids, count: int) -> float:
        """The mean loss of about `count` tokens, in rows that are spread evenly over the text."""
        rows = max(1, min(_VALIDATION_ROWS, count // _SHORTEST_VALIDATION_ROW))
        if not (length := count // rows):
            return math.nan
        places = np.arange(length + 1)[:, None] + np.arange(rows) * (len(ids) - 1) // rows
        text = self.network.tensor(ids[places].astype(np.int64))
        state, all_features = self.network.blank_state(rows, self._dtype), []
        for part in slices(length, _VALIDATION_STEPS):
            features, *state = self.network.read(text[part], *state)
            all_features.append(features.flatten(0, 1))
        runner, targets = TorchRunner(self.network), ids[places[1:].ravel()]
        log_probs, _ = target_scores(
            runner, torch.cat(all_features), targets, len(self.network.bias)
        )
        return -float(log_probs.mean())

    def _text_at(self, step: int) -> Ids:
        epoch, step = divmod(step, self.steps_per_epoch)
        size, batch, steps = len(self.texts.train), self.plan.batch, self.plan.steps
        offset = np.random.default_rng([self.seed, epoch, 1]).integers(size)
        starts = offset + np.arange(batch) * size // batch + step * steps
        return self.texts.train[(starts + np.arange(steps + 1)[:, None]) % size]
