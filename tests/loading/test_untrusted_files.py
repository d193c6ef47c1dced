"""A `.nw` file with changed content and correct checksums works or is refused. It never crashes."""

import contextlib
import copy
import random
from dataclasses import replace

import numpy as np
import pytest

import nextword
from helpers import random_sentences
from nextword.compat import kenlm
from nextword.ngram.trie.columns import CHILD, WORD
from nextword.ngram.trie.packed import Trie
from nextword.storage import modelfile

LINES = random_sentences(seed=2, count=40, words=25)
ODD_VALUES = [None, -1, 0, 1, 3, 8, 8.0, 2**31, 10**30, "", [], {}, True]
ODD_VALUES += ["additive", "stupid-backoff", "backoff", "chars", "words", "paragraph"]


def ngram(**options):
    return nextword.train_ngram(lines=LINES, **{"order": 4, "tokenizer": "whitespace"} | options)


MODELS = {
    "plain": ngram,
    "unigram": lambda: ngram(order=1),
    "quantised": lambda: ngram().quantize(4),
    "pruned": lambda: ngram(prune=[0, 0, 1], tokenizer="words").prune(size=120),
    "additive": lambda: ngram(smoothing="additive"),
    "stupid-backoff": lambda: ngram(smoothing="stupid-backoff").quantize(5),
    "characters": lambda: ngram(tokenizer="chars", order=7),
    "mixture": lambda: nextword.mix([ngram(), ngram(order=2)], [0.5, 0.5]),
    "vectors": lambda: nextword.train_vectors(lines=LINES, dim=4, min_count=1, epochs=1, threads=1),
}


def mutated(stored, rng):
    if stored.parts and rng.random() < 0.9:
        return replace(stored, parts=[mutated(stored.parts[0], rng), *stored.parts[1:]])
    if not stored.arrays or rng.random() < 0.15:
        return replace(stored, settings=mutated_settings(stored.settings, rng))
    name = rng.choice([*sorted(stored.arrays), *["records"] * 3 * ("records" in stored.arrays)])
    array = stored.arrays[name].copy()
    content = array.reshape(-1).view(np.uint8)
    for _ in range(rng.choice([1, 1, 2, 10, 100])):
        start = rng.randrange(len(content))
        run = content[start : start + rng.choice([1, 1, 1, 4, 40])]
        flipped = run ^ (1 << rng.randrange(8))
        run[:] = rng.choice([0, 255, flipped, flipped, list(rng.randbytes(len(run)))])
    if name == "vocabulary" and rng.random() < 0.7:  # Keep the number of words, which is checked.
        words = stored.arrays[name].tobytes().split(b"\0")
        odd = [b"", b" ", b"\n", b"<s>", b"x" * 5000, "\u0301".encode(), rng.choice(words)]
        words[rng.randrange(3, len(words))] = rng.choice(odd)
        array = np.frombuffer(b"\0".join(words), np.uint8)
    return replace(stored, arrays=stored.arrays | {name: array})


def mutated_settings(settings, rng):
    settings = copy.deepcopy(settings)
    if len(sizes := settings.get("ngrams", [])) > 2 and rng.random() < 0.5:
        first, second = rng.sample(range(1, len(sizes)), 2)  # The records may still fit.
        moved = rng.choice([1, 2, 8, sizes[first]])
        sizes[first], sizes[second] = sizes[first] - moved, sizes[second] + moved
        return settings
    history = settings["history"]
    holders = [settings, settings.get("text"), history, history.get("options")]
    holder = rng.choice(list(filter(None, holders)))
    holder[rng.choice(sorted(holder))] = rng.choice(ODD_VALUES)
    return settings


def uses_of(model, path, healthy):
    """Yield each thing to do with a model, as a function."""
    yield lambda: (model.info(), str(model), model._repr_html_())
    if model.kind == "vectors":
        yield lambda: (model.most_similar(0), model.most_similar(1, topn=None), model.word_map())
        yield lambda: (model.most_similar_batch(range(10)), model.losses)
        yield lambda: (model.similarity(0, 1), model.doesnt_match(list(model)[:4]))
        yield lambda: model.n_similarity(LINES[0], LINES[1])
        yield lambda: model.save(path.with_suffix(".vec"))
        yield lambda: model.save(path.with_suffix(".bin"))
        yield lambda: nextword.train_vectors(lines=LINES, init=model, epochs=1, threads=1)
        return
    yield lambda: (model.log_probs(LINES), model.log_prob(LINES[0]))
    yield lambda: str(model.evaluate(lines=LINES))
    yield lambda: (model.predict("w0 w1"), model.predict("w0", top=300), model.surprises(LINES[1]))
    yield lambda: model.predict("w0 ___ w1") if not model.tokenizer.splits_words else None
    for options in ({}, {"top_k": 3}, {"top_p": 0.5, "temperature": 0.7}):
        yield lambda options=options: model.generate(max_tokens=8, seed=0, **options)
    yield lambda: nextword.mix([model, healthy], valid_lines=LINES).generate(max_tokens=4, seed=0)
    merged = [[model], None] if model.kind == "mixture" else [[model, healthy], [0.5, 0.5]]
    yield lambda: nextword.mix(*merged, merge=True).log_probs(LINES)
    if model.kind == "ngram":
        yield lambda: model.prune(threshold=1e-3).log_probs(LINES)
        yield lambda: model.prune(size=100).log_probs(LINES)
        yield lambda: model.quantize(4).log_probs(LINES)
        yield lambda: model.save(path.with_suffix(".arpa"))
        yield lambda: kenlm.Model(path).perplexity(LINES[0])
        yield lambda: list(kenlm.Model(path).full_scores(f"{LINES[1]} </s> {LINES[2]}"))


def count_uses(healthy, rng, path):
    """Change a model's file, and return the number of its uses that were not refused."""
    modelfile.write(path, mutated(healthy.to_stored(), rng))
    worked = 0
    with contextlib.suppress(nextword.NextwordError):
        for use in uses_of(nextword.load(path), path, healthy):
            with contextlib.suppress(nextword.NextwordError):
                use()
                worked += 1
    return worked


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", MODELS)
def test_changed_files_work_or_are_refused(name, tmp_path):
    healthy, rng = MODELS[name](), random.Random(name)
    counts = [count_uses(healthy, rng, tmp_path / "odd.nw") for _ in range(25)]
    assert min(counts) < max(counts)


@pytest.mark.parametrize(
    ("level", "field", "node", "value", "problem"),
    [
        (0, WORD, 4, 31, "1-grams have words outside"),
        (1, WORD, 0, 31, "2-grams have words outside"),
        (1, CHILD, 9, 0, "3-grams are out of order"),
        (2, CHILD, 0, 1, "4-grams have no context"),
    ],
)
def test_a_broken_trie_is_not_transformed(level, field, node, value, problem):
    healthy = ngram()
    trie = Trie(healthy.trie.sizes, healthy.trie.records.copy())
    trie.write(level, field, node, np.array([value]))
    broken = nextword.NgramModel(healthy.tokenizer, healthy.vocabulary, trie, {})
    with pytest.raises(nextword.NextwordError, match=f"damaged: .*{problem}"):
        broken.prune(size=100)
    with pytest.raises(nextword.NextwordError, match=f"damaged: .*{problem}"):
        nextword.mix([healthy, broken], [0.5, 0.5], merge=True)
