"""What a kind of neural model supplies in order to be trained."""

from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

import torch

from nextword.neural.model import NetworkModel
from nextword.neural.runtime.weights import Weights
from nextword.neural.shape import AnyShape
from nextword.neural.training.planning import Plan, Workload
from nextword.neural.training.ranks import RankGroup
from nextword.neural.training.task import Task

AnyPlan = TypeVar("AnyPlan", bound=Plan)
Trained = TypeVar("Trained", bound=NetworkModel[Any, Any])


class Recipe(ABC, Generic[AnyShape, AnyPlan, Trained]):
    """One run's data, and the choices that depend on the architecture. A `Session` runs it."""

    plan_class: type[AnyPlan]
    corpus_summary: dict[str, Any]
    """Facts about the data, for the model's history."""

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """Checksums of the inputs. A checkpoint is resumed only if they are the same."""

    @abstractmethod
    def workload(self, speed: float, seconds_spent: float) -> Workload: ...

    @abstractmethod
    def choose_shape(self, work: Workload, given: dict[str, Any]) -> AnyShape:
        """`given` holds the parts of the shape that the user has chosen."""

    @abstractmethod
    def make_plan(self, work: Workload, shape: AnyShape) -> AnyPlan: ...

    @abstractmethod
    def announce(self, network: str) -> None:
        """Tell the user about the data, and about the network, whose description is given."""

    @abstractmethod
    def task(self, shape: AnyShape, plan: AnyPlan, device: torch.device, ranks: RankGroup) -> Task:
        """The task, with its network at the starting weights."""

    @abstractmethod
    def model(self, shape: AnyShape, weights: Weights, history: dict[str, Any]) -> Trained: ...

    def finished(self, model: Trained, plan: AnyPlan) -> Trained:
        """Complete the model that has the best weights."""
        return model
