"""Time pyctcdecode with `nextword.compat.kenlm` and with the real kenlm, which must be installed.

The acoustic scores are simulated by adding noise to the characters of real sentences.
"""

import argparse
import json
import re
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import Table, run

LABELS = ["", " ", "'", *"abcdefghijklmnopqrstuvwxyz"]
SENTENCES = 200


def simulated_logits(sentence: str, random: np.random.Generator) -> np.ndarray:
    frames = [label for character in sentence for label in (LABELS.index(character), 0)]
    logits = random.normal(0, 1.6, (len(frames), len(LABELS)))
    logits[np.arange(len(frames)), frames] += 8
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)


def decode(module: str, arpa: Path, text: Path) -> None:
    if module == "nextword":
        import nextword.compat.kenlm

        nextword.compat.kenlm.install()
    from pyctcdecode import build_ctcdecoder

    decoder, random = build_ctcdecoder(LABELS, str(arpa)), np.random.default_rng(0)
    lines = map(str.strip, text.read_text("utf-8").splitlines())
    sentences = [line for line in lines if re.fullmatch("[a-z' ]+", line)][:SENTENCES]
    recordings = [simulated_logits(sentence, random) for sentence in sentences]
    started = time.perf_counter()
    transcripts = list(map(decoder.decode, recordings))
    print(json.dumps([time.perf_counter() - started, transcripts]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arpa", type=Path)
    parser.add_argument("text", type=Path, help="lower-case sentences")
    parser.add_argument("--only", choices=["nextword", "kenlm"])
    arguments = parser.parse_args()
    if arguments.only:
        decode(arguments.only, arguments.arpa, arguments.text)
        return
    table = Table("kenlm")
    command = [sys.executable, "-m", "benchmarks.ctc_decoding", arguments.arpa, arguments.text]
    for _ in range(2):
        runs = [run(*command, "--only", module) for module in ("nextword", "kenlm")]
        (our_seconds, ours), (their_seconds, theirs) = (json.loads(each.output) for each in runs)
        table.add("Whole process", runs[0].seconds, runs[1].seconds)
        table.add("Decoding", our_seconds, their_seconds)
    table.print()
    print(f"\n{sum(map(str.__eq__, ours, theirs))} of {len(theirs)} transcripts are the same.")


if __name__ == "__main__":
    main()
