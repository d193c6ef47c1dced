"""Slow, obvious n-gram code to compare with. N-grams are tuples, and values are log10."""

import functools
import math
from collections import Counter, defaultdict

import numpy as np


def raw_counts(sentences, order):
    raw = Counter()
    for sentence in sentences:
        words = ("<s>", *sentence, "</s>")
        for n in range(1, order + 1):
            raw.update(words[i : i + n] for i in range(len(words) - n + 1))
    return raw


def kneser_ney(sentences, order, is_kept=lambda gram, count: True):
    """Each n-gram's probability and backoff."""
    raw = raw_counts(sentences, order)
    left_neighbours = Counter(gram[1:] for gram in raw)
    adjusted = {
        gram: count if len(gram) == order or gram[0] == "<s>" else left_neighbours[gram]
        for gram, count in raw.items()
    }
    del adjusted["<s>",]
    adjusted.setdefault(("<unk>",), 0)

    probs, weights = {("<s>",): 1.0}, {}
    kept = {g for g in adjusted if g in (("<unk>",), ("</s>",)) or is_kept(g, raw[g])}
    uniform = 1 / sum(len(gram) == 1 for gram in kept)
    for n in range(1, order + 1):
        by_context = defaultdict(dict)
        for gram, count in adjusted.items():
            if len(gram) == n:
                by_context[gram[:-1]][gram] = count
        discount = discounts(Counter(a for grams in by_context.values() for a in grams.values()))
        for context, grams in by_context.items():
            total = sum(grams.values())
            own = {g: a - discount[min(a, 3)] for g, a in grams.items() if g in kept}
            weights[context] = 1 - sum(own.values()) / total
            for gram in own:
                lower = probs[gram[1:]] if context else uniform
                probs[gram] = own[gram] / total + weights[context] * lower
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
        total += log_prob(entries, tuple(words[max(0, end + 1 - order) : end + 1]))
    return total


def log_prob(entries, gram):
    if gram in entries:
        return entries[gram][0]
    return entries.get(gram[:-1], (0, 0))[1] + log_prob(entries, gram[1:])


class Textbook:
    """The smoothings on raw counts, each by its definition."""

    def __init__(self, sentences, order, smoothing, delta=1):
        self.smoothing, self.delta = smoothing, delta
        self.followers, self.tallies = defaultdict(Counter), defaultdict(Counter)
        for gram, count in raw_counts(sentences, order).items():
            if gram != ("<s>",):
                self.followers[gram[:-1]][gram[-1]] = count
                self.tallies[len(gram)][count] += 1
        self.words = {*self.followers[()], "<unk>"}
        self.distribution = functools.cache(self.distribution)

    def distribution(self, context):
        lower = dict.fromkeys(self.words, 1 / len(self.words))
        if context:
            lower = self.distribution(context[1:])
        seen, t = self.followers[context], self.tallies[len(context) + 1]
        total, types = seen.total(), len(seen)
        if self.smoothing == "stupid-backoff":
            return {
                w: seen[w] / total if seen[w] else 0.4 * lower[w] * bool(context) for w in lower
            }
        if not seen:
            return lower
        if self.smoothing == "none":
            return {w: seen[w] / total for w in lower}
        if self.smoothing == "additive":
            return {w: (seen[w] + self.delta) / (total + self.delta * len(lower)) for w in lower}
        if self.smoothing == "witten-bell":
            return {w: (seen[w] + types * lower[w]) / (total + types) for w in lower}
        if self.smoothing == "absolute":
            d = t[1] / (t[1] + 2 * t[2]) if t[1] and t[2] else 0.5
            return {w: (max(seen[w] - d, 0) + d * types * lower[w]) / total for w in lower}
        own = {w: self.good_turing(count, t) for w, count in seen.items()}
        total += sum(own.values()) == total
        weight = (1 - sum(own.values()) / total) / (1 - sum(map(lower.get, seen)))
        return {w: own[w] / total if w in own else weight * lower[w] for w in lower}

    @staticmethod
    def good_turing(count, t):
        if not all(t[k] for k in range(1, 7)) or 6 * t[6] >= t[1]:
            return count - 0.5
        if count > 5:
            return count
        common = 6 * t[6] / t[1]
        ratio = ((count + 1) * t[count + 1] / t[count] / count - common) / (1 - common)
        return count * ratio if 0 < ratio < 1 else count


def renormalised(probs):
    """From log-probabilities alone to entries with backoffs."""
    sums = defaultdict(lambda: [1.0, 1.0])
    for gram, value in probs.items():
        if len(gram) > 1:
            sums[gram[:-1]][0] -= 10**value
            sums[gram[:-1]][1] -= 10 ** probs[gram[1:]]
    return {g: (value, math.log10(sums[g][0] / sums[g][1])) for g, value in probs.items()}


def entropy_pruned(entries, order, threshold):
    """The relative entropy of dropping each n-gram, summed over all contexts and all words."""
    words = [gram for gram in entries if len(gram) == 1 and gram != ("<s>",)]
    states = [gram for gram in entries if len(gram) < order and gram[-1] != "</s>"]
    probs = {state: {w: 10 ** log_prob(entries, state + w) for w in words} for state in states}
    moves = np.zeros((len(states), len(states)))
    for row, state in zip(moves, states, strict=True):
        for word, probability in probs[state].items():
            after = ("<s>",) if word == ("</s>",) else state + word
            while after not in probs:
                after = after[1:]
            row[states.index(after)] += probability
    chances = np.linalg.matrix_power(moves, 500)[0]

    kept = {gram for gram in entries if len(gram) == 1}
    for gram in entries.keys() - kept:
        context = gram[:-1]
        old, lower = probs[context], {w: 10 ** log_prob(entries, context[1:] + w) for w in words}
        missing = [w for w in words if context + w not in entries or context + w == gram]
        weight = sum(map(old.get, missing)) / sum(map(lower.get, missing))
        entropy = sum(
            chance * probs[state][w] * math.log(old[w] / (weight * lower[w]))
            for state, chance in zip(states, chances / chances.sum(), strict=True)
            if state[-len(context) :] == context
            for w in missing
        )
        if math.expm1(entropy) >= threshold:
            kept |= {gram[i:j] for j in range(len(gram) + 1) for i in range(j)}
    return renormalised({gram: entries[gram][0] for gram in kept})
