"""Training a fixed-window or recurrent language model: from the options to a running trainer."""

from typing import Any, NamedTuple, cast

import numpy as np
import torch

from nextword.core.arrays import Floats
from nextword.core.checkpoints import Checkpoints
from nextword.core.errors import NextwordError
from nextword.core.modelfile import array_checksum
from nextword.core.progress import log
from nextword.neural import planning
from nextword.neural.model import NeuralModel
from nextword.neural.network import Network, Shape
from nextword.neural.options import NeuralOptions, RnnOptions
from nextword.neural.running_text import RunningText
from nextword.neural.session import Session
from nextword.neural.texts import Texts, read_texts
from nextword.neural.weights import Weights
from nextword.text.corpus import Corpus
from nextword.text.source import Source
from nextword.text.vocabulary import START, UNKNOWN, Vocabulary

_NEVER = -100.0  # the bias of <s>, which nothing predicts


class StartingVectors(NamedTuple):
    vocabulary: Vocabulary
    vectors: Floats


def train(
    source: Source,
    valid_source: Source | None,
    options: NeuralOptions,
    base: NeuralModel | None,
    vectors: StartingVectors | None,
    checkpoints: Checkpoints,
    started: float,
) -> NeuralModel:
    session = Session(options, checkpoints, started)
    kind = "rnn" if isinstance(options, RnnOptions) else "window"
    given = _settled_shape(options, kind, base, vectors)
    texts = read_texts(source, valid_source, options, base)
    corpus = texts.corpus

    def choose() -> tuple[Shape, planning.TextPlan]:
        sizes = len(texts.train), len(texts.valid) - 1, len(corpus.vocabulary)
        work = session.workload(*sizes, corpus.tokenizer.keeps_text_whole)
        shape = base.network.shape if base else planning.choose_shape(options, work, given)
        return shape, planning.make_plan(options, work, shape, base is not None)

    identity = {
        "kind": kind,
        **corpus.identity(),
        "the validation text checksum": array_checksum(texts.valid),
        "--init checksum": base and array_checksum(base.network.bias.numpy(force=True)),
        "--vectors checksum": vectors and array_checksum(vectors.vectors),
    }
    shape, plan = session.settle(identity, (Shape, planning.TextPlan), choose)
    _announce(corpus, shape, session.device)
    history = session.history(plan, corpus.summary(), base.history if base else None)

    def finish(weights: Weights, results: dict[str, Any]) -> NeuralModel:
        weights["bias"][START] = _NEVER
        return NeuralModel.from_weights(
            corpus.tokenizer, corpus.vocabulary, shape, weights, history | results
        )

    def make_task() -> RunningText:
        network = _starting_network(shape, texts, base, vectors).to(session.device)
        is_exact = options.softmax == "exact"
        return RunningText(network, texts, plan, options.seed, is_exact, session.team, finish)

    return cast(NeuralModel, session.run(make_task, plan, base is not None))


def _settled_shape(
    options: NeuralOptions, kind: str, base: NeuralModel | None, vectors: StartingVectors | None
) -> dict[str, Any]:
    if base and (vectors or base.kind != kind):
        raise NextwordError(
            f"--init holds a {base.kind} model, with embeddings of its own. "
            f"Fine-tune it with `train {base.kind}`, and without --vectors."
        )
    given = planning.shape_options(options, Shape, base.network.shape if base else None)
    if (
        vectors
        and given.setdefault("embedding", vectors.vectors.shape[1]) != vectors.vectors.shape[1]
    ):
        raise NextwordError(
            f"--embedding is {options.embedding}, but --vectors have {vectors.vectors.shape[1]} "
            "dimensions. Leave out --embedding."
        )
    return given


def _starting_network(
    shape: Shape, texts: Texts, base: NeuralModel | None, vectors: StartingVectors | None
) -> Network:
    vocabulary = texts.corpus.vocabulary
    network = Network(shape, len(vocabulary))
    if base is not None:
        network.load_state_dict(base.network.state_dict())
        return network
    counts = texts.expected_counts() + 0.1
    counts[START] = 1e-9
    network.bias.data = torch.tensor(np.log(counts / counts.sum()), dtype=torch.float32)
    if vectors is not None:
        rows = vectors.vocabulary.encode(vocabulary.tokens, missing=-1)
        found, table = vectors.vectors[rows[rows >= 0]], network.embeddings.weight
        if not found.any():
            raise NextwordError(
                "No word of the corpus is in --vectors. Check their case and language."
            )
        log.info(f"{len(found):,} of {len(rows):,} embeddings start from the vectors.")
        scale = float(table.std()) / np.sqrt(
            np.square(found).mean()
        )  # tools differ widely in scale
        table[torch.from_numpy(rows >= 0)] = torch.tensor(found * scale)
    return network


def _announce(corpus: Corpus, shape: Shape, device: torch.device) -> None:
    tokens, size = corpus.counts.sum(), len(corpus.vocabulary)
    log.info(
        f"{tokens:,} tokens, {corpus.counts[UNKNOWN] / tokens:.1%} of them unknown; "
        f"vocabulary {size:,}. {shape}, about {shape.weights(size):,} weights, on {device}."
    )
