"""Compare training and beam search with JoeyNMT's LSTM, which runs in a separate environment."""

import argparse
import json
import re
import tempfile
import time
from pathlib import Path

import nextword
from benchmarks.harness import NEXTWORD, Table, run

BEAM = 5


def joeynmt_config(folder: Path, files: dict[str, str], languages: list[str]) -> Path:
    """Configure a word-level bidirectional LSTM (256 units, additive attention, input feeding)."""
    side = {"level": "word", "lowercase": True, "voc_min_freq": 2}
    side["tokenizer_cfg"] = {"pretokenizer": "moses"}
    layers = {"type": "recurrent", "rnn_type": "lstm", "hidden_size": 256, "num_layers": 1}
    layers["embeddings"] = {"embedding_dim": 256}
    config = {
        "name": "peer",
        "model_dir": str(folder / "joeynmt"),
        "use_cuda": False,
        "data": files
        | {"src": side | {"lang": languages[0]}, "trg": side | {"lang": languages[1]}},
        "training": {
            "epochs": 1,
            "batch_size": 64,
            "learning_rate": 0.002,
            "scheduling": "exponential",
            "validation_freq": 10**9,
        },
        "testing": {
            "beam_size": BEAM,
            "beam_alpha": 1.0,
            "batch_size": 64,
            "eval_metrics": ["bleu"],
        },
        "model": {
            "encoder": layers | {"bidirectional": True},
            "decoder": layers | {"attention": "bahdanau", "input_feeding": True},
        },
    }
    path = folder / "joeynmt.yaml"
    path.write_text(json.dumps(config))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="that of JoeyNMT's environment")
    parser.add_argument("train", help="the training files, less their suffixes")
    parser.add_argument("valid", help="the validation files, less their suffixes")
    parser.add_argument("test", help="the test files, less their suffixes")
    parser.add_argument("languages", nargs=2, help="the suffixes, such as de en")
    parser.add_argument("--hidden", default="256", help="our width")
    arguments = parser.parse_args()
    train, valid, test = (
        [Path(f"{name}.{language}") for language in arguments.languages]
        for name in (arguments.train, arguments.valid, arguments.test)
    )
    table = Table("JoeyNMT")
    with tempfile.TemporaryDirectory() as name:
        folder, model = Path(name), Path(name, "model.nw")
        files = {"train": arguments.train, "dev": arguments.valid}
        config = joeynmt_config(folder, files, arguments.languages)
        peer = [arguments.python, "-m", "joeynmt"]

        training = ["train", "seq2seq", *train, "--valid", *valid, "--hidden", arguments.hidden]
        ours = run(*NEXTWORD, *training, "--epochs", 1, "-o", model)
        theirs = run(*peer, "train", config, "--skip-test")
        table.add("One pass of training", ours.seconds, theirs.seconds)

        ours = run(*NEXTWORD, "translate", model, test[0], "--beam", BEAM)
        theirs = run(*peer, "translate", config, stdin=test[0])
        table.add("Beam search", ours.seconds, theirs.seconds)
        table.add("Words written", len(ours.output.split()), len(theirs.output.split()), "")
        log = (folder / "joeynmt" / "translate.log").read_text()
        translator, lines = nextword.load(model), test[0].read_text("utf-8").splitlines()
        started = time.perf_counter()
        translator.translate(lines, beam=BEAM)
        seconds = time.perf_counter() - started
        table.add("The search alone", seconds, float(re.findall(r"took ([\d.]+)", log)[0]))
    table.print()


if __name__ == "__main__":
    main()
