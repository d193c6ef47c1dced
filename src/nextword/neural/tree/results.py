"""What a recursive network makes of a text, and how well it does on labelled trees."""

from dataclasses import dataclass, replace
from typing import Any

from nextword.core.arrays import Floats
from nextword.display.terminal import Printable
from nextword.records.trees import Tree

_SHOWN_WORDS = 100


@dataclass(frozen=True)
class LabelledPhrase:
    text: str
    start: int
    stop: int
    """It has the words from `start` to `stop - 1`. The text of a very long phrase is cut short."""
    label: str
    probability: float


@dataclass(frozen=True)
class TreeVerdict:
    label: str
    probabilities: dict[str, float]
    """The probability of each label for the whole text, likeliest first."""
    tree: Tree
    """Each node has the label that the network gives it."""
    confidences: list[float]

    @classmethod
    def of(cls, tree: Tree, labels: list[str], probabilities: Floats) -> "TreeVerdict":
        ranked = dict(
            sorted(zip(labels, probabilities[-1].tolist(), strict=True), key=lambda each: -each[1])
        )
        if tree.words:
            tree = replace(tree, labels=[labels[best] for best in probabilities.argmax(1).tolist()])
        label = next(iter(ranked)) if tree.words else labels[len(labels) // 2]
        return cls(label, ranked, tree, probabilities.max(1).tolist()[: len(tree.labels)])

    @property
    def probability(self) -> float:
        return self.probabilities[self.label]

    @property
    def phrases(self) -> list[LabelledPhrase]:
        """The words, and then the longer phrases, each after its two parts."""
        words = self.tree.words
        return [
            LabelledPhrase(
                " ".join(words[start : min(stop, start + _SHOWN_WORDS)])
                + " …" * (stop - start > _SHOWN_WORDS),
                start,
                stop,
                str(label),
                confidence,
            )
            for (start, stop), label, confidence in zip(
                self.tree.spans(), self.tree.labels, self.confidences, strict=True
            )
        ]

    @property
    def explanation(self) -> str:
        return str(self.tree) if self.tree.words else ""

    def to_dict(self) -> dict[str, Any]:
        summary = {
            "label": self.label,
            "probability": self.probability,
            "probabilities": self.probabilities,
        }
        return summary | {"tree": self.explanation, "phrases": list(map(vars, self.phrases))}


@dataclass(frozen=True)
class TreeAccuracy(Printable):
    accuracy: float
    """This is the accuracy on whole sentences."""
    binary_accuracy: float | None
    """For labels that are a scale: whether the side is right, leaving out any middle label."""
    node_accuracy: float
    trees: int
    nodes: int

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    def __str__(self) -> str:
        binary = "" if self.binary_accuracy is None else f"binary     {self.binary_accuracy:.2%}\n"
        return (
            f"accuracy   {self.accuracy:.2%} of {self.trees:,} sentences\n{binary}"
            f"all nodes  {self.node_accuracy:.2%} of {self.nodes:,}"
        )
