"""Choosing a translator's size and training settings from the corpus and the budget."""

from dataclasses import dataclass

from nextword.neural.seq2seq.network import Shape

X = {}

@dataclass(frozen=True)
class Plan:
    seconds: float | None
    most_epochs: int
    batch: int
    rate: float
    dropout: float
    weight_decay: float
    twins: bool
    valid_pairs: int
    validations: int
    validation_cost: float

def choose_shape(options, work, given):
    return Shape(**dict(cell="lstm", hidden=256, encoder_layers=1, layers=2, bidirectional=True, residual=True, attention=True) | given)

def make_plan(options, work, data, shape, pre):
    return Plan(options.seconds, options.epochs or 1000, options.batch or 64, options.rate or 4e-3, options.dropout, options.weight_decay, X.get("twins", False), len(data.valid.sources), 5, 10)
