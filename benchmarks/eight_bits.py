"""Compare an 8-bit translator with its original, and its beam search with CTranslate2's in int8.

CTranslate2 has no recurrent translator, so it gets a Transformer of the same width and about the
same size. That has random weights, and is made to write as many tokens as our model does.
"""

import argparse
import tempfile
import time
from itertools import groupby
from pathlib import Path

import ctranslate2
import numpy as np
from ctranslate2.specs import TransformerSpec, common_spec, model_spec

import nextword
from benchmarks.harness import NEXTWORD, Table, run

BEAM, THREADS = 5, 2


def random_transformer(folder: Path, vocabulary: list[str], width: int) -> ctranslate2.Translator:
    spec, random = TransformerSpec.from_config((3, 2), 4), np.random.default_rng(0)

    def matrix(rows: int, columns: int) -> np.ndarray:
        return random.normal(0, columns**-0.5, (rows, columns)).astype(np.float32)

    def fill(layer: common_spec.LinearSpec, rows: int, columns: int) -> None:
        layer.weight, layer.bias = matrix(rows, columns), np.zeros(rows, np.float32)

    def fill_norms(part: object, name: str, value: object) -> None:
        if name.endswith(("/gamma", "/beta")):
            setattr(part, name.rpartition("/")[2], np.full(width, "gamma" in name, np.float32))

    table = matrix(len(vocabulary), width)
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = table
    spec.decoder.projection.weight = table
    for layer in [*spec.encoder.layer, *spec.decoder.layer]:
        linears = [*zip(layer.self_attention.linear, (3, 1), strict=True)]
        if hasattr(layer, "attention"):
            linears += zip(layer.attention.linear, (1, 2, 1), strict=True)
        for linear, times in linears:
            fill(linear, times * width, width)
        fill(layer.ffn.linear_0, 2 * width, width)
        fill(layer.ffn.linear_1, width, 2 * width)
    model_spec.visit_spec(spec, fill_norms)
    spec.register_source_vocabulary(vocabulary)
    spec.register_target_vocabulary(vocabulary)
    spec.validate()
    spec.optimize("int8")
    spec.save(str(folder))
    return ctranslate2.Translator(str(folder), inter_threads=THREADS, intra_threads=1)


def peer_seconds(
    peer: ctranslate2.Translator, sources: list[list[str]], lengths: list[int]
) -> float:
    started, results = time.perf_counter(), []
    for length, group in groupby(sorted(zip(lengths, sources, strict=True)), lambda pair: pair[0]):
        forced = {"min_decoding_length": length, "max_decoding_length": length}
        batch = [source for _, source in group]
        results += peer.translate_batch(
            batch, beam_size=BEAM, max_batch_size=32, asynchronous=True, **forced
        )
    assert sum(len(each.result().hypotheses[0]) for each in results) == sum(lengths)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "sources", "references"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    lines, original = given.sources.read_text("utf-8").splitlines(), nextword.load(given.model)
    own, against_peer = Table("The original"), Table("CTranslate2")
    with tempfile.TemporaryDirectory() as name:
        path, sentence = Path(name, "small.nw"), Path(name, "sentence.txt")
        original.quantize().save(path)
        sentence.write_text(lines[0], "utf-8")
        models, paths = (small := nextword.load(path), original), (path, given.model)
        scores = (each.evaluate(given.sources, given.references, lowercase=True) for each in models)
        own.add("BLEU", *(each.bleu for each in scores), "")
        own.add("Size", *(each.stat().st_size / 1e6 for each in paths), "MB")
        vocabulary, encoded = list(small.vocabulary), small.codec.encode(lines)
        peer = random_transformer(Path(name), vocabulary, small.shape.hidden)
        sources = [[vocabulary[token] for token in encoded[at]] for at in range(len(lines))]
        lengths = [max(1, best.tokens) for (best,) in small.n_best(lines, 1)]
        for _ in range(given.rounds):
            seconds = []
            for model in models:
                started = time.perf_counter()
                model.translate(lines, beam=BEAM, threads=THREADS)
                seconds.append(time.perf_counter() - started)
            own.add("Beam search", *seconds)
            against_peer.add("Beam search", seconds[0], peer_seconds(peer, sources, lengths))
            runs = (run(*NEXTWORD, "translate", each, sentence) for each in paths)
            own.add("One sentence, the whole process", *(each.seconds for each in runs))
    own.print()
    against_peer.print()


if __name__ == "__main__":
    main()
