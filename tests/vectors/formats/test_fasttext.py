import pickle
import struct

import numpy as np
import pytest

import nextword
from nextword.text.tokens import Tokens
from nextword.vectors.subwords import Lengths

WORDS, BUCKETS, DIM = ["</s>", "king", "queen", "café", "电脑"], 97, 5
MATRIX = np.random.default_rng(0).normal(size=(len(WORDS) + BUCKETS, DIM)).astype("<f4")


def content(model=2, words=5, buckets=BUCKETS, quantized=False):
    header = struct.pack(
        "<14id", 793712314, 12, DIM, 5, 5, 5, 5, 1, 2, model, buckets, 3, 6, 100, 0
    )
    entries = b"".join(word.encode() + struct.pack("<xqb", 9, 0) for word in WORDS)
    matrix = struct.pack("<?2q", quantized, len(WORDS) + buckets, DIM) + MATRIX.tobytes()
    return header + struct.pack("<3i2q", words, words, 0, 45, -1) + entries + matrix


def ngram_rows(word):
    return len(WORDS) + Lengths(3, 6, False).hashes_of(Tokens.of([word]))[0] % BUCKETS


def test_known_and_unknown_words_have_the_mean_of_their_rows(write, tmp_path):
    mapped = nextword.load(write("cc.bin", content()))
    mapped.save(tmp_path / "cc.nw")
    for vectors in (mapped, nextword.load(tmp_path / "cc.nw"), pickle.loads(pickle.dumps(mapped))):
        np.testing.assert_allclose(vectors["</s>"], MATRIX[0])
        for row, word in enumerate(WORDS[1:], 1):
            expected = MATRIX[[row, *ngram_rows(word)]].mean(0)
            np.testing.assert_allclose([vectors[word], vectors.vectors[row]], [expected] * 2, 1e-4)
        np.testing.assert_allclose(vectors["kings"], MATRIX[ngram_rows("kings")].mean(0), 1e-4)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": 3}, "a fastText classifier"),
        ({"quantized": True}, "quantised"),
        ({"words": 2**31 - 1}, "too short for the words"),
        ({"buckets": 2**31 - 1}, "cut short"),
    ],
)
def test_refusals(changes, message, write):
    with pytest.raises(nextword.NextwordError, match=message):
        nextword.load(write("cc.bin", content(**changes)))


def test_any_damage_gives_a_message_or_a_model(write):
    rng, whole, refused = np.random.default_rng(0), content(), 0
    for trial in range(300):
        damaged = bytearray(whole[: rng.integers(4, len(whole))] if trial % 4 == 0 else whole)
        damaged[rng.integers(min(len(damaged), 190))] = rng.integers(256)
        try:
            with np.errstate(all="ignore"):
                assert len(nextword.load(write(f"{trial}.bin", damaged)).vectors) <= len(WORDS)
        except nextword.NextwordError:
            refused += 1
    assert 75 < refused < 300
