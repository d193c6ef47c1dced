"""Vanishing and exploding gradients, on a task that needs a memory. It takes under a minute.

Each line names a colour, goes on with filler for a while, and then must name the colour again.
"""

import random

import nextword

COLOURS = ["red", "green", "blue", "yellow"]
FILLERS = [f"x{number}" for number in range(8)]
SHORTEST_GAP, LONGEST_GAP = 20, 40


def make_lines(count, seed):
    rng = random.Random(seed)
    for colour in rng.choices(COLOURS, k=count):
        filler = rng.choices(FILLERS, k=rng.randint(SHORTEST_GAP, LONGEST_GAP))
        yield f"{colour} {' '.join(filler)} recall {colour.upper()}"


TRAIN, TEST = list(make_lines(3000, seed=0)), list(make_lines(200, seed=1))


def train(**options):
    return nextword.train_rnn(
        lines=TRAIN, hidden=32, steps=100, batch=8, dropout=0, threads=1, **options
    )


def recall(model):
    """The share of test lines whose last word the model gets right."""
    questions = [line.rsplit(" ", 1) for line in TEST]
    return sum(model.predict(start, top=1)[0][0] == end for start, end in questions) / len(TEST)


def main():
    print(f"Recall across {SHORTEST_GAP} to {LONGEST_GAP} words, where chance is 25%:")
    for cell in ("vanilla", "lstm"):
        print(f"  {cell:8}{recall(train(cell=cell, rate=0.01, epochs=15)):5.0%}")

    print("A vanilla RNN with ReLU, under plain gradient descent at a very high rate:")
    for clip in (0, 0.25):
        try:
            model = train(
                cell="vanilla", activation="relu", optimizer="sgd", rate=20, clip=clip, epochs=2
            )
            outcome = f"survives, with a perplexity of {model.evaluate(lines=TEST).perplexity:.1f}"
        except nextword.NextwordError as error:
            outcome = f"explodes. {error}"
        print(f"  with clip={clip} it {outcome}")


if __name__ == "__main__":
    main()
