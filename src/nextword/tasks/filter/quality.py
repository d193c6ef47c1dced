"""A measure of how much a text looks like prose, for ranking the records of a crawl.

Perplexity mostly tells how rare a text's words are. Here the baseline is the same words in reverse
order, so their rarity cancels, and what is left is how well they fit together. Gibberish, word
salad and a row of dots gain nothing from their order. Repetition is then penalised.
"""

import numpy as np

from nextword.core.arrays import Array, Doubles, Ids, Ints
from nextword.jit.hashing import mix
from nextword.jit.intrinsics import signed, unsigned
from nextword.jit.kernels import kernel
from nextword.lm.model import LanguageModel
from nextword.lm.scores import Scores
from nextword.text.hash_table import keys_of
from nextword.text.vocabulary import END

_REPETITION_PENALTY = 8.0  # With this, a sentence that is written twice scores about zero.
_REPEAT_DISTANCE, _REMEMBERED = 500, 1 << 13  # A long text may come back to its phrases.
_LEAST_LOG_PROB = -30.0  # A zero probability in both orders must still leave a difference.
# These first bytes are those of a letter in a script with spaces, a digit, or a byte's piece.
_CONTINUES_WORD = np.array(
    [bytes([byte]).isalnum() or byte == ord("<") or 0xC2 <= byte <= 0xE1 for byte in range(256)]
)


def quality_of(model: LanguageModel, scores: Scores) -> Doubles:
    """For each record: the gain per token from its word order, in nats, less the penalty."""
    backwards = np.empty_like(scores.ids)
    _reverse_words(scores.ids, _word_starts(model, scores), backwards)
    forward, backward = (
        scores.by_record(np.maximum(log_probs, _LEAST_LOG_PROB))
        for log_probs in (scores.token_log_probs, model.score_sentences(backwards))
    )
    length, is_repeat = model.tokenizer.phrase_length, np.empty(len(backwards))
    recent = np.full((_REMEMBERED, 2), -1)
    _mark_repeats(keys_of(scores.tokens), scores.offsets, length, recent, is_repeat)
    tokens = np.diff(scores.offsets)
    repeated = scores.by_record(is_repeat) / tokens
    return (forward - backward) / tokens * (1 - repeated) - _REPETITION_PENALTY * repeated**2


def _word_starts(model: LanguageModel, scores: Scores) -> Array:
    if not model.tokenizer.splits_words:
        return np.ones(len(scores.ids), bool)
    first_bytes = np.frombuffer(scores.tokens.data, np.uint8)[scores.tokens.starts]
    starts: Array = ~_CONTINUES_WORD[first_bytes] | (np.roll(first_bytes, 1) == ord(" "))
    return starts


@kernel
def _reverse_words(ids: Ids, starts_word: Array, backwards: Ids) -> None:
    """Reverse each sentence, but keep the pieces of a word in their order."""
    first = 0
    for end in range(len(ids)):
        if ids[end] == END:
            written, stop = first, end
            for start in range(end - 1, first - 1, -1):
                if starts_word[start] or start == first:
                    for at in range(start, stop):
                        backwards[written + at - start] = ids[at]
                    written, stop = written + stop - start, start
            backwards[end], first = END, end + 1


@kernel
def _mark_repeats(keys: Ints, offsets: Ints, length: int, recent: Ints, is_repeat: Doubles) -> None:
    """Mark each token that ends a run of `length` which its record had a little earlier."""
    for record in range(len(offsets) - 1):
        start = offsets[record]
        for at in range(start, offsets[record + 1]):
            run = 0
            for earlier in range(max(start, at + 1 - length), at + 1):
                run = signed(unsigned(run) * unsigned(31) + unsigned(keys[earlier]))
            slot = mix(run) & (len(recent) - 1)
            is_near = recent[slot, 1] >= max(start, at - _REPEAT_DISTANCE)
            is_repeat[at] = is_near & (recent[slot, 0] == run)
            recent[slot, 0], recent[slot, 1] = run, at
