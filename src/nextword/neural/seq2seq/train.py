"""Training a translator: from the pairs and the options to a running trainer."""

import time
from dataclasses import asdict
from typing import Any, cast

import numpy as np
import torch

from nextword.core.checkpoints import Checkpoints
from nextword.core.modelfile import array_checksum
from nextword.core.progress import log
from nextword.neural.devices import choose_device, likely_speed, training_session
from nextword.neural.planning import Workload, shape_options
from nextword.neural.seq2seq import planning
from nextword.neural.seq2seq.data import Data, prepare
from nextword.neural.seq2seq.lengths import Lengths
from nextword.neural.seq2seq.model import Layout, Translator
from nextword.neural.seq2seq.network import Network, Shape
from nextword.neural.seq2seq.options import Seq2seqOptions
from nextword.neural.seq2seq.sequences import LINE_BREAK
from nextword.neural.seq2seq.task import Translating
from nextword.neural.trainer import Trainer
from nextword.neural.weights import Weights
from nextword.text.pairs import Pairs


def train(
    pairs: Pairs,
    valid: Pairs | None,
    options: Seq2seqOptions,
    base: Translator | None,
    checkpoints: Checkpoints,
    started: float,
) -> Translator:
    device = choose_device(options.device)
    given = shape_options(options, Shape, base and base.network.shape)
    data = prepare(pairs, valid, options, (base.codec, len(base.network.bias)) if base else None)
    vocabulary = data.codec.vocabulary
    resumed = checkpoints.begin(
        {
            "kind": Translator.kind,
            **options.record(),
            **data.codec.tokenizer.settings(),
            "the vocabulary checksum": array_checksum(vocabulary.to_array()),
            "the corpus checksum": [array_checksum(side.ids) for side in data.train],
            "the validation text checksum": [array_checksum(side.ids) for side in data.valid],
            "--init checksum": base and array_checksum(base.network.bias.numpy(force=True)),
        }
    )
    if resumed:  # as first planned, though this machine may be another
        shape = Shape(**resumed.settings["shape"])
        plan = planning.PairPlan(**resumed.settings["history"]["plan"])
    else:
        work = Workload(
            tokens=sum(len(side.ids) for side in data.train),
            valid_tokens=sum(len(side.ids) for side in data.valid),
            vocabulary=len(vocabulary),
            is_characters=data.codec.tokenizer.keeps_text_whole,
            speed=likely_speed(device, options.threads),
            seconds_spent=time.monotonic() - started,
        )
        shape = base.network.shape if base else planning.choose_shape(options, work, given)
        plan = planning.make_plan(options, work, data, shape, base is not None)
    log.info(
        f"{data.report['pairs']:,} pairs; vocabulary {len(vocabulary):,}. "
        f"{shape}, {shape.weights(len(vocabulary)):,} weights, on {device}."
    )
    lengths, has_lines = Lengths.of(data.train), LINE_BREAK in data.train.targets.ids
    if base:
        lengths = lengths.widened(base.lengths)
        has_lines |= base.layout.multiline_targets
        if base.layout.swap and not options.swap:
            log.warning("--init was trained with --swap, and this run is not. Check the direction.")
    if has_lines:
        log.info(r"Targets have line breaks. `translate` prints them as \n, and a backslash as \\.")
    layout = Layout(options.swap, pairs.columns, has_lines)

    def finish(weights: Weights, results: dict[str, Any]) -> Translator:
        history = {"options": options.record(), "plan": asdict(plan), "corpus": data.report}
        if base is not None:
            history["continued_from"] = base.history
        return Translator(data.codec, shape, weights, lengths, layout, history | results)

    with training_session(device, options.threads, options.seed):
        network = _starting_network(shape, data, base).to(device)
        task = Translating(network, data, plan, options.seed, options.label_smoothing, finish)
        trainer = Trainer(task, plan, options, checkpoints, started)
        model = cast(Translator, trainer.run(resumed, base is not None))
    model.use_device(options.device)
    return model


def _starting_network(shape: Shape, data: Data, base: Translator | None) -> Network:
    network = Network(shape, len(data.codec.vocabulary), data.outputs)
    counts = np.bincount(data.train.targets.ids, minlength=data.outputs) + 0.1
    network.bias.data = torch.tensor(np.log(counts / counts.sum()), dtype=torch.float32)
    if base is not None:  # its outputs keep their places, and the new ones follow
        weights = base.network.state_dict()
        weights["embeddings.weight"] = weights["embeddings.weight"].cpu()[data.former_ids]
        weights["bias"] = torch.cat([weights["bias"].cpu(), network.bias[len(weights["bias"]) :]])
        network.load_state_dict(weights)
    return network
