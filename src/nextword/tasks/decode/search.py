"""The kernels of CTC prefix beam search (Hannun et al. 2014).

Probabilities are kept relative to the best hypothesis's, so paths are merged by plain addition.
Paths with one text are summed. Of hypotheses with different texts and the same future, only the
best is kept, so old alternatives do not fill the beam.
"""

import math
from typing import NamedTuple

import numpy as np

from nextword.core.arrays import Array, Doubles, Floats, Ids, Ints
from nextword.jit.hashing import mix
from nextword.jit.intrinsics import signed, stack_array
from nextword.jit.kernels import helper, kernel
from nextword.ngram.trie.columns import ABSENT
from nextword.tasks.decode.scoring import (
    ModelStates,
    Record,
    Scorer,
    add_label,
    add_space,
    end_text,
    future_of,
)

NODE = np.dtype(
    [
        ("parent", np.int32),
        ("label", np.int32),
        ("start", np.int32),
        ("stop", np.int32),
        ("peak", np.float64),
    ]
)
"""One label of a hypothesis, with its frames and its highest probability in them."""
MOST_LABELS = 32
"""No frame tries more labels than this."""
SIZE, NODES, FRAME, ROOM_NEEDED = range(4)

_LIKELY_GAIN = math.exp(3)  # A label seldom raises `added` by more, so it is first judged by this.
_LARGEST_CHANGE = 300.0


class Beam(NamedTuple):
    hypotheses: Array
    candidates: Array
    slots: Ids
    """A hash table of candidates, and `keys` has the key of each."""
    keys: Ints
    nodes: Array
    counts: Ints
    log_scale: Doubles
    """The score that a probability of one stands for."""
    margin: float
    label_margin: float


@kernel
def begin(scorer: Scorer, hypotheses: Array) -> None:
    """Turn a first hypothesis of zeros into the empty text."""
    empty = hypotheses[0]
    empty["after_blank"], empty["label"], empty["node"], empty["is_listed"] = (
        1,
        ABSENT,
        ABSENT,
        True,
    )
    add_space(scorer, empty)


@kernel
def advance(scorer: Scorer, states: ModelStates, beam: Beam, frames: Floats) -> int:
    """Read frames until more room is needed, and return how many."""
    labels, chances = stack_array(MOST_LABELS, np.int64), stack_array(MOST_LABELS, np.float64)
    is_settled = False  # Whether every path ends in a blank, so that more blanks change nothing.
    for at in range(len(frames)):
        count, blank, total = _choose_labels(scorer, frames[at], beam.label_margin, labels, chances)
        room = beam.counts[SIZE] * count * scorer.lexicon.most_lookups
        if room > min(len(beam.nodes) - beam.counts[NODES], len(states.contexts) - states.used[0]):
            beam.counts[ROOM_NEEDED] = room
            return at
        if count:
            size = _extend(scorer, states, beam, labels[:count], chances, blank, total)
            beam.log_scale[0] += math.log(_prune(states, beam, size) / total)
        else:
            beam.log_scale[0] += math.log(blank / total)
            for hypothesis in beam.hypotheses[: 0 if is_settled else beam.counts[SIZE]]:
                hypothesis["after_blank"], hypothesis["after_label"] = _mass(hypothesis), 0
        is_settled = not count
        beam.counts[FRAME] += 1
    return len(frames)


@kernel
def finish(scorer: Scorer, states: ModelStates, hypotheses: Array) -> None:
    for hypothesis in hypotheses:
        end_text(scorer, states, hypothesis)


@kernel
def trace(nodes: Array, node: int, path: Ints) -> int:
    """Fill the end of `path` with the nodes that lead to this one, and return where they start."""
    start = len(path)
    while node != ABSENT:
        start -= 1
        path[start], node = node, signed(nodes[node]["parent"])
    return start


@helper
def _mass(hypothesis: Record) -> float:
    return float(hypothesis["after_blank"] + hypothesis["after_label"])


@helper
def _choose_labels(
    scorer: Scorer, frame: Floats, floor: float, labels: Ints, chances: Doubles
) -> tuple[int, float, float]:
    """List the likeliest labels in order. Return their number, the blank's chance and the sum."""
    count, blank, total, bounds = 0, 0.0, 0.0, scorer.lexicon.bounds
    for label in range(len(frame)):
        total += frame[label]
        if frame[label] < floor:
            continue
        if bounds[label] == bounds[label + 1]:
            blank += frame[label]
        elif count < MOST_LABELS or frame[label] > chances[-1]:
            count = min(count + 1, MOST_LABELS)
            at = count - 1
            while at and chances[at - 1] < frame[label]:
                labels[at], chances[at] = labels[at - 1], chances[at - 1]
                at -= 1
            labels[at], chances[at] = label, frame[label]
    return count, blank, total


@helper
def _extend(
    scorer: Scorer,
    states: ModelStates,
    beam: Beam,
    labels: Ints,
    chances: Doubles,
    blank: float,
    total: float,
) -> int:
    """Fill `candidates` with what each hypothesis can become in one frame, and return how many."""
    hypotheses, frame = beam.hypotheses[: beam.counts[SIZE]], beam.counts[FRAME]
    slots = beam.slots[: _clear_slots(beam, len(hypotheses) * (len(labels) + 1))]
    size, best = 0, 0.0
    for old in hypotheses:  # The text stays the same after a blank, or if its last label goes on.
        repeat = 0.0
        for at in range(len(labels)):
            repeat += chances[at] * (labels[at] == old["label"])
        after_blank, after_label = _mass(old) * blank, old["after_label"] * repeat
        if after_blank + after_label > 0:
            beam.candidates[size] = old
            new = beam.candidates[size]
            new["after_blank"], new["after_label"] = after_blank, after_label
            if after_label > after_blank:
                node = beam.nodes[old["node"]]
                node["stop"], node["peak"] = frame + 1, max(node["peak"], repeat / total)
            _rival_of(beam, slots, _identity(new), size)
            size, best = size + 1, max(best, _mass(new))

    for at in range(len(labels)):
        for old in hypotheses:
            mass = chances[at] * (old["after_blank"] if labels[at] == old["label"] else _mass(old))
            if mass * _LIKELY_GAIN <= best * beam.margin:
                continue
            beam.candidates[size] = old
            new = beam.candidates[size]
            add_label(scorer, states, new, labels[at])
            mass *= math.exp(
                min(max(new["added"] - old["added"], -_LARGEST_CHANGE), _LARGEST_CHANGE)
            )
            if mass < best * beam.margin:
                continue
            new["label"], new["after_blank"], new["after_label"] = labels[at], 0, 0
            index = _rival_of(beam, slots, _identity(new), size)
            size, merged = size + (index == size), beam.candidates[index]
            if mass > _mass(merged):  # The likeliest path gives the label its frames.
                node = beam.nodes[beam.counts[NODES]]
                node["parent"], node["label"], node["peak"] = (
                    old["node"],
                    labels[at],
                    chances[at] / total,
                )
                node["start"], node["stop"] = frame, frame + 1
                merged["node"] = beam.counts[NODES]
                beam.counts[NODES] += 1
            merged["after_label"] += mass
            best = max(best, _mass(merged))
    return size


@helper
def _identity(hypothesis: Record) -> int:
    return hypothesis["text"] ^ mix(hypothesis["label"])  # type: ignore[no-any-return]


@helper
def _prune(states: ModelStates, beam: Beam, size: int) -> float:
    """Make the best candidates the hypotheses. Return the factor that they were divided by."""
    candidates, slots, best = beam.candidates[:size], beam.slots[: _clear_slots(beam, size)], 0.0
    for candidate in candidates:
        best = max(best, _mass(candidate))
    floor, alive = best * beam.margin, 0
    for index in range(size):
        candidate = candidates[index]
        if _mass(candidate) >= floor:
            rival = _rival_of(beam, slots, future_of(states, candidate), index)
            if rival == index:
                alive += 1
                continue
            if _mass(candidate) > _mass(candidates[rival]):
                candidates[rival] = candidate
        candidate["after_blank"] = candidate["after_label"] = 0
    if alive > len(beam.hypotheses):
        floor = _floor_for(candidates, len(beam.hypotheses), floor, best)
    kept = 0
    for candidate in candidates:
        if _mass(candidate) >= floor and kept < len(beam.hypotheses):
            candidate["after_blank"] /= best
            candidate["after_label"] /= best
            beam.hypotheses[kept] = candidate
            kept += 1
    beam.counts[SIZE] = kept
    return best


@helper
def _floor_for(candidates: Array, size: int, low: float, high: float) -> float:
    """Bisect for the lowest probability that no more than `size` candidates reach."""
    for _ in range(20):
        middle, count = math.sqrt(low) * math.sqrt(high), 0
        for candidate in candidates:
            count += _mass(candidate) >= middle
        if count == size:
            return middle
        low, high = (middle, high) if count > size else (low, middle)
    return high


@helper
def _clear_slots(beam: Beam, entries: int) -> int:
    """Empty enough of the hash table for this many entries, and return its size."""
    size = 8
    while size < 2 * entries:
        size *= 2
    beam.slots[:size] = ABSENT
    return size


@helper
def _rival_of(beam: Beam, slots: Ids, key: int, index: int) -> int:
    """The first candidate that has this key. If there is none, that becomes `index`."""
    slot = key & (len(slots) - 1)
    while slots[slot] != ABSENT and beam.keys[slots[slot]] != key:
        slot = (slot + 1) & (len(slots) - 1)
    if slots[slot] == ABSENT:
        slots[slot], beam.keys[index] = index, key
    return signed(slots[slot])
