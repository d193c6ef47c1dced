"""The search against exhaustive enumeration, PyTorch's CTC loss, and the model's own scores."""

import tracemalloc
from collections import defaultdict
from itertools import groupby, product

import numpy as np
import pytest

import nextword
from helpers import random_sentences

WIDE = {"beam": 5000, "beam_margin": 200, "label_margin": 80}
LABELS = ["<pad>", "|", "W", *"0123456789"]


def random_log_probs(seed, frames, labels, scale=1.5):
    logits = np.random.default_rng(seed).normal(0, scale, (frames, labels))
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)


def noisy(lines, seed=0):
    columns = [LABELS.index(each) for each in "|".join(lines).replace(" ", "|").upper()]
    frames = np.random.default_rng(seed).normal(0, 1.5, (2 * len(columns), len(LABELS)))
    frames[np.arange(0, len(frames), 2), columns] += 7
    frames[1::2, 0] += 7
    return frames.astype(np.float32)


@pytest.mark.parametrize("tokenizer", ["whitespace", "chars"])
@pytest.mark.parametrize("seed", range(4))
def test_a_wide_beam_equals_exhaustive_search(tokenizer, seed):
    labels, log_probs = ["", " ", "a", "b"], random_log_probs(seed, 6, 4)
    words = ["".join(each) for size in range(1, 7) for each in product("ab", repeat=size)]
    lines = ["a ab b", "ab ba", "b b a", "a ab"] * 3 + words
    model = nextword.train_ngram(lines=lines, order=3, tokenizer=tokenizer)
    paths = defaultdict(float)
    for path in product(range(4), repeat=6):
        text = " ".join("".join(labels[label] for label, _ in groupby(path)).split())
        paths[text] += np.exp(log_probs[range(6), path].sum())
    expected = {
        text: np.log(chance)
        + 0.7 * model.log_prob(text)
        + 0.5 * len(model.tokenizer.tokenize(text))
        for text, chance in paths.items()
    }
    decoder = nextword.CtcDecoder(labels, model, weight=0.7, length_bonus=0.5, **WIDE)
    found = decoder.n_best(log_probs, 1000)
    assert {each.text: each.score for each in found} == pytest.approx(expected, abs=1e-4)
    assert decoder.decode(log_probs) == found[0].text == max(expected, key=expected.get)


def test_without_the_model_a_score_is_the_ctc_loss(model):
    torch = pytest.importorskip("torch")
    labels, log_probs = ["<blank>", "w", "0", "1"], torch.tensor(random_log_probs(0, 7, 4))
    decoder = nextword.CtcDecoder(labels, model, weight=0, length_bonus=0, **WIDE)
    for each in decoder.n_best(log_probs.requires_grad_(), 50):
        target = torch.tensor([labels.index(letter) for letter in each.text], dtype=torch.long)
        loss = torch.nn.functional.ctc_loss(
            log_probs, target, (7,), (len(target),), reduction="sum"
        )
        assert each.score == pytest.approx(-loss.item(), abs=1e-4) == each.acoustic_score


@pytest.mark.parametrize("suffix", [".nw", ".klm"])
def test_a_transcripts_model_score_is_its_log_prob(model, sentences, suffix, tmp_path):
    model.save(tmp_path / f"model{suffix}")
    decoder = nextword.CtcDecoder(LABELS, tmp_path / f"model{suffix}")
    for line in [*sentences[:10], "w0 w99999 w1"]:
        for each in decoder.n_best(noisy([line]), 5):
            assert each.model_score == pytest.approx(model.log_prob(each.text.lower()), abs=1e-4)


def test_a_margin_of_zero_is_greedy_search(model):
    frames = random_log_probs(1, 300, len(LABELS))
    text = "".join(["", " ", *LABELS[2:]][label] for label, _ in groupby(frames.argmax(1)))
    assert nextword.CtcDecoder(LABELS, model, label_margin=0).decode(frames) == " ".join(
        text.split()
    )


@pytest.mark.parametrize("count", [1, 4])
def test_pieces_give_the_same_result_as_the_whole(model, sentences, count, monkeypatch):
    decoder, frames = nextword.CtcDecoder(LABELS, model), noisy(sentences[:12])
    whole = decoder.n_best(frames, count)
    monkeypatch.setattr("nextword.tasks.decode.stream._FIRST_ROOM", 8)
    stream, cuts = decoder.stream(count), np.random.default_rng(0).integers(0, len(frames), 60)
    for piece in np.split(frames, np.sort(cuts)):
        stream.feed(piece)
        assert stream.text[:-30] == stream.finish().text[: len(stream.text[:-30])] or count > 1
    assert stream.n_best() == whole
    assert [each.words for each in stream.n_best()] == [each.words for each in whole]


def test_a_long_stream_keeps_only_its_transcript(model):
    stream, frames = (
        nextword.CtcDecoder(LABELS, model).stream(),
        noisy(random_sentences(1, 600, 300)[:100]),
    )
    stream.feed(frames)
    tracemalloc.start()
    for _ in range(30):
        stream.feed(frames)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert stream.frames == 31 * len(frames) > 100_000
    assert peak < 4e6 + 40 * len(stream.text)
    assert len(stream.finish().words) > 0.9 * 31 * len(
        stream.text[: len(stream.text) // 31].split()
    )
