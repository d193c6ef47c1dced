"""Stepping through a translator's network, whichever library runs it."""

from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Ints
from nextword.neural.runtime.runner import Held, Runner
from nextword.neural.seq2seq.sequences import Sequences, batches_by_length
from nextword.neural.seq2seq.shape import Seq2seqShape

# A softmax rounds differently for each amount of padding, and 8-bit products magnify that. So a
# source is always padded to the next multiple of this, whatever else is in its batch.
_PADDING_STEP = 8


class DecoderContext(NamedTuple):
    """Each of `states` has a row for each hypothesis, and each of `memories` for each source."""

    states: list[Held]
    memories: list[Held]

    def select(self, hypotheses: Ints, sources: Ints | slice) -> "DecoderContext":
        return DecoderContext(
            [part[hypotheses] for part in self.states], [part[sources] for part in self.memories]
        )


class Decoder(NamedTuple):
    runner: Runner
    shape: Seq2seqShape

    def start(self, all_sources: Sequences, batch: Ints) -> DecoderContext:
        """Encode a batch from `source_batches`."""
        sources, lengths = all_sources.padded(batch)
        sources = np.pad(sources, ((0, -len(sources) % _PADDING_STEP), (0, 0)), "edge")
        outputs, count = self.runner.run("read_sources", sources, lengths), self.shape.state_tensors
        return DecoderContext(outputs[:count], outputs[count:])

    def read(self, tokens: Ints, context: DecoderContext) -> tuple[Held, DecoderContext, Held]:
        """From [steps, hypotheses] to the features, the next context and the attention weights."""
        features, *after = self.runner.run(
            "read_targets", tokens, *context.states, *context.memories
        )
        attention = after.pop() if self.shape.attention else None
        return features, DecoderContext(after, context.memories), attention


def source_batches(sources: Sequences, lengths: Ints, size: int, most_tokens: int) -> list[Ints]:
    """Batches of sources that have one padded length, and similar `lengths`. The longest lead."""
    groups = -(-sources.lengths // _PADDING_STEP)
    order = np.lexsort((-lengths, -groups))
    return [
        group[part]
        for group in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
        for part in batches_by_length(group, lengths, size, most_tokens)
    ]
