"""How the gradient of one step's loss vanishes or explodes as it flows back through time."""

import copy
from itertools import chain
from typing import Unpack

import numpy as np
import torch

from nextword.core.arrays import Doubles
from nextword.core.errors import NextwordError
from nextword.core.options import require_count, takes
from nextword.keywords import ReadKeywords
from nextword.neural.lm.model import NeuralModel
from nextword.neural.lm.recurrent import RecurrentModel
from nextword.neural.runtime.inference import reporting_memory
from nextword.records.options import ReadOptions
from nextword.records.source import Files, Lines, Source
from nextword.text.corpus.encoded import encode_known

_SAMPLES, _LEAD_IN, MOST_STEPS = 64, 20, 1000


@takes(ReadOptions)
@reporting_memory("Lower --steps.")
def gradient_flow(
    model: NeuralModel,
    corpus: Files | None = None,
    *,
    lines: Lines | None = None,
    steps: int = 50,
    **options: Unpack[ReadKeywords],
) -> Doubles:
    """For k from 0 to `steps`, the mean norm of dJ[t] / dh[t-k], over positions t across a text.

    The state h is that of all layers, with an LSTM's memory cells. The options are `ReadOptions`.
    """
    require_count("steps", steps)
    if not isinstance(model, RecurrentModel):
        raise NextwordError(
            f"Only a recurrent model carries a hidden state, and this is not one: {model}."
        )
    reading = ReadOptions.from_keywords(options)
    source = Source(corpus, lines, reading)
    ids = encode_known(source, model.tokenizer, model.vocabulary, reading).stream
    if steps > (most := min(len(ids) - 2, MOST_STEPS)):
        raise NextwordError(f"--steps can be at most {most} for this text. Lower it.")
    length = min(_LEAD_IN + steps + 2, len(ids))
    starts = np.unique(np.linspace(0, len(ids) - length, _SAMPLES).astype(int))
    text = torch.from_numpy(ids[starts + np.arange(length)[:, None]].astype(np.int64))

    # Use double precision, because a vanishing gradient soon underflows in float32.
    network = copy.deepcopy(model.network).cpu().double()
    with torch.enable_grad():
        states = [[part.requires_grad_() for part in network.blank_state(len(starts))]]
        for tokens in text[:-1]:
            features, *state = network.read(tokens[None], *states[-1])
            states.append(state)
        loss = -network.score(features[0], text[-1])[0].sum()
        backwards = states[: -steps - 2 : -1]
        gradients = torch.autograd.grad(loss, list(chain.from_iterable(backwards)))
    by_step = torch.stack(gradients).unflatten(0, (steps + 1, -1))  # [step, part, sample, unit]
    norms: Doubles = torch.linalg.vector_norm(by_step, dim=(1, 3)).mean(1).numpy()
    return norms
