"""Show vanishing and exploding gradients on a task that needs memory. It takes under a minute.

Each line names a colour, continues with filler words, and then names the colour again.
"""

import math
import random
from collections.abc import Iterator
from typing import Any

import nextword

COLOURS = ["red", "green", "blue", "yellow"]
FILLERS = [f"x{number}" for number in range(8)]
SHORTEST_GAP, LONGEST_GAP = 20, 40


def make_lines(count: int, seed: int) -> Iterator[str]:
    rng = random.Random(seed)
    for colour in rng.choices(COLOURS, k=count):
        filler = rng.choices(FILLERS, k=rng.randint(SHORTEST_GAP, LONGEST_GAP))
        yield f"{colour} {' '.join(filler)} recall {colour.upper()}"


TRAIN, TEST = list(make_lines(3000, seed=0)), list(make_lines(200, seed=1))


def train(**options: Any) -> nextword.LanguageModel:
    return nextword.train_rnn(
        lines=TRAIN, hidden=32, steps=100, batch=8, dropout=0, threads=1, **options
    )


def recall_of(cell: str) -> float:
    """Return the fraction of test lines whose last word a model with this cell predicts."""
    model = train(cell=cell, rate=0.01, epochs=15)
    questions = [line.rsplit(" ", 1) for line in TEST]
    return sum(model.predict(start, top=1)[0][0] == end for start, end in questions) / len(TEST)


def perplexity_at_a_high_rate(clip: float) -> float:
    """Return the test perplexity at a very high learning rate, or infinity if training diverges."""
    try:
        model = train(
            cell="vanilla", activation="relu", optimizer="sgd", rate=20, clip=clip, epochs=2
        )
    except nextword.NextwordError:
        return math.inf
    return model.evaluate(lines=TEST).perplexity


if __name__ == "__main__":
    print(f"Recall across {SHORTEST_GAP} to {LONGEST_GAP} words, where chance is 25%:")
    for cell in ("vanilla", "lstm"):
        print(f"  {cell:8}{recall_of(cell):5.0%}")
    print("Perplexity of a vanilla RNN with ReLU, after gradient descent at a very high rate:")
    print(f"  without clipping {perplexity_at_a_high_rate(clip=0):.1f}")
    print(f"  with clipping    {perplexity_at_a_high_rate(clip=0.25):.1f}")
