"""Train on a sentiment treebank, and compare the speed with a recursive loop in PyTorch."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import torch
from torch.nn import functional

import nextword
from benchmarks.harness import NEXTWORD, fresh, run
from nextword.neural.tree.forest import Forest
from nextword.records.trees import as_tree


def looped_trees_per_second(model, trees, batch=32) -> float:
    """Train the same network one node at a time, with sparse embeddings and one loss a batch."""
    forest = Forest.of(trees, model.tokenizer, model.vocabulary, model.labels)
    network, ids = model.network.requires_grad_().train(), torch.from_numpy(forest.ids)
    embeddings = torch.nn.EmbeddingBag.from_pretrained(
        network.embeddings.weight.clone(), freeze=False, mode="sum", sparse=True
    )
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    optimizers = torch.optim.AdamW(weights), torch.optim.SparseAdam(embeddings.parameters())

    def visit(node):
        if forest.heights[node]:
            children = torch.stack(list(map(visit, forest.children[node])), 1)
            states[node] = network.compose(children)[0]
        else:
            word = ids[node : node + 1]
            states[node] = network._word_states(embeddings(word), word, 0)
        return states[node]

    started = time.perf_counter()
    for first in range(0, len(trees), batch):
        states = {}
        for stop in forest.offsets[1:][first : first + batch]:
            visit(stop - 1)
        probabilities = network.predict(torch.cat(list(states.values())))[0]
        classes = torch.from_numpy(forest.classes[list(states)])
        functional.nll_loss(probabilities.log(), classes).backward()
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
    return len(trees) / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="has train.txt, dev.txt and test.txt")
    parser.add_argument("--seeds", type=int, default=3)
    arguments, flags = parser.parse_known_args()
    train, valid, test = (arguments.folder / f"{name}.txt" for name in ("train", "dev", "test"))
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tree.nw")
        for seed in range(1, arguments.seeds + 1):
            given = ["--valid", valid, "--time", "1m", "--seed", seed, *flags, "-o", fresh(path)]
            seconds = run(*NEXTWORD, "train", "tree", train, *given).seconds
            model = nextword.load(path)
            trees = [as_tree(line, model.labels) for line in test.read_text("utf-8").splitlines()]
            raw = model.evaluate(lines=[f"{t.labels[-1]}\t{' '.join(t.words)}" for t in trees])
            results = model.evaluate(test), raw
            rows.append(
                [seconds, *(100 * x for r in results for x in (r.accuracy, r.binary_accuracy))]
            )
        print("Seconds; five-way and binary accuracy, on the given trees and on raw sentences:")
        print(*(f"{statistics.mean(column):.1f}" for column in zip(*rows, strict=True)))
        ours = statistics.median(entry["tokens_per_second"] for entry in model.history["log"])
        theirs = looped_trees_per_second(model, trees[:640])
        print(f"{ours:,.0f} trees a second, against {theirs:,.0f}: {ours / theirs:.1f}x")


if __name__ == "__main__":
    main()
