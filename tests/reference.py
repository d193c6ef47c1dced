"""Slow, obvious n-gram code to compare with. N-grams are tuples, and values are log10."""

import math
from collections import Counter, defaultdict


def kneser_ney(sentences, order):
    """Each n-gram's probability and backoff."""
    raw = Counter()
    for sentence in sentences:
        words = ("<s>", *sentence, "</s>")
        for n in range(1, order + 1):
            raw.update(words[i : i + n] for i in range(len(words) - n + 1))
    left_neighbours = Counter(gram[1:] for gram in raw)
    adjusted = {
        gram: count if len(gram) == order or gram[0] == "<s>" else left_neighbours[gram]
        for gram, count in raw.items()
    }
    del adjusted["<s>",]
    adjusted.setdefault(("<unk>",), 0)

    probs, weights = {("<s>",): 1.0}, {}
    uniform = 1 / sum(len(gram) == 1 for gram in adjusted)
    for n in range(1, order + 1):
        by_context = defaultdict(dict)
        for gram, count in adjusted.items():
            if len(gram) == n:
                by_context[gram[:-1]][gram] = count
        discount = discounts(Counter(a for grams in by_context.values() for a in grams.values()))
        for context, grams in by_context.items():
            total = sum(grams.values())
            weights[context] = sum(discount[min(a, 3)] for a in grams.values()) / total
            for gram, a in grams.items():
                lower = probs[gram[1:]] if context else uniform
                probs[gram] = (a - discount[min(a, 3)]) / total + weights[context] * lower
    return {gram: (math.log10(p), math.log10(weights.get(gram, 1))) for gram, p in probs.items()}


def discounts(t):
    if t[1] and t[2] and t[3]:
        y = t[1] / (t[1] + 2 * t[2])
        estimates = [k - (k + 1) * y * t[k + 1] / t[k] for k in (1, 2, 3)]
        if min(estimates) > 1e-9:
            return [0, *estimates]
    return [0, 0.5, 1, 1.5]


def parse_arpa(text):
    entries, order = {}, 0
    for line in text[text.rindex("\\data\\") :].splitlines():
        fields = line.split()
        if line.strip().endswith("-grams:"):
            order += 1
        elif order and len(fields) > order:
            words = tuple(word.replace("<UNK>", "<unk>") for word in fields[1 : order + 1])
            backoff = float(fields[-1]) if len(fields) > order + 1 else 0.0
            entries[words] = min(float(fields[0]), 0), backoff
    return entries


def score(entries, order, sentence):
    """By the backoff rule."""
    entries = {("<unk>",): (-100, 0)} | entries
    words = ["<s>", *(word if (word,) in entries else "<unk>" for word in sentence), "</s>"]
    total = 0
    for end in range(1, len(words)):
        gram = tuple(words[max(0, end + 1 - order) : end + 1])
        while gram not in entries:
            total += entries.get(gram[:-1], (0, 0))[1]
            gram = gram[1:]
        total += entries[gram][0]
    return total
