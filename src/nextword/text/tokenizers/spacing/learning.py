"""Learning a decision list for spacing, by transformation-based learning (Brill 1995).

The levels of context are taken in turn, from general to specific. A context gets a rule only if
that removes more errors than it adds, so there are few rules. One level is the whole line so far,
so a text of one line is learned exactly.
"""

from itertools import pairwise

import numpy as np

from nextword.core.arrays import Array, Ids, Ints
from nextword.text.hash_table import TokenTable
from nextword.text.tokenizers.spacing.contexts import SYMBOL_LEVEL
from nextword.text.tokenizers.spacing.examples import ExampleCollector, ExampleSet
from nextword.text.tokenizers.spacing.rules import Spacing

_BYTES_AT_ONCE = 1 << 16


def learn_spacing(lines: list[bytes], rule: int) -> Spacing:
    """Learn from the lines of a sample, which the given splitting rule cuts into tokens."""
    starts = np.cumsum([0, *map(len, lines)])[:-1]
    edges = np.flatnonzero(np.diff(starts // _BYTES_AT_ONCE, prepend=-1)).tolist()
    collector = ExampleCollector()
    for start, stop in pairwise([*edges, len(lines)]):
        collector.read(lines[start:stop], rule)
    # A short text is learned exactly. In a long one, a single exception is probably a typo.
    least_gain = 1 if len(edges) == 1 else 2
    rules: dict[int, str] = {}
    for examples in filter(len, [collector.gaps, collector.indents, collector.apostrophes]):
        rules |= _rules(examples, least_gain)
    return Spacing(rules)


def _rules(examples: ExampleSet, least_gain: int) -> dict[int, str]:
    texts, answers = list(examples.texts), np.concatenate(examples.answers)
    guesses, rules = np.zeros_like(answers), dict[int, str]()
    for level in range(examples.contexts[0].shape[1]):
        contexts = np.concatenate([part[:, level] for part in examples.contexts])
        # Each symbol gets a rule even if the guesses are right, so that it keeps its gap after
        # tokens that it never followed in the text.
        keys, choices = _apply_best(
            guesses, answers, contexts, least_gain * (level != SYMBOL_LEVEL)
        )
        rules.update(zip(keys.tolist(), map(texts.__getitem__, choices.tolist()), strict=True))
    return rules


def _apply_best(guesses: Ids, answers: Ids, contexts: Ints, least_gain: int) -> tuple[Ints, Array]:
    """Find the contexts whose commonest answer gains enough, and apply it to `guesses`.

    Return those contexts and their answers. The gain is the increase in the right guesses.
    """
    is_wrong, table = guesses != answers, TokenTable()
    candidates = contexts[is_wrong] if least_gain else contexts
    keys = candidates[table.add(candidates)[1]]
    ids = table.look_up(contexts, -1)
    members = np.flatnonzero(ids >= 0)
    ids, kinds = ids[members].astype(np.int64), int(answers.max()) + 1
    pairs, counts = np.unique(ids * kinds + answers[members], return_counts=True)
    groups, choices = np.divmod(pairs, kinds)
    best = np.lexsort((-counts, groups))[np.diff(groups, prepend=-1) > 0]  # One for each context.
    choices = choices[best]
    gains = counts[best] - np.bincount(ids[~is_wrong[members]], minlength=len(keys))
    has_rule = gains >= least_gain
    guesses[members[has_rule[ids]]] = choices[ids[has_rule[ids]]]
    return keys[has_rule], choices[has_rule]
