"""Training a fixed-window or recurrent language model: from the options to a running trainer."""

from dataclasses import asdict
from typing import Any, NamedTuple, cast

import numpy as np
import torch

from nextword.core.arrays import Floats, Ids
from nextword.core.checkpoints import Checkpoints
from nextword.core.errors import NextwordError
from nextword.core.modelfile import array_checksum
from nextword.core.progress import log
from nextword.neural import planning
from nextword.neural.budget import Budget
from nextword.neural.devices import choose_device, likely_speed, training_session
from nextword.neural.model import NeuralModel
from nextword.neural.network import Network, Shape
from nextword.neural.optimizer import Optimizer
from nextword.neural.options import NeuralOptions, RnnOptions
from nextword.neural.running_text import RunningText
from nextword.neural.trainer import Trainer, Weights
from nextword.text.corpus import Corpus, encode_corpus, encode_known
from nextword.text.source import Source
from nextword.text.vocabulary import START, UNKNOWN, Vocabulary

_HELD_OUT_SHARE, _MOST_HELD_OUT, _FEWEST_HELD_OUT = 0.05, 50_000, 20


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
    device, kind = (
        choose_device(options.device),
        "rnn" if isinstance(options, RnnOptions) else "window",
    )
    given = _settled_shape(options, kind, base, vectors)
    if base is None:
        corpus = encode_corpus(source, options, on_disk=True)
    else:
        corpus = encode_known(source, base.tokenizer, base.vocabulary, options)
    train_ids, valid_ids = _split(corpus, valid_source, options)
    identity = {
        "kind": kind,
        **options.record(),
        **corpus.identity(),
        "the validation text checksum": array_checksum(valid_ids),
        "--init checksum": base and array_checksum(base.network.bias.numpy(force=True)),
        "--vectors checksum": vectors and array_checksum(vectors.vectors),
    }
    resumed = checkpoints.begin(identity)

    if resumed:  # as first planned, though this machine may be another
        shape, plan = (
            Shape(**resumed.settings["shape"]),
            planning.Plan(**resumed.settings["history"]["plan"]),
        )
    else:
        speed, is_characters = (
            likely_speed(device, options.threads),
            corpus.tokenizer.keeps_text_whole,
        )
        work = planning.Workload(
            len(train_ids), len(valid_ids) - 1, len(corpus.counts), is_characters, speed
        )
        shape = base.network.shape if base else planning.choose_shape(options, work, given)
        plan = planning.make_plan(options, work, shape, base is not None)
    _announce(corpus, shape, plan, options, device)

    def finish(weights: Weights, results: dict[str, Any]) -> NeuralModel:
        history = {
            "options": options.record(),
            "plan": asdict(plan),
            "corpus": corpus.summary(),
            **results,
        }
        if base is not None:
            history["continued_from"] = base.history
        return NeuralModel.from_weights(
            corpus.tokenizer, corpus.vocabulary, shape, weights, history
        )

    with training_session(device, options.threads, options.seed):
        network = _starting_network(shape, corpus, base, vectors).to(device)
        valid_ids, is_exact = valid_ids[: plan.valid_tokens + 1], options.softmax == "exact"
        task = RunningText(
            network, train_ids, valid_ids, corpus.counts, plan, options.seed, is_exact, finish
        )
        optimizer = Optimizer(network, options.optimizer, plan.weight_decay, options.clip)
        budget = Budget(plan.most_epochs * task.steps_per_epoch, plan.seconds, started)
        trainer = Trainer(task, optimizer, budget, plan.rate, options.seed, checkpoints)
        model = cast(NeuralModel, trainer.run(plan.validations, resumed, base is not None))
    model.use_device(options.device)
    return model


def _settled_shape(
    options: NeuralOptions, kind: str, base: NeuralModel | None, vectors: StartingVectors | None
) -> dict[str, Any]:
    if base and (vectors or base.kind != kind):
        raise NextwordError(
            f"--init holds a {base.kind} model, with embeddings of its own. "
            f"Fine-tune it with `train {base.kind}`, and without --vectors."
        )
    given = planning.shape_options(options, base.network.shape if base else None)
    if (
        vectors
        and given.setdefault("embedding", vectors.vectors.shape[1]) != vectors.vectors.shape[1]
    ):
        raise NextwordError(
            f"--embedding is {options.embedding}, but --vectors have {vectors.vectors.shape[1]} "
            "dimensions. Leave out --embedding."
        )
    return given


def _split(corpus: Corpus, valid_source: Source | None, options: NeuralOptions) -> tuple[Ids, Ids]:
    """The ids to train on, and those to validate on, led by the token before them."""
    if valid_source is not None:
        valid = encode_known(valid_source, corpus.tokenizer, corpus.vocabulary, options)
        return corpus.stream[1:], valid.stream
    held_out = min(int(_HELD_OUT_SHARE * len(corpus.stream)), _MOST_HELD_OUT)
    if held_out < _FEWEST_HELD_OUT:
        log.info("The corpus is too small to hold any out, so it is also the validation text.")
        return corpus.stream[1:], corpus.stream
    log.info(f"Holding out the last {held_out:,} tokens for validation.")
    return corpus.stream[1:-held_out], corpus.stream[-held_out - 1 :]


def _starting_network(
    shape: Shape, corpus: Corpus, base: NeuralModel | None, vectors: StartingVectors | None
) -> Network:
    network = Network(shape, len(corpus.vocabulary))
    if base is not None:
        network.load_state_dict(base.network.state_dict())
        return network
    counts = corpus.counts + 0.1
    counts[UNKNOWN] += np.count_nonzero(corpus.counts == 1) / 2
    counts[START] = 1e-9
    network.bias.data = torch.tensor(np.log(counts / counts.sum()), dtype=torch.float32)
    if vectors is not None:
        rows = vectors.vocabulary.encode(corpus.vocabulary.tokens, missing=-1)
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


def _announce(
    corpus: Corpus, shape: Shape, plan: planning.Plan, options: NeuralOptions, device: torch.device
) -> None:
    tokens, size = corpus.counts.sum(), len(corpus.vocabulary)
    log.info(
        f"{tokens:,} tokens, {corpus.counts[UNKNOWN] / tokens:.1%} of them unknown; "
        f"vocabulary {size:,}. {shape}, {shape.weights(size):,} weights, on {device}."
    )
    if not (options.epochs or options.time):
        log.info(f"Training for at most {plan.seconds:.0f} s. Change that with --time or --epochs.")
