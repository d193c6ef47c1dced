"""Vanishing and exploding gradients, on a task that needs a memory. It takes about a minute.

Each line names a colour, goes on with filler, and then must name the colour again.
"""

import random

import nextword

COLOURS = ["red", "green", "blue", "yellow"]
FILLERS = [f"x{number}" for number in range(8)]
GAP = 20


def make_lines(count, seed):
    rng = random.Random(seed)
    colours = rng.choices(COLOURS, k=count)
    return [f"{c} {' '.join(rng.choices(FILLERS, k=GAP))} recall {c.upper()}" for c in colours]


TRAIN, TEST = make_lines(4000, seed=0), make_lines(200, seed=1)


def train(**options):
    settings = {"hidden": 64, "steps": 64, "epochs": 12, "dropout": 0, "threads": 1} | options
    return nextword.train_rnn(lines=TRAIN, **settings)


def recall(model):
    """The share of test lines whose last word the model gets right."""
    questions = [line.rsplit(" ", 1) for line in TEST]
    return sum(model.predict(start, top=1)[0][0] == end for start, end in questions) / len(TEST)


def main():
    print(f"Recall across {GAP} words (chance is 25%), and the gradient that far back:")
    for cell in ("vanilla", "lstm"):
        model = train(cell=cell, rate=0.01)
        norms = nextword.gradient_flow(model, lines=TEST, steps=GAP)
        print(
            f"  {cell:8} {recall(model):4.0%}   {norms[-1] / norms[0]:.0e} of its size at the start"
        )

    print("A vanilla RNN with ReLU, under plain gradient descent at a high rate:")
    for clip in (0, 0.25):
        try:
            model = train(
                cell="vanilla", activation="relu", optimizer="sgd", rate=4, clip=clip, epochs=3
            )
            outcome = f"perplexity {model.evaluate(lines=TEST).perplexity:.1f}"
        except nextword.NextwordError as error:
            outcome = f"exploded. {error}"
        print(f"  clip {clip}: {outcome}")


if __name__ == "__main__":
    main()
