"""Training a translator: from the pairs and the options to a running trainer."""

from typing import Any, cast

import numpy as np
import torch

from nextword.core.checkpoints import Checkpoints
from nextword.core.modelfile import array_checksum
from nextword.core.progress import log
from nextword.neural.planning import shape_options
from nextword.neural.seq2seq import planning
from nextword.neural.seq2seq.data import Data, prepare
from nextword.neural.seq2seq.lengths import Lengths
from nextword.neural.seq2seq.model import Layout, Translator
from nextword.neural.seq2seq.network import Network, Shape
from nextword.neural.seq2seq.options import Seq2seqOptions
from nextword.neural.seq2seq.sequences import LINE_BREAK
from nextword.neural.seq2seq.task import Translating
from nextword.neural.session import Session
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
    session = Session(options, checkpoints, started)
    given = shape_options(options, Shape, base and base.network.shape)
    data = prepare(pairs, valid, options, (base.codec, len(base.network.bias)) if base else None)
    vocabulary = data.codec.vocabulary

    def choose() -> tuple[Shape, planning.PairPlan]:
        tokens, valid_tokens = (
            sum(len(side.ids) for side in own) for own in (data.train, data.valid)
        )
        is_characters = data.codec.tokenizer.keeps_text_whole
        work = session.workload(tokens, valid_tokens, len(vocabulary), is_characters)
        shape = base.network.shape if base else planning.choose_shape(options, work, given)
        return shape, planning.make_plan(options, work, data, shape, base is not None)

    identity = {
        "kind": Translator.kind,
        **data.codec.tokenizer.settings(),
        "the vocabulary checksum": array_checksum(vocabulary.to_array()),
        "the corpus checksum": [array_checksum(side.ids) for side in data.train],
        "the validation text checksum": [array_checksum(side.ids) for side in data.valid],
        "--init checksum": base and array_checksum(base.network.bias.numpy(force=True)),
    }
    shape, plan = session.settle(identity, (Shape, planning.PairPlan), choose)
    log.info(
        f"{data.report['pairs']:,} pairs; vocabulary {len(vocabulary):,}. "
        f"{shape}, about {shape.weights(len(vocabulary)):,} weights, on {session.device}."
    )
    lengths, has_lines = Lengths.of(data.train), LINE_BREAK in data.train.targets.ids
    if base:
        lengths = lengths.widened(base.lengths)
        has_lines |= base.layout.multiline_targets
        if base.layout.swap and not options.swap:
            log.warning("--init was trained with --swap, and this run is not. Check the direction.")
    if has_lines:
        log.info(r"Targets have line breaks. `translate` prints them as \n, and a backslash as \\.")
    layout = Layout(options.swap, pairs.columns, has_lines, pairs.is_table)
    history = session.history(plan, data.report, base.history if base else None)

    def finish(weights: Weights, results: dict[str, Any]) -> Translator:
        return Translator(data.codec, shape, weights, lengths, layout, history | results)

    def make_task() -> Translating:
        network, smoothing = _starting_network(shape, data, base), options.label_smoothing
        return Translating(
            network.to(session.device), data, plan, options.seed, smoothing, session.team, finish
        )

    return cast(Translator, session.run(make_task, plan, base is not None))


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
