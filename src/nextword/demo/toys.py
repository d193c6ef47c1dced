"""Made-up data, on which one can see exactly what a model has learned."""

import random

_OBJECTS = "key", "map", "coin", "ring", "letter", "lamp", "book", "knife"
_PLACES = "market", "river", "station", "garden", "bridge", "harbour", "forest", "castle"
_ERRANDS = "walked to", "waited at", "ran past", "rested near"
_OPINIONS = {"good": 2, "fine": 2, "lovely": 2, "bad": 0, "dull": 0, "awful": 0}
_SUBJECTS = "film", "plot", "cast", "music"


def stories(count: int, seed: int) -> list[str]:
    """Each ends with the object from its first sentence, some forty words earlier."""
    rng, lines = random.Random(seed), []
    for thing in rng.choices(_OBJECTS, k=count):
        errands = (
            f"She {rng.choice(_ERRANDS)} the {rng.choice(_PLACES)}."
            for _ in range(rng.randint(5, 7))
        )
        lines.append(f"She found a {thing}. {' '.join(errands)} At home she took out the {thing}")
    return lines


def review_trees(count: int, seed: int) -> list[str]:
    """The labels are 0 for negative, 1 for neutral and 2 for positive. Each "not" swaps 0 and 2."""
    rng, lines = random.Random(seed), []
    for word, label in rng.choices(list(_OPINIONS.items()), k=count):
        phrase = f"({label} {word})"
        for negated in (2 - label, label)[: rng.randrange(3)]:
            phrase, label = f"({negated} (1 not) {phrase})", negated
        subject = f"(1 (1 the) (1 {rng.choice(_SUBJECTS)}))"
        lines.append(f"({label} {subject} ({label} (1 is) {phrase}))")
    return lines
