import random
import subprocess
import sys

import numpy as np

COMMAND = [sys.executable, "-m", "nextword"]


def random_sentences(seed, count, words):
    """Zipf's law and recurring phrases, so that n-grams of every order repeat."""
    rng = random.Random(seed)
    names = [f"w{rank}" for rank in range(words)]
    weights = [1 / (rank + 1) for rank in range(words)]
    phrases = [rng.choices(names, weights, k=rng.randint(1, 4)) for _ in range(count)]
    phrase_weights = [1 / (rank + 3) for rank in range(count)]
    return [
        " ".join(w for p in rng.choices(phrases, phrase_weights, k=rng.randint(1, 5)) for w in p)
        for _ in range(count)
    ]


def same_arrays(first, second):
    ours, theirs = first.to_stored().arrays, second.to_stored().arrays
    return ours.keys() == theirs.keys() and all(np.array_equal(ours[k], theirs[k]) for k in ours)


def command(*arguments, stdin="", **keywords):
    """Run the real command in a process of its own."""
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=200,
        **keywords,
    )


def reversal_pairs(seed, count, letters):
    """Some letters, and the same in capitals from last to first."""
    rng = random.Random(seed)
    sources = [" ".join(rng.choices(letters, k=rng.randint(1, 6))) for _ in range(count)]
    return [(source, source[::-1].upper()) for source in sources]
