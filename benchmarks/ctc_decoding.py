"""Compare CTC decoding with pyctcdecode and flashlight, on one core and with the same model.

The peers need the kenlm module. Each is run at several weights, and the best for each set counts.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import nextword
from benchmarks.harness import Table
from nextword.tasks.error_rate import counted_words, word_errors

Decode = Callable[[np.ndarray], str]
WEIGHTS = [(0.3, 1.0), (0.5, 1.5)]


def pyctcdecode(labels: list[str], arpa: Path, weight: float, bonus: float) -> Decode:
    from pyctcdecode import build_ctcdecoder

    return build_ctcdecoder(
        [each.lower() for each in labels], str(arpa), alpha=weight, beta=bonus
    ).decode


def flashlight(labels: list[str], arpa: Path, weight: float, bonus: float) -> Decode:
    from flashlight.lib.text import decoder as search
    from flashlight.lib.text.decoder.kenlm import KenLM
    from flashlight.lib.text.dictionary import Dictionary

    columns = {label.lower(): column for column, label in enumerate(labels)}
    words = [word for word in nextword.load(arpa).vocabulary if columns.keys() >= set(word) - {"|"}]
    model, trie = (
        KenLM(str(arpa), Dictionary([*words, "<unk>"])),
        search.Trie(len(labels), columns["|"]),
    )
    for index, word in enumerate(words):
        trie.insert(
            [columns[each] for each in word + "|"], index, model.score(model.start(False), index)[1]
        )
    trie.smear(search.SmearingMode.MAX)
    options = search.LexiconDecoderOptions(
        100, 8, 14, weight * np.log(10), bonus, -np.inf, 0, False, search.CriterionType.CTC
    )
    decoder = search.LexiconDecoder(options, trie, model, columns["|"], 0, len(words), [], False)

    def decode(frames: np.ndarray) -> str:
        best = decoder.decode(frames.ctypes.data, *frames.shape)[0]
        return " ".join(words[index] for index in best.words if index >= 0)

    return decode


def measure(decode: Decode, path: Path) -> tuple[float, float]:
    """The word error rate in percent, and the seconds."""
    data = np.load(path)
    recordings = np.split(data["log_probs"].astype(np.float32), np.cumsum(data["lengths"])[:-1])
    started = time.perf_counter()
    texts = list(map(decode, recordings))
    seconds, references = time.perf_counter() - started, list(map(counted_words, data["texts"]))
    return 100 * sum(map(word_errors, references, texts)) / sum(map(len, references)), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a .nw file")
    parser.add_argument("arpa", type=Path, help="the same model as ARPA")
    parser.add_argument("sets", type=Path, nargs="+", help=".npz files of wav2vec2's output")
    given = parser.parse_args()
    labels = np.load(given.sets[0])["labels"].tolist()
    measure(nextword.CtcDecoder(labels, given.model).decode, given.sets[0])  # This may compile.
    for peer in (pyctcdecode, flashlight):
        table, started = Table(peer.__name__), time.perf_counter()
        ours = nextword.CtcDecoder(labels, given.model)
        loaded = time.perf_counter()
        theirs = [peer(labels, given.arpa, *weights) for weights in WEIGHTS]
        table.add("Loading", loaded - started, (time.perf_counter() - loaded) / len(theirs))
        for path in given.sets:
            rates, seconds = zip(
                measure(ours.decode, path), min(measure(each, path) for each in theirs), strict=True
            )
            table.add(f"{path.stem}, word error rate", *rates, "")
            table.add(path.stem, *seconds)
        table.print()
    rare = [word for word in ours.model.vocabulary if word.isalpha() and word.isascii()][:1000]
    with_hotwords = ours.with_options(hotwords=[*rare[:500], *(word + "ix" for word in rare[500:])])
    for path in given.sets:
        print(
            f"{path.stem}, without and with 1,000 hotwords:",
            *(measure(each.decode, path) for each in (ours, with_hotwords)),
        )


if __name__ == "__main__":
    main()
