import random
import socket
import subprocess
import sys

import numpy as np
import pytest

import reference

COMMAND = [sys.executable, "-m", "nextword"]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals or files")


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
    ours, theirs = first.to_stored().all_arrays(), second.to_stored().all_arrays()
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


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def reversal_pairs(seed, count, letters):
    """Some letters, and the same in capitals from last to first."""
    rng = random.Random(seed)
    sources = [" ".join(rng.choices(letters, k=rng.randint(1, 6))) for _ in range(count)]
    return [(source, source[::-1].upper()) for source in sources]


def entries_of(model, tmp_path):
    model.save(tmp_path / "model.arpa")
    return reference.parse_arpa((tmp_path / "model.arpa").read_text("utf-8"))


def assert_same_entries(found, expected, tolerance=1e-5):
    assert found.keys() == expected.keys()
    np.testing.assert_allclose(
        [found[g] for g in expected], list(expected.values()), atol=tolerance
    )


def random_contexts(sentences, count=40):
    """Beginnings of sentences; then some that are shuffled, and some with an unknown word."""
    rng = random.Random(0)
    contexts = [rng.choice(sentences).split()[: rng.randint(0, 5)] for _ in range(count)]
    odd = [rng.sample([*context, "novel"], len(context)) for context in contexts]
    return contexts + odd


def assert_normalised(model, sentences):
    """It sums to one, and scoring agrees with the whole distribution."""
    for index, context in enumerate(random_contexts(sentences)):
        state = model.state_after(context)
        probabilities = model.next_probabilities(state)
        np.testing.assert_allclose(probabilities.sum(dtype=float), 1, atol=2e-5)
        for token in {0, 2, 3 + index % (len(probabilities) - 3), probabilities.argmax()}:
            (log_prob,), _ = model.advance(state, np.array([token]))
            np.testing.assert_allclose(np.exp(log_prob), probabilities[token], rtol=1e-4)
