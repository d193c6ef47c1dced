"""The search of one recording, whose frames may arrive in pieces."""

import math
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from nextword.core.arrays import Array, Ints
from nextword.core.errors import NextwordError
from nextword.core.parallel import slices
from nextword.ngram.trie.columns import ABSENT
from nextword.tasks.decode import search
from nextword.tasks.decode.frames import Emissions, as_array, relative_probabilities
from nextword.tasks.decode.labels import Alphabet
from nextword.tasks.decode.options import DecodeOptions
from nextword.tasks.decode.scoring import HYPOTHESIS, TRANSITION, ModelStates, Scorer
from nextword.tasks.decode.search import FRAME, MOST_LABELS, NODE, NODES, ROOM_NEEDED, SIZE, Beam
from nextword.text.scripts import HAN

_VALUES_PER_CALL, _FIRST_ROOM, _CACHED_TRANSITIONS = 1 << 16, 1 << 14, 1 << 10
_FORGETS_AT_ONCE, _FORGETS_SLOWLY = 64, 1
_FRAMES_TO_JUDGE = 50
_SPACES = re.compile(r"\s+")
_WORD = re.compile(rf"[{HAN}]|[^\s{HAN}]+")


@dataclass(frozen=True)
class TimedWord:
    text: str
    start: int
    stop: int
    """The word's frames are `start` to `stop - 1`."""
    confidence: float
    """The product, over its labels, of the recogniser's highest probability for each."""


@dataclass(frozen=True)
class Transcript:
    text: str
    score: float
    """The sum of `acoustic_score`, the weighted model's score, and the bonuses."""
    acoustic_score: float
    """The log-probability of the paths that give this text, as far as the search followed them."""
    model_score: float
    """The model's `log_prob` of the text."""
    _labels: Array = field(repr=False, compare=False)
    _alphabet: Alphabet = field(repr=False, compare=False)

    @cached_property
    def words(self) -> list[TimedWord]:
        """Each Chinese character counts as a word."""
        texts = [self._alphabet.texts[label] for label in self._labels["label"].tolist()]
        owners = np.repeat(np.arange(len(texts)), list(map(len, texts))).tolist()
        starts, stops, peaks = (self._labels[name].tolist() for name in ("start", "stop", "peak"))

        def timed(word: re.Match[str]) -> TimedWord:
            first, last = owners[word.start()], owners[word.end() - 1]
            return TimedWord(
                word[0], starts[first], stops[last], math.prod(peaks[first : last + 1])
            )

        return list(map(timed, _WORD.finditer("".join(texts))))

    def to_dict(self) -> dict[str, Any]:
        scores = {name: getattr(self, name) for name in ("score", "acoustic_score", "model_score")}
        return {"text": self.text, **scores, "words": list(map(vars, self.words))}


class CtcStream:
    """Takes frames in pieces of any size. Its memory grows only with the transcript."""

    def __init__(
        self,
        alphabet: Alphabet,
        scorer: Scorer,
        start: Ints,
        options: DecodeOptions,
        count: int,
        name: str,
    ) -> None:
        self._alphabet, self._scorer, self._count, self._name = alphabet, scorer, count, name
        capacity = options.beam * (min(len(alphabet.names), MOST_LABELS) + 1) + 1
        self._beam = Beam(
            hypotheses=np.zeros(options.beam, HYPOTHESIS),
            candidates=np.empty(capacity, HYPOTHESIS),
            slots=np.empty(4 * capacity + 8, np.int32),
            keys=np.empty(capacity, np.int64),
            nodes=np.empty(_FIRST_ROOM, NODE),
            counts=np.array([1, 0, 0, 0]),
            log_scale=np.zeros(1),
            margin=math.exp(-options.beam_margin),
            label_margin=math.exp(-options.label_margin),
        )
        search.begin(scorer, self._beam.hypotheses)
        contexts = np.empty((_FIRST_ROOM, len(start)), np.int64)
        contexts[0] = start
        forgetting = _FORGETS_AT_ONCE if count == 1 else _FORGETS_SLOWLY
        transitions = np.zeros(_CACHED_TRANSITIONS, TRANSITION)
        self._states = ModelStates(contexts, np.ones(1, np.int64), transitions, forgetting)
        self._settled: list[Array] = []  # All hypotheses start with these labels.
        self._settled_text, self._wins = "", np.zeros(3, np.int64)

    def feed(self, emissions: Emissions) -> None:
        """Read more frames: [frames, labels]."""
        frames = as_array(emissions, self._name)
        if frames.ndim != 2:
            raise NextwordError(f"{self._name} has the shape {frames.shape}, not [frames, labels].")
        self._alphabet.check_width(frames.shape, self._name)
        self._check_unlisted_blank(frames)
        for part in slices(len(frames), _VALUES_PER_CALL // frames.shape[1] + 1):
            rest = relative_probabilities(frames[part], self.frames, self._name)
            while len(rest := rest[search.advance(self._scorer, self._states, self._beam, rest) :]):
                self._make_room(self._beam.counts[ROOM_NEEDED])

    @property
    def frames(self) -> int:
        return int(self._beam.counts[FRAME])

    @property
    def text(self) -> str:
        """The best text so far. Its last words may still change."""
        best = self._hypotheses[
            (self._hypotheses["after_blank"] + self._hypotheses["after_label"]).argmax()
        ]
        return self._text_with(self._beam.nodes[self._path_to(best["node"])])

    def finish(self) -> Transcript:
        """The best transcript, if the recording ends here. More frames can still be fed."""
        return self.n_best()[0]

    def n_best(self) -> list[Transcript]:
        """Like `finish`, but return as many as the stream was made for, best first."""
        room = len(self._hypotheses) * self._scorer.lexicon.most_lookups
        if room > len(self._states.contexts) - self._states.used[0]:
            self._make_room(room)
        ended = self._hypotheses.copy()
        acoustic = (
            np.log(ended["after_blank"] + ended["after_label"])
            - ended["added"]
            + self._beam.log_scale
        )
        search.finish(self._scorer, self._states, ended)
        by_text: dict[int, list[int]] = {}  # A text's paths may end in different labels.
        for index in np.argsort(-acoustic).tolist():
            by_text.setdefault(ended["text"][index], []).append(index)
        summed = {
            group[0]: float(np.logaddexp.reduce(acoustic[group])) for group in by_text.values()
        }
        found: dict[str, Transcript] = {}
        for index in sorted(summed, key=lambda index: -summed[index] - ended["added"][index]):
            own, labels = ended[index], self._beam.nodes[self._path_to(ended["node"][index])]
            text, acoustic_score = self._text_with(labels), summed[index]
            scores = acoustic_score + float(own["added"]), acoustic_score, float(own["log_prob"])
            labels = np.concatenate([*self._settled, labels]) if self._settled else labels
            found.setdefault(text, Transcript(text, *scores, labels, self._alphabet))
            if len(found) == self._count:
                break
        return list(found.values())

    @property
    def _hypotheses(self) -> Array:
        return self._beam.hypotheses[: self._beam.counts[SIZE]]

    def _check_unlisted_blank(self, frames: Array) -> None:
        """A blank that the labels leave out is taken to be last, as in NeMo. Some put it first."""
        if frames.shape[1] > len(self._alphabet.names) and self._alphabet.texts[0]:
            winners = frames.argmax(1)
            self._wins += [
                np.sum(winners == 0),
                np.sum(winners == frames.shape[1] - 1),
                len(frames),
            ]
            first, last, total = self._wins
            if not last and 3 * first > total >= _FRAMES_TO_JUDGE:
                raise NextwordError(
                    f"{self._name} has one column more than the labels, and the blank seems to be "
                    'the first. Put "<blank>" at the start of the labels.'
                )

    def _path_to(self, node: int) -> Ints:
        path = np.empty(self._beam.counts[NODES], np.int64)
        return path[search.trace(self._beam.nodes, int(node), path) :].copy()

    def _text_with(self, labels: Array) -> str:
        text = self._settled_text[-1:] + "".join(
            map(self._alphabet.texts.__getitem__, labels["label"].tolist())
        )
        return (self._settled_text[:-1] + _SPACES.sub(" ", text)).strip()

    def _make_room(self, needed: int) -> None:
        """Set aside the labels that all hypotheses share, and drop what none of them uses."""
        hypotheses, nodes = self._hypotheses, self._beam.nodes
        paths = [self._path_to(node) for node in hypotheses["node"]]
        shortest = max(min(map(len, paths)) - 1, 0)  # A last label may still go on.
        shared = int(
            np.logical_and.reduce([path[:shortest] == paths[0][:shortest] for path in paths]).sum()
        )
        self._settled.append(settled := nodes[paths[0][:shared]])
        text = "".join(map(self._alphabet.texts.__getitem__, settled["label"].tolist()))
        self._settled_text = self._settled_text[:-1] + _SPACES.sub(
            " ", self._settled_text[-1:] + text
        )

        used = np.unique(np.concatenate([path[shared:] for path in paths]))
        new_ids = np.full(len(nodes) + 1, ABSENT)  # The last entry is for `ABSENT` itself.
        new_ids[used] = np.arange(len(used))
        kept = np.empty(max(_FIRST_ROOM, 2 * (len(used) + needed)), NODE)
        kept[: len(used)] = nodes[used]
        kept["parent"][: len(used)], hypotheses["node"] = (
            new_ids[nodes["parent"][used]],
            new_ids[hypotheses["node"]],
        )
        self._beam.counts[NODES], self._beam = len(used), self._beam._replace(nodes=kept)

        contexts = np.empty(
            (max(_FIRST_ROOM, 2 * (len(hypotheses) + needed)), self._states.contexts.shape[1]),
            np.int64,
        )
        contexts[: len(hypotheses)] = self._states.contexts[hypotheses["state"]]
        hypotheses["state"], self._states.used[0] = np.arange(len(hypotheses)), len(hypotheses)
        self._states.transitions["key"] = 0
        self._states = self._states._replace(contexts=contexts)
