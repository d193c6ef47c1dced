"""Compare the time to reach a perplexity, and sampling speed, with PyTorch on tokenised files."""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import torch

import nextword
from benchmarks.harness import NEXTWORD, Table, fresh, run
from benchmarks.plain_lstm import PlainLSTM


def time_to_baseline(
    table: Table, train: Path, valid: Path, test: Path, output: Path, device: str = "cpu"
) -> None:
    """Train for a growing fraction of the baseline's time, until the perplexity is as low."""
    baseline = run(sys.executable, "-m", "benchmarks.plain_lstm", train, valid, test, device)
    target, seconds = map(float, baseline.output.split())
    training = [*NEXTWORD, "train", "rnn", train, "--valid", valid, "--tokenizer", "whitespace"]
    training += ["--device", device]
    run(*training, "--time", "5s", "-o", output)  # This compiles the text kernels.
    for speed_up in (60, 40, 20, 10, 5, 3, 2, 1):
        ours = run(*training, "--time", f"{seconds / speed_up:.1f}s", "-o", fresh(output))
        reached = json.loads(run(*NEXTWORD, "eval", output, test, "--json").output)["perplexity"]
        print(f"{ours.seconds:.1f} s: {reached:.2f}", file=sys.stderr)
        if reached <= target:
            break
    else:
        sys.exit(f"Even in the baseline's time, {reached:.2f} does not reach its {target:.2f}.")
    table.add("Training time", ours.seconds, seconds)
    table.add("Test perplexity", reached, target, "")


@torch.no_grad()
def sampling(table: Table, path: Path) -> None:
    """Time sampling against a plain loop of the same network size, whose texts never end early."""
    model = nextword.load(path, device="cpu")
    shape = model.shape
    plain = PlainLSTM(len(model.vocabulary), shape.hidden, shape.layers).eval()

    def plain_loop(steps, texts=1):
        ids, state = torch.full((1, texts), 2), None
        for _ in range(steps):
            logits, state = plain(ids, state)
            ids = torch.multinomial(logits[0].softmax(1), 1).T
        return steps * texts

    def count(texts):
        return sum(len(model.tokenizer.tokenize(text)) + 1 for text in texts)

    def microseconds_a_token(work):
        started = time.perf_counter()
        tokens = work()
        return (time.perf_counter() - started) / tokens * 1e6

    model.generate(seed=0), plain_loop(10)
    for seed in range(3):
        theirs = microseconds_a_token(lambda: plain_loop(2000))
        one = microseconds_a_token(lambda: count(model.generate(seed=n) for n in range(100)))
        many = microseconds_a_token(lambda seed=seed: count(model.generate_many(100, seed=seed)))
        table.add(f"Sampling one text, a token ({shape})", one, theirs, "µs")
        table.add(f"Sampling 100 texts, a token ({shape})", many, theirs, "µs")
        batched = microseconds_a_token(lambda: plain_loop(25, texts=100))
        table.add("The same, if the plain loop writes them as a batch", many, batched, "µs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*", help="training, validation and test text")
    parser.add_argument("--sample", type=Path, help="also time sampling from this LSTM")
    arguments = parser.parse_args()
    table = Table("Plain PyTorch")
    if arguments.files:
        with tempfile.TemporaryDirectory() as folder:
            time_to_baseline(table, *arguments.files, Path(folder, "model.nw"))
            sampling(table, Path(folder, "model.nw"))
    if arguments.sample:
        sampling(table, arguments.sample)
    table.print()


if __name__ == "__main__":
    main()
