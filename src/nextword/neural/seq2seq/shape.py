"""The sizes and choices that define a translator's network."""

from dataclasses import dataclass

from nextword.neural.shape import GATES, NetworkShape, state_size


@dataclass(frozen=True, kw_only=True)
class Seq2seqShape(NetworkShape):
    cell: str
    hidden: int
    encoder_layers: int
    layers: int
    bidirectional: bool
    residual: bool
    attention: bool

    @property
    def inner_weights(self) -> int:
        """The number of weights that one source token and one target token use in total."""
        cell = 2 * GATES[self.cell]
        encoder = self.encoder_layers * cell * (0.75 if self.bidirectional else 1)
        return int((encoder + self.layers * (cell + 4 * self.attention) + 1) * self.hidden**2)

    @property
    def state_tensors(self) -> int:
        """The number of tensors that the decoder carries from one step to the next."""
        return self.layers * state_size(self.cell)

    def weights(self, tokens: int) -> int:
        return self.inner_weights + self.layers * self.hidden**2 + tokens * self.hidden

    def __str__(self) -> str:
        return (
            f"{self.cell.upper()} encoder and decoder with{'out' * (not self.attention)} "
            f"attention, {self.encoder_layers} + {self.layers} layers of {self.hidden}"
        )
